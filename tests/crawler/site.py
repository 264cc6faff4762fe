"""A shop on loopback whose every answer a test can set, and that logs what it was asked."""

import json
import socket
import ssl
import subprocess
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

from tests.support.programs import require_program


@dataclass
class Reply:
    body: object = ""
    """Text, bytes, or an iterator of bytes that is sent piece by piece."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str = "text/html; charset=utf-8"


@dataclass
class Request:
    target: str
    headers: object
    started: float
    ended: float = 0.0
    status: int = 0
    body: bytes = b""

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def page(title, *hrefs, head="", text=""):
    links = "".join(f'<li><a href="{href}">more</a></li>' for href in hrefs)
    body = f"<h1>{title}</h1>{text}<ul>{links}</ul>"
    return f"<html><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def product(name, price="10.00", *hrefs, head="", **fields):
    offer = {"@type": "Offer", "price": str(price), "priceCurrency": "EUR"}
    data = {"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offer, **fields}
    head += f'<script type="application/ld+json">{json.dumps(data)}</script>'
    return page(name, *hrefs, head=head, text=f'<p class="price">{price} €</p><button>Add to cart</button>')


def urlset(entries):
    """`entries` maps each URL to its lastmod or None."""
    urls = "".join(
        f"<url><loc>{url}</loc>{f'<lastmod>{date}</lastmod>' if date else ''}</url>"
        for url, date in entries.items()
    )
    return Reply(f'<?xml version="1.0"?><urlset>{urls}</urlset>', type="application/xml")


def picture(size=(600, 300), format="JPEG"):
    output = BytesIO()
    Image.new("RGB", size, "teal").save(output, format)
    return Reply(output.getvalue(), type=f"image/{format.lower()}")


def make_certificate(folder, host):
    """Return a server's TLS context, and the file of its self-signed certificate."""
    key, certificate = folder / "key", folder / "certificate"
    make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={host} -addext"
    openssl = [require_program("openssl", "openssl"), *make.split(), f"subjectAltName=DNS:{host}"]
    subprocess.run([*openssl, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def do_GET(self):
        site = self.server
        request = Request(self.path, self.headers, time.monotonic())
        request.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.log.append(request)
        reply = site.answer(request)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        request.status, headers = reply.status, {"Content-Type": reply.type}
        if isinstance(body, bytes):
            if site.sends_etags and reply.status == 200:
                headers["ETag"] = f'"{zlib.crc32(body)}"'
                if self.headers.get("If-None-Match") == headers["ETag"]:
                    request.status, body = 304, b""
            headers["Content-Length"] = len(body)
            body = [body]
        else:
            self.close_connection = True
        request.ended = time.monotonic()
        self.send_response(request.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in body:
            self.wfile.write(piece)
            self.wfile.flush()

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Site(ThreadingTCPServer):
    """`pages` maps a target, or a path, to HTML, a Reply or a function of the Request.

    `override` is asked before it, and `fallback` after.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.pages = {}
        self.fallback = lambda request: None
        self.override = lambda request: None
        self.sends_etags = True
        self.log = []
        self.is_closed = threading.Event()
        self._connections = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        found = self.override(request) or self.pages.get(request.target) or self.pages.get(request.path)
        found = found(request) if callable(found) else found or self.fallback(request)
        return Reply(found) if isinstance(found, str) else found or Reply("Not found", 404)

    def stock(self, count, path="/p/item-{}"):
        """Add products, and return their paths."""
        paths = [path.format(n) for n in range(count)]
        self.pages |= {path: product(f"Item {n}", f"{10 + n}.00") for n, path in enumerate(paths)}
        return paths

    def sell(self, count):
        """Add products that the front page links to."""
        paths = self.stock(count)
        self.pages["/"] = page("Shop", *paths)
        return paths

    def list_in_sitemap(self, dates):
        self.pages["/robots.txt"] = Reply(f"Sitemap: {self.url}/map.xml", type="text/plain")
        self.pages["/map.xml"] = urlset({self.url + path: date for path, date in dates.items()})

    def asked(self, part=""):
        return [request.target for request in self.log if part in request.target]

    def process_request(self, request, client_address):
        self._connections.append(request)
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        """A page function may raise, to drop the connection without an answer."""

    def close(self):
        if not self.is_closed.is_set():
            self.is_closed.set()
            self.shutdown()
            self.server_close()
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
