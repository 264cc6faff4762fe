"""Files for downloads that are too large to hold for hundreds of shops at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from catalog import limits
from catalog.errors import StorageError
from catalog.settings import Settings


@contextmanager
def scratch_file(settings: Settings) -> Iterator[IO[bytes]]:
    """In memory while it is small. It has no name, so a killed process leaves nothing behind."""
    with _closing(SpooledTemporaryFile(64 * limits.KB, dir=str(_folder(settings)))) as file:
        yield file


@contextmanager
def feed_file(settings: Settings, shop_id: int) -> Iterator[tuple[Path, IO[bytes]]]:
    """One name for each shop, so that the next download replaces what a killed process left."""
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
    """In the data folder, since the system's temporary one is often in memory."""
    folder = settings.data_dir / "downloads"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    return folder
