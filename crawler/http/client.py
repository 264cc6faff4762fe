"""Makes one HTTP request, within limits of time and of inflated size."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from email.message import Message
from functools import cache
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from importlib.metadata import version
from io import BytesIO
from itertools import chain
from typing import IO, cast
from urllib.request import Request
from urllib.response import addinfourl

import h11
from isal import isal_zlib

from common import limits
from common.errors import StorageError
from common.settings import Settings
from common.urls import origin_of, resolve_url
from crawler.http.address_policy import AddressPolicy
from crawler.http.connections import ConnectionPool, Headers
from crawler.http.errors import FetchError, TooLargeError, TransientError
from crawler.http.robots import ROBOTS_TOKEN

GZIP_MAGIC = b"\x1f\x8b"

_SENDABLE_URL = re.compile(r"https?://[a-z0-9.-]+(?::[0-9]+)?/[!$-~]*")
_PIECE = 256 * limits.KB
_GZIP, _ZLIB, _RAW = 31, 15, -15
_UNDONE = ("gzip", "deflate")
_NOT_ASKED_FOR = ("br", "zstd", "compress", "dcb", "dcz")


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestOptions:
    """What a request accepts, and its limits."""

    accept: str = "*/*"
    limit: int
    seconds: float
    takes_type: Callable[[str], bool] | None = None
    """The body of any other Content-Type is not read."""
    may_be_cut: bool = False
    """Keep the start of a body that is past the limit, instead of failing."""
    keeps_cookies: bool = True
    file: IO[bytes] | None = None
    """Receives a successful answer's body, in place of `Response.body`."""
    body: bytes | None = None
    """Makes the request a POST. The caller's redirect filter must then refuse every redirect."""
    is_budgeted: bool = False
    """Count it against the shop's daily budgets even if it goes to another host."""


@dataclass(slots=True, kw_only=True)
class Response:
    """An answer with its body read and inflated."""

    url: str
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    """With lower-case names. The values of a repeated header are on lines of their own."""
    body: bytes = b""
    gzipped: bytes | None = None
    """The body as it came, if that was one gzip member."""
    is_unread: bool = False
    wire_bytes: int = 0
    latency: float = 0.0
    """Seconds until the headers came."""
    seconds: float = 0.0
    is_temporary: bool = False
    """A temporary redirect led here."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


def user_agent(settings: Settings) -> str:
    return f"{ROBOTS_TOKEN}/{_release()} (price comparison; +{settings.site_url}/bot)"


@cache
def _release() -> str:
    return version("nakup")


class HttpClient:
    """Holds the connections and cookies of one visit to one shop. It follows no redirect."""

    def __init__(self, settings: Settings, policy: AddressPolicy, language: str | None = None) -> None:
        headers = {
            "User-Agent": user_agent(settings),
            "Accept-Encoding": "gzip",
            "Connection": "keep-alive",
            "Accept-Language": language,
            "From": settings.contact_email,
        }
        self._headers = [(name, value) for name, value in headers.items() if value]
        self._pool = ConnectionPool(policy, settings.proxy)
        self._cookies = _Cookies()

    def close(self) -> None:
        self._pool.close()

    async def request(
        self, response: Response, options: RequestOptions, headers: Mapping[str, str], seconds: float
    ) -> None:
        """Fill in `response`, so that its bytes can be counted even when this raises FetchError."""
        async with request_deadline(options, seconds):
            started, url = time.monotonic(), _requested_url(response.url)
            origin, method = origin_of(url), "GET" if options.body is None else "POST"
            sent = self._headers_for(url, options, headers)
            request = self._pool.build_request(method, origin, url[len(origin) :], sent)
            connection = await self._pool.acquire(origin)
            try:
                head = await connection.send(request, options.body)
                response.latency = time.monotonic() - started
                response.status, response.headers = head.status_code, _header_text(head.headers.raw_items())
                if options.keeps_cookies and "set-cookie" in response.headers:
                    self._cookies.add(url, response.headers["set-cookie"])
                await read_body(connection.read_body(), response, options)
            finally:
                self._pool.release(origin, connection)

    def _headers_for(self, url: str, options: RequestOptions, given: Mapping[str, str]) -> Headers:
        """Of two spellings of a name, the later counts."""
        headers = [*self._headers, ("Accept", options.accept), *self._cookies.headers_for(url)]
        headers += [header for header in given.items() if header[0].lower() != "host"]
        if options.body is not None:
            headers.append(("Content-Length", str(len(options.body))))
        return list({name.lower(): (name, value) for name, value in headers}.values())


def _requested_url(url: str) -> str:
    """Nearly all URLs are resolved already. A feed's is as the operator typed it."""
    if _SENDABLE_URL.fullmatch(url):
        return url
    if resolved := resolve_url(url):
        return resolved
    raise FetchError("it is not a web address")


