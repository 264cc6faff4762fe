"""Keeps requests on the public internet, whatever a shop's links, redirects or DNS records say."""

import asyncio
import socket
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from common import limits
from crawler.http.errors import PRIVATE_NOT_ALLOWED, FetchError, PrivateAddressError

Endpoint = tuple[str, int]

_PORTS = {"https": 443, "ftp": 21}
_NAT64 = ip_network("64:ff9b::/96")
# Older versions of Python call parts of these global.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "64:ff9b:1::/48", "fec0::/10")]
_REMEMBERED_SECONDS = 300
_REMEMBERED_HOSTS = 5000


def is_public(address: str) -> bool:
    """False for private, loopback, link-local and other special addresses, also when wrapped in IPv6."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or any(ip in net for net in _SPECIAL))


@lru_cache(maxsize=2048)
def endpoint_of(url: str) -> Endpoint:
    """Return a URL's host and port."""
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _PORTS.get(parts.scheme, 80)


class UnknownHostError(FetchError):
    """DNS has no address for the name."""


class DnsCache:
    """DNS answers, kept for some minutes and shared by all shops."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[float, list[str]]] = {}
        # Threads of its own, since a look-up that hangs holds one.
        self._threads = ThreadPoolExecutor(32, thread_name_prefix="dns")

    async def addresses(self, host: str) -> list[str]:
        expires, addresses = self._known.get(host, (0.0, []))
        if expires < time.monotonic():
            addresses = await asyncio.get_running_loop().run_in_executor(self._threads, look_up, host)
            if len(self._known) >= _REMEMBERED_HOSTS:
                self._known.clear()
            self._known[host] = (time.monotonic() + _REMEMBERED_SECONDS, addresses)
        return addresses

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def look_up(host: str) -> list[str]:
    try:
        records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise UnknownHostError(f"the host {host} was not found") from error
    # IPv4 first: a machine with no route for IPv6 is far more common than the reverse.
    return sorted(dict.fromkeys(str(record[4][0]) for record in records), key=lambda address: ":" in address)


class AddressPolicy:
    """Resolves a host, and refuses it if an address is private and the operator has not opened it."""

    def __init__(self, dns: DnsCache, opened: Collection[Endpoint] = ()) -> None:
        """`opened` names the hosts and ports that may be private."""
        self._dns = dns
        self._opened = opened
        self._passed: list[str] = []

    def opening(self, endpoint: Endpoint) -> "AddressPolicy":
        return AddressPolicy(self._dns, [*self._opened, endpoint])

    async def addresses(self, host: str, port: int) -> list[str]:
        """The addresses that may be connected to. One private address refuses the host."""
        addresses = await self._dns.addresses(host)
        if (host, port) in self._opened or addresses is self._passed:
            return addresses
        if not all(map(is_public, addresses)):
            why = "only the shop's own host and port may be one" if self._opened else PRIVATE_NOT_ALLOWED
            raise PrivateAddressError(f"{host}:{port} is a private address, and {why}")
        self._passed = addresses
        return addresses


async def connect_to_any(
    addresses: list[str], port: int
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Connect to the first of these checked addresses that answers."""
    *first, last = addresses
    for address in first:
        try:
            async with asyncio.timeout(limits.CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
        except OSError:
            continue
    return await asyncio.open_connection(last, port)
