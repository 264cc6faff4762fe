"""Serves the demo shops over HTTP on loopback, one port each."""

import gzip
import selectors
import socket
import sys
import threading
import zlib
from contextlib import ExitStack, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from catalog.errors import InputError
from nakup.demo.listings import Profile, profiles
from nakup.demo.shop import DemoShop

_HOST = "127.0.0.1"
_ALREADY_COMPRESSED = ("image/", "application/gzip")


class _Handler(BaseHTTPRequestHandler):
    server: "_ShopServer"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def do_GET(self) -> None:
        self.wfile.write(self._send_head())

    def do_HEAD(self) -> None:
        self._send_head()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: each shop keeps its own log."""

    def _send_head(self) -> bytes:
        """Send the status and the headers, and return the body that belongs after them."""
        response = self.server.shop.respond(self.path)
        status, body = response.status, response.body
        headers = {"Content-Type": response.content_type, "Vary": "Accept-Encoding", **response.headers}
        if status == HTTPStatus.OK:
            headers["ETag"] = f'W/"{zlib.crc32(body):08x}-{len(body):x}"'
            if headers["ETag"] in self.headers.get("If-None-Match", ""):
                status, body = HTTPStatus.NOT_MODIFIED, b""
        if status != HTTPStatus.NOT_MODIFIED:
            wants_gzip = "gzip" in self.headers.get("Accept-Encoding", "")
            if wants_gzip and not response.content_type.startswith(_ALREADY_COMPRESSED):
                body = gzip.compress(body, compresslevel=1, mtime=0)
                headers["Content-Encoding"] = "gzip"
            headers["Content-Length"] = str(len(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return body


class _ShopServer(ThreadingTCPServer):
    # On Windows this option would let two programs share one port.
    allow_reuse_address = sys.platform != "win32"
    daemon_threads = True
    request_queue_size = 64
    timeout = 0

    def __init__(self, profile: Profile, port: int) -> None:
        self._connections: set[socket.socket] = set()
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"The demo shop {profile.name} cannot listen on port {port}: {error}") from error
        self.shop = DemoShop(profile, f"http://{_HOST}:{self.server_address[1]}")

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def server_close(self) -> None:
        """Also end kept-alive connections, which would otherwise go on being answered."""
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


class DemoShops:
    """The six shops, served while the `with` block runs: from `first_port` upwards, or on free ports."""

    def __init__(self, first_port: int | None = None) -> None:
        self.shops: list[DemoShop] = []
        self._first_port = first_port
        self._running = ExitStack()

    def __getitem__(self, key: str) -> DemoShop:
        return {shop.key: shop for shop in self.shops}[key]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            servers = [
                stack.enter_context(_ShopServer(profile, self._first_port + place if self._first_port else 0))
                for place, profile in enumerate(profiles().values())
            ]
            stop_reader, stop_writer = socket.socketpair()
            stack.enter_context(stop_reader)
            acceptor = threading.Thread(target=_accept, args=(servers, stop_reader), daemon=True)
            acceptor.start()
            stack.callback(acceptor.join)
            # A byte, since a forked child may hold the socket open and so hide a close.
            stack.enter_context(stop_writer)
            stack.callback(stop_writer.send, b".")
            self.shops = [server.shop for server in servers]
            self._running = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()


def _accept(servers: list[_ShopServer], stop: socket.socket) -> None:
    """Take connections until `stop` is readable. Unlike `serve_forever`, this ends at once."""
    with selectors.DefaultSelector() as selector:
        selector.register(stop, selectors.EVENT_READ)
        for server in servers:
            selector.register(server, selectors.EVENT_READ, server)
        while True:
            for ready, _ in selector.select():
                if ready.fileobj is stop:
                    return
                ready.data.handle_request()