@asynccontextmanager
async def request_deadline(options: RequestOptions, seconds: float) -> AsyncIterator[None]:
    """Limit a request's time, and turn whatever goes wrong with its connection into a FetchError."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise FetchError(f"no full answer came within {options.seconds:g} seconds") from error
    except ssl.SSLCertVerificationError as error:
        raise FetchError(f"the TLS certificate is not valid ({error.verify_message})") from error
    except ssl.SSLError as error:
        raise FetchError(f"no TLS connection could be made ({error.reason})") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "the connection was lost"
        raise TransientError(cause[:1].lower() + cause[1:]) from error
    except h11.RemoteProtocolError as error:
        raise TransientError("the answer was cut off or not HTTP") from error
    except (h11.LocalProtocolError, UnicodeError) as error:
        raise FetchError(f"it cannot be put into a request ({error})") from error


class _Cookies:
    """The standard library's cookie jar, within limits."""

    def __init__(self) -> None:
        self._jar = CookieJar()
        self._is_used = False

    def headers_for(self, url: str) -> Headers:
        if not self._is_used:
            return []
        request = Request(url)
        self._jar.add_cookie_header(request)
        return request.header_items()

    def add(self, url: str, lines: str) -> None:
        """Take an answer's Set-Cookie lines. Drop cookies that are too many, too long, or not ASCII."""
        message = Message()
        for line in lines.split("\n"):
            message["Set-Cookie"] = line
        self._jar.extract_cookies(cast(HTTPResponse, addinfourl(BytesIO(), message, url)), Request(url))
        self._is_used = True
        for place, cookie in enumerate(list(self._jar)):
            text = f"{cookie.name}={cookie.value}"
            if place >= limits.COOKIES_PER_VISIT or len(text) > limits.COOKIE_LENGTH or not text.isascii():
                self._jar.clear(cookie.domain, cookie.path, cookie.name)


