"""One HTTP request, within limits of address, size and time. The only module that imports httpx."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import IO, cast

import httpcore
import httpx

from catalog import limits
from catalog.errors import StorageError
from catalog.settings import Settings
from crawler.net.errors import FetchError, PassingError, TooLargeError
from crawler.net.guard import Guard, endpoint_of
from crawler.net.inflate import Inflater, too_large
from crawler.net.sockets import GuardedBackend

ROBOTS_TOKEN = "Nakup"

_IDLE_SECONDS = 30
_IDLE_CONNECTIONS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Wanted:
    """What kind of answer a request is for."""

    accept: str = "*/*"
    limit: int
    seconds: float
    takes_type: Callable[[str], bool] | None = None
    """The body of any other Content-Type is not read."""
    may_be_cut: bool = False
    """Keep the start of a body that is past the limit, instead of failing."""
    keeps_cookies: bool = True
    file: IO[bytes] | None = None
    """Receives a successful answer's body, in place of `Reply.body`."""


@dataclass(slots=True, kw_only=True)
class Reply:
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


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Client:
    """The connections and cookies of one visit to one shop. It follows no redirect by itself."""

    def __init__(self, settings: Settings, guard: Guard, language: str | None = None) -> None:
        self._settings = settings
        self._guard = guard
        self._pools: dict[bytes, httpcore.AsyncConnectionPool] = {}
        self._cookies = httpx.Cookies()
        self._headers = {"User-Agent": user_agent(settings), "Accept-Encoding": "gzip"}
        if language:
            self._headers["Accept-Language"] = language
        if settings.contact_email:
            self._headers["From"] = settings.contact_email

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def request(self, reply: Reply, wanted: Wanted, headers: Mapping[str, str], seconds: float) -> None:
        """Fill in `reply`, so that its bytes can be counted even when this raises FetchError."""
        try:
            async with asyncio.timeout(seconds):
                await self._exchange(reply, wanted, headers)
        except TimeoutError as error:
            raise FetchError(f"no full answer came within {wanted.seconds:g} seconds") from error
        except ssl.SSLCertVerificationError as error:
            raise FetchError(f"the TLS certificate is not valid ({error.verify_message})") from error
        except ssl.SSLError as error:
            raise FetchError(f"no TLS connection could be made ({error.reason})") from error
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else "the connection was lost"
            raise PassingError(cause[:1].lower() + cause[1:]) from error
        except httpcore.RemoteProtocolError as error:
            raise PassingError("the answer was cut off or not HTTP") from error
        except httpcore.ProxyError as error:
            raise FetchError(f"the proxy answered {error}") from error
        except (httpx.InvalidURL, httpcore.LocalProtocolError, UnicodeError) as error:
            raise FetchError(f"it cannot be put into a request ({error})") from error

    async def _exchange(self, reply: Reply, wanted: Wanted, headers: Mapping[str, str]) -> None:
        # A resolved URL needs no more parsing or escaping, which would cost a tenth of a page's time.
        scheme, _, authority, target = reply.url.split("/", 3)
        host, port = endpoint_of(f"{scheme}//{authority}")
        url = httpcore.URL(
            scheme=scheme[:-1],
            host=host,
            port=port if authority.endswith(f":{port}") else None,
            target=f"/{target}",
        )
        sent = {"Host": authority, **self._headers, "Accept": wanted.accept, **headers}
        if self._cookies:
            sent |= self._cookie_header(reply.url)
        started = time.monotonic()
        request = httpcore.Request("GET", url, headers=list(sent.items()))
        response = await self._pool(url.scheme).handle_async_request(request)
        try:
            reply.latency = time.monotonic() - started
            reply.status = response.status
            reply.headers = _header_text(response.headers)
            if wanted.keeps_cookies and "set-cookie" in reply.headers:
                self._keep_cookies(reply.url, response)
            await _read_body(cast(AsyncIterable[bytes], response.stream), reply, wanted)
        finally:
            await response.aclose()

    def _cookie_header(self, url: str) -> dict[str, str]:
        request = httpx.Request("GET", url)
        self._cookies.set_cookie_header(request)
        return {"Cookie": request.headers["Cookie"]} if "Cookie" in request.headers else {}

    def _keep_cookies(self, url: str, response: httpcore.Response) -> None:
        request = httpx.Request("GET", url)
        cookies = [
            (name, value)
            for name, value in response.headers
            if name.lower() == b"set-cookie" and value.isascii() and len(value) <= limits.COOKIE_LENGTH
        ]
        self._cookies.extract_cookies(httpx.Response(response.status, headers=cookies, request=request))
        for cookie in list(self._cookies.jar)[limits.COOKIES_PER_VISIT :]:
            self._cookies.jar.clear(cookie.domain, cookie.path, cookie.name)

    def _pool(self, scheme: bytes) -> httpcore.AsyncConnectionPool:
        if scheme not in self._pools:
            guard, proxy = self._guard, None
            if self._settings.proxy:
                guard = guard.opening(endpoint_of(self._settings.proxy))
                given = httpx.Proxy(self._settings.proxy)
                proxy = httpcore.Proxy(str(given.url), auth=given.raw_auth)
            self._pools[scheme] = httpcore.AsyncConnectionPool(
                ssl_context=_tls() if scheme == b"https" else None,
                proxy=proxy,
                max_keepalive_connections=_IDLE_CONNECTIONS,
                keepalive_expiry=_IDLE_SECONDS,
                network_backend=GuardedBackend(guard),
            )
        return self._pools[scheme]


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


async def _read_body(stream: AsyncIterable[bytes], reply: Reply, wanted: Wanted) -> None:
    if (
        reply.is_success
        and wanted.takes_type
        and not wanted.takes_type(reply.headers.get("content-type", ""))
    ):
        reply.is_unread = True
        return
    # Of a redirect or an error only the start is read: enough to tell a challenge page.
    limit = wanted.limit if reply.is_success else limits.ERROR_BODY_BYTES
    may_be_cut = wanted.may_be_cut or not reply.is_success
    length = reply.headers.get("content-length", "")
    if not may_be_cut and length.isdecimal() and float(length) > limit:
        raise too_large(limit)
    file = wanted.file if reply.is_success else None
    if file:
        file.seek(0)
        file.truncate()
    inflater = Inflater(reply.headers.get("content-encoding", ""), limit)
    packed: list[bytes] = []
    pieces: list[bytes] = []
    try:
        async for chunk in stream:
            reply.wire_bytes += len(chunk)
            for piece in inflater.feed(chunk):
                if file:
                    _write(file, piece)
                else:
                    pieces.append(piece)
            if not file:
                packed.append(chunk)
        inflater.finish()
        reply.gzipped = b"".join(packed) if inflater.is_one_gzip_member and not file else None
    except TooLargeError:
        if not may_be_cut:
            raise
    reply.body = b"".join(pieces)


def _write(file: IO[bytes], piece: bytes) -> None:
    try:
        file.write(piece)
        file.flush()
    except OSError as error:
        raise StorageError(f"A download cannot be written to disk: {error.strerror}.") from error
