"""Downloads a single file outside a crawl, and provides temporary files for large downloads."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from common import limits
from common.errors import StorageError
from common.settings import Settings
from common.urls import resolve_url
from crawler.http.address_policy import AddressPolicy, DnsCache, endpoint_of
from crawler.http.client import HttpClient, RequestOptions, Response
from crawler.http.errors import FetchError, RedirectLoopError


def download(settings: Settings, url: str, limit: int, *, allow_private: bool = False) -> bytes:
    """The body at a public address, of at most `limit` bytes. Raises FetchError, a NakupError.

    `allow_private` opens the address's own host and port, but none that it redirects to.
    """
    options = RequestOptions(limit=limit, seconds=limits.FETCH_SECONDS)
    try:
        return asyncio.run(_download(settings, url, options, allow_private))
    except FetchError as error:
        raise FetchError(f"{url} was not downloaded: {error}.") from error


async def _download(settings: Settings, href: str, options: RequestOptions, allow_private: bool) -> bytes:
    dns = DnsCache()
    url = resolve_url(href)
    policy = AddressPolicy(dns, [endpoint_of(url)] if url and allow_private else [])
    client = HttpClient(settings, policy)
    try:
        for _ in range(limits.REDIRECTS + 1):
            if url is None:
                raise FetchError("it is not a web address")
            await policy.addresses(*endpoint_of(url))
            response = Response(url=url)
            await client.request(response, options, {}, options.seconds)
            if response.is_success:
                return response.body
            if "location" not in response.headers:
                raise FetchError(f"it answers {response.status}")
            url = resolve_url(response.headers["location"], url)
        raise RedirectLoopError(f"it redirects more than {limits.REDIRECTS} times")
    finally:
        client.close()
        dns.close()


@contextmanager
def scratch_file(settings: Settings) -> Iterator[IO[bytes]]:
    """Open a temporary file. It has no name, so a killed process leaves nothing behind."""
    with _closing(SpooledTemporaryFile(64 * limits.KB, dir=str(_folder(settings)))) as file:
        yield file


@contextmanager
def feed_file(settings: Settings, shop_id: int) -> Iterator[tuple[Path, IO[bytes]]]:
    """Open the file for a shop's feed. Its name is fixed, so it replaces what a killed process left."""
    path = _folder(settings) / f"feed-{shop_id}"
    try:
        file = path.open("wb")
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}.") from error
    try:
        with _closing(file):
            yield path, file
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _closing(file: IO[bytes]) -> Iterator[IO[bytes]]:
    try:
        yield file
    finally:
        # On a full disk closing fails too, and would hide the first error.
        with suppress(OSError):
            file.close()


def _folder(settings: Settings) -> Path:
    """Return the folder for downloads. It is in the data folder, since /tmp is often in memory."""
    folder = settings.data_dir / "downloads"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    return folder