def _header_text(raw: list[tuple[bytes, bytes]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name = raw_name.decode("latin-1").lower()
        try:
            value = raw_value.decode()
        except UnicodeDecodeError:
            value = raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


async def read_body(stream: AsyncIterable[bytes], response: Response, options: RequestOptions) -> None:
    """Inflate the body into `response` or into the options' file, up to the limit."""
    if (
        response.is_success
        and options.takes_type
        and not options.takes_type(response.headers.get("content-type", ""))
    ):
        response.is_unread = True
        return
    # Of a redirect or an error only the start is read: enough to tell a challenge page.
    limit = options.limit if response.is_success else limits.ERROR_BODY_BYTES
    may_be_cut = options.may_be_cut or not response.is_success
    length = response.headers.get("content-length", "")
    if not may_be_cut and length.isdecimal() and float(length) > limit:
        raise _too_large(limit)
    file = options.file if response.is_success else None
    if file:
        file.seek(0)
        file.truncate()
    inflater = Inflater(response.headers.get("content-encoding", ""), limit)
    packed: list[bytes] = []
    pieces: list[bytes] = []
    try:
        async for chunk in stream:
            response.wire_bytes += len(chunk)
            for piece in inflater.feed(chunk):
                if file:
                    _write(file, piece)
                else:
                    pieces.append(piece)
            if not file:
                packed.append(chunk)
        inflater.finish()
        response.gzipped = b"".join(packed) if inflater.is_one_gzip_member and not file else None
    except TooLargeError:
        if not may_be_cut:
            raise
    response.body = b"".join(pieces)


def _write(file: IO[bytes], piece: bytes) -> None:
    try:
        file.write(piece)
        file.flush()
    except OSError as error:
        raise StorageError(f"A download cannot be written to disk: {error.strerror}.") from error


def _too_large(limit: int) -> TooLargeError:
    size = f"{limit // limits.MB} MB" if limit >= limits.MB else f"{limit // limits.KB} KB"
    return TooLargeError(f"it is larger than {size}")


class Inflater:
    """Undoes the codings that a Content-Encoding lists, last first."""

    def __init__(self, encoding: str, limit: int) -> None:
        """A name that is no compression, such as `identity` or `utf-8`, is ignored."""
        names = [name.removeprefix("x-") for name in re.findall(r"[^\s,]+", encoding.lower())]
        if unwanted := next((name for name in names if name in _NOT_ASKED_FOR), None):
            raise FetchError(f"it is compressed with {unwanted}, which was not asked for")
        codings = [name for name in reversed(names) if name in _UNDONE] or ["identity"]
        if len(codings) > limits.CONTENT_CODINGS:
            raise FetchError(f"it is compressed more than {limits.CONTENT_CODINGS} times")
        self._layers = [_Layer(coding, limit) for coding in codings]

    @property
    def is_one_gzip_member(self) -> bool:
        return len(self._layers) == 1 and self._layers[0].is_one_gzip_member

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        pieces = self._layers[0].feed(chunk)
        for layer in self._layers[1:]:
            pieces = chain.from_iterable(map(layer.feed, pieces))
        return pieces

    def finish(self) -> None:
        for layer in self._layers:
            layer.finish()


class _Layer:
    """One coding. A body that is called gzip and is not passes as it is."""

    def __init__(self, encoding: str, limit: int) -> None:
        self._encoding = encoding
        self._limit = limit
        self._packed = 0
        self._size = 0
        self._start = b""
        self._stream: isal_zlib.Decompress | None = None
        self._is_plain = self._encoding not in _UNDONE
        self._window = _GZIP
        self._has_more_members = False

    @property
    def is_one_gzip_member(self) -> bool:
        return self._stream is not None and self._window == _GZIP and not self._has_more_members

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._packed += len(chunk)
        for piece in self._unpack(chunk):
            room = self._limit - self._size
            self._size += len(piece)
            yield piece[:room]
            if self._size > self._limit:
                raise _too_large(self._limit)
        # An endless stream can also unpack to nothing.
        if self._packed > self._limit + _PIECE:
            raise _too_large(self._limit)

    def finish(self) -> None:
        if self._start or (self._stream is not None and not self._stream.eof):
            raise TransientError("its compressed body is cut off")

    def _unpack(self, chunk: bytes) -> Iterator[bytes]:
        if self._stream is None and not self._is_plain:
            chunk, self._start = self._start + chunk, b""
            if len(chunk) < len(GZIP_MAGIC):
                self._start = chunk
                return
            self._begin(chunk)
        if self._stream is None:
            yield chunk
            return
        try:
            yield from self._inflate(self._stream, chunk)
        except isal_zlib.error as error:  # type: ignore[misc]  # the stubs declare an instance
            raise FetchError("its compressed body is damaged") from error

    def _begin(self, start: bytes) -> None:
        if not start.startswith(GZIP_MAGIC):
            if self._encoding == "gzip":
                self._is_plain = True
                return
            self._window = _ZLIB if int.from_bytes(start[:2]) % 31 == 0 and start[0] & 15 == 8 else _RAW
        self._stream = isal_zlib.decompressobj(self._window)

    def _inflate(self, stream: "isal_zlib.Decompress", rest: bytes) -> Iterator[bytes]:
        while True:
            if stream.eof:
                self._has_more_members |= bool(rest)
                if not rest or not GZIP_MAGIC.startswith(rest[:2]):
                    return
                stream = self._stream = isal_zlib.decompressobj(self._window)
            piece = stream.decompress(rest, _PIECE)
            yield piece
            rest = stream.unused_data if stream.eof else stream.unconsumed_tail
            if not (rest or len(piece) == _PIECE):
                return
