"""HTTP/1.1 connections that lead only where the address policy allows. h11 writes and reads the messages."""

import asyncio
import os
import ssl
import time
from base64 import b64encode
from collections.abc import AsyncIterator
from functools import cache
from urllib.parse import unquote, urlsplit

import certifi
import h11

from common import limits
from crawler.http.address_policy import AddressPolicy, connect_to_any, endpoint_of
from crawler.http.errors import FetchError

Headers = list[tuple[str, str]]

_IDLE_SECONDS = 30
_IDLE_CONNECTIONS = 3
_READ_BYTES = 64 * limits.KB
_HEADER_BYTES = 100 * limits.KB


@cache
def tls_context() -> ssl.SSLContext:
    """Trust the certificates that OpenSSL's variables name, or else Mozilla's."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if folder and not file and not any(map(os.path.isdir, folder.split(os.pathsep))):
        raise FetchError(f"SSL_CERT_DIR names {folder}, which is not a folder")
    try:
        context = ssl.create_default_context(
            cafile=file or (None if folder else certifi.where()), capath=folder or None
        )
    except ssl.SSLError as error:
        raise FetchError(f"SSL_CERT_FILE names {file}, which holds no certificate") from error
    except OSError as error:
        raise FetchError(f"SSL_CERT_FILE names {file}, which cannot be read ({error.strerror})") from error
    context.set_alpn_protocols(["http/1.1"])
    return context


class Connection:
    """Carries one request after another. No step has a timeout: the client limits the whole request."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._state = h11.Connection(h11.CLIENT, _HEADER_BYTES)
        self._idle_until = 0.0

    async def send(self, request: h11.Request, body: bytes | None = None) -> h11.Response:
        """Send a request, and return the head of its answer."""
        events = (request, *([h11.Data(body)] if body else []), h11.EndOfMessage())
        self._writer.write(b"".join([self._state.send(event) or b"" for event in events]))
        while not isinstance(event := await self._next_event(), h11.Response):
            pass  # Interim answers, such as 103 Early Hints, come first.
        return event

    async def read_body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    async def start_tls(self, host: str) -> None:
        await self._writer.start_tls(tls_context(), server_hostname=host)
        self._state = h11.Connection(h11.CLIENT, _HEADER_BYTES)

    def finish(self) -> bool:
        """End an exchange. Returns whether the connection can carry another."""
        state = self._state
        if state.our_state is not h11.DONE or state.their_state is not h11.DONE or state.trailing_data[0]:
            return False
        state.start_next_cycle()
        self._idle_until = time.monotonic() + _IDLE_SECONDS
        return True

    @property
    def is_reusable(self) -> bool:
        """False too if bytes came while it was idle: they would be taken for the next request's answer."""
        is_closed = self._reader.at_eof() or self._writer.is_closing()
        has_stray_bytes = bool(self._reader._buffer)  # type: ignore[attr-defined]  # asyncio cannot peek
        return not (is_closed or has_stray_bytes) and time.monotonic() < self._idle_until

    def close(self) -> None:
        self._writer.transport.abort()  # A polite TLS goodbye would wait on the server.

    async def _next_event(self) -> object:
        while (event := self._state.next_event()) is h11.NEED_DATA:
            self._state.receive_data(await self._reader.read(_READ_BYTES))
        if event is h11.PAUSED or type(event) is h11.ConnectionClosed:
            raise h11.RemoteProtocolError("no answer came")
        return event


class ConnectionPool:
    """Keeps a few idle connections, one for each origin, and opens others directly or through the proxy."""

    def __init__(self, policy: AddressPolicy, proxy: str | None) -> None:
        self._policy = policy.opening(endpoint_of(proxy)) if proxy else policy
        self._proxy = proxy
        self._proxy_headers = _login_headers(proxy) if proxy else []
        self._idle: dict[str, Connection] = {}

    def build_request(self, method: str, origin: str, target: str, headers: Headers) -> h11.Request:
        """A proxy is told the whole URL, unless the request passes it in a tunnel."""
        headers = [("Host", origin.partition("://")[2]), *headers]
        if self._proxy and origin.startswith("http:"):
            target, headers = origin + target, headers + self._proxy_headers
        return h11.Request(method=method, target=target, headers=headers)

    async def acquire(self, origin: str) -> Connection:
        if connection := self._idle.pop(origin, None):
            if connection.is_reusable:
                return connection
            connection.close()
        return await self._open(origin)

    def release(self, origin: str, connection: Connection) -> None:
        if origin in self._idle or not connection.finish():
            connection.close()
            return
        self._idle[origin] = connection
        if len(self._idle) > _IDLE_CONNECTIONS:
            self._idle.pop(next(iter(self._idle))).close()

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].close()

    async def _open(self, origin: str) -> Connection:
        """Connect to the very address that was checked, so that a second DNS answer cannot lead elsewhere."""
        first_hop = self._proxy or origin
        host, port = endpoint_of(first_hop)
        connection = Connection(*await connect_to_any(await self._policy.addresses(host, port), port))
        try:
            if first_hop.lower().startswith("https:"):
                await connection.start_tls(host)
            if self._proxy and origin.startswith("https:"):
                await self._open_tunnel(connection, *endpoint_of(origin))
        except BaseException:
            connection.close()
            raise
        return connection

    async def _open_tunnel(self, connection: Connection, host: str, port: int) -> None:
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        headers = [("Host", target), *self._proxy_headers]
        answer = await connection.send(h11.Request(method="CONNECT", target=target, headers=headers))
        if not 200 <= answer.status_code < 300:
            raise FetchError(f"the proxy answered {answer.status_code} {answer.reason.decode('latin-1')}")
        await connection.start_tls(host)


def _login_headers(proxy: str) -> Headers:
    parts = urlsplit(proxy)
    if not (parts.username or parts.password):
        return []
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return [("Proxy-Authorization", f"Basic {b64encode(login.encode()).decode()}")]
