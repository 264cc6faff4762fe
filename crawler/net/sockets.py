"""httpcore's connections, made on asyncio's own streams and only to addresses that the guard has passed."""

import asyncio
import ssl
from collections.abc import Iterable
from typing import Any

import httpcore

from catalog import limits
from crawler.net.guard import Guard


class GuardedBackend(httpcore.AsyncNetworkBackend):
    """Connects to the very address that was checked, so a second DNS answer cannot lead elsewhere.

    No operation has a timeout of its own: the client puts one deadline round the whole request.
    """

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        *first, last = await self._guard.addresses(host, port)
        for address in first:
            try:
                async with asyncio.timeout(limits.CONNECT_SECONDS):
                    return _Stream(*await asyncio.open_connection(address, port))
            except OSError:
                continue
        return _Stream(*await asyncio.open_connection(last, port))


class _Stream(httpcore.AsyncNetworkStream):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._reader.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            self._writer.write(buffer)

    async def aclose(self) -> None:
        # A polite TLS goodbye would wait on the server.
        self._writer.transport.abort()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.AsyncNetworkStream:
        try:
            await self._writer.start_tls(ssl_context, server_hostname=server_hostname)
        except BaseException:
            await self.aclose()
            raise
        return self

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable":
            # httpcore asks this of an idle connection, to learn whether the server has closed it.
            return self._reader.at_eof() or self._writer.is_closing()
        return self._writer.get_extra_info(info)
