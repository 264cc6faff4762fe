"""Fetches a shop's queued pictures beside its pages, and stores them as small WebP thumbnails."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from typing import IO, NamedTuple

from PIL import Image, ImageOps
from sqlalchemy import Connection, func, select, update

from common import limits
from common.affiliate_links import destination_of, is_like_tracking_link
from common.clock import utc_now
from common.errors import InputError
from common.urls import origin_of, resolve_url
from crawler.context import ShopContext
from crawler.http.client import RequestOptions
from crawler.http.downloads import scratch_file
from crawler.http.errors import (
    FetchError,
    NotRequestedError,
    PrivateAddressError,
    RedirectLoopError,
    TooLargeError,
)
from crawler.http.session import is_outage_or_refusal, refuse_actions
from crawler.resources import in_thread
from crawler.urls.skips import Skip
from storage.images import ImageFailure, WantedImage, due_images, fail_images, save_thumbnail
from storage.stage_counts import Stage
from storage.tables.shops import image

SIZE = (400, 400)

# Pillow can open far more, some of it by running other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP")
_LARGE_PIXELS = 8_000_000
_one_large_at_a_time = threading.Lock()


class Thumbnail(NamedTuple):
    webp: bytes
    original_size: tuple[int, int]


def make_thumbnail(file: IO[bytes]) -> Thumbnail:
    """Shrink a picture. Raise InputError if it is none, or, before decoding, if it is too large."""
    file.seek(0)
    too_large = f"it has more than {limits.IMAGE_PIXELS // 1_000_000} megapixels"
    Image.init()
    try:
        with Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN]) as picture:
            size = picture.size
            if size[0] * size[1] > limits.IMAGE_PIXELS:
                raise InputError(too_large)
            picture.draft("RGB", SIZE)
            with _one_large_at_a_time if picture.width * picture.height > _LARGE_PIXELS else nullcontext():
                return Thumbnail(_shrink(picture), size)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("it is not a picture that can be read") from error


def _shrink(picture: Image.Image) -> bytes:
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    # A palette can only be resized by dropping pixels, so it is turned into colours first.
    small = picture if picture.mode in ("RGB", "RGBA", "L", "CMYK") else picture.convert(mode)
    small.thumbnail(SIZE)
    upright = ImageOps.exif_transpose(small).convert(mode)
    output = BytesIO()
    upright.save(output, "WEBP", quality=80, method=2)
    return output.getvalue()


_ACCEPT = "image/webp,image/jpeg,image/png,image/*;q=0.8"
_LASTING = (InputError, NotRequestedError, PrivateAddressError, RedirectLoopError, TooLargeError)
_AT_A_TIME = 16
_ATTEMPTS = 5
_FIRST_RETRY = timedelta(hours=1)
_FAILURES_IN_A_ROW = 3


def earliest_image(db: Connection, shop_id: int) -> datetime | None:
    """Return when the shop's next picture is due."""
    due: datetime | None = db.scalar(select(func.min(image.c.due_at)).where(image.c.shop_id == shop_id))
    return due


async def fetch_thumbnail(
    context: ShopContext, url: str, tracking_url: str | None = None, offer_url: str | None = None
) -> Thumbnail:
    """Download and shrink a picture. Raise InputError for a lasting failure, else FetchError.

    The offer's links show what a tracking link looks like. None is requested, but an address inside one is.
    """

    def refuse(target: str) -> Skip | None:
        is_tracked = tracking_url and is_like_tracking_link(target, tracking_url, offer_url)
        return (
            Skip.TRACKING
            if is_tracked or context.session.is_affiliate_link(target)
            else refuse_actions(target)
        )

    resolved = resolve_url(url)
    if resolved is None:
        raise InputError("it is not a web address")
    if refuse(resolved) is Skip.TRACKING:
        resolved = destination_of(resolved) or resolved
        if reason := refuse(resolved):
            raise NotRequestedError(resolved, reason, is_redirect=False, is_temporary=False)
    with scratch_file(context.resources.settings) as file:
        wanted = RequestOptions(
            accept=_ACCEPT, limit=limits.IMAGE_BYTES, seconds=limits.FETCH_SECONDS, file=file
        )
        response = await context.session.get(resolved, wanted, redirect_filter=refuse)
        if not response.is_success:
            may_pass = is_outage_or_refusal(response.status)
            raise (FetchError if may_pass else InputError)(f"it answers {response.status}")
        return await in_thread(context.resources.short_work, make_thumbnail, file)


class ImageFetcher:
    """Fetches due pictures in a background task. Those on the shop's host share its pace and budgets.

    The task's errors are raised by `wake` and `finish`.
    """

    def __init__(self, context: ShopContext, may_continue: Callable[[], bool]) -> None:
        self._context = context
        self._may_continue = may_continue
        self._task: asyncio.Task[None] | None = None
        self._failures: Counter[str] = Counter()
        self._unsaved: list[Callable[[Connection], None]] = []
        self._failed: list[ImageFailure] = []

    def wake(self) -> None:
        """Start the task if it is not running."""
        if self._task and self._task.done():
            task, self._task = self._task, None
            task.result()
        if self._task is None:
            self._task = asyncio.create_task(self._run(), name=f"images of shop {self._context.shop.id}")

    async def finish(self) -> None:
        """Fetch all that is due. A run that is under way may have looked before the last were wanted."""
        for _ in range(2 if self._task and not self._task.done() else 1):
            self.wake()
            assert self._task is not None
            await self._task

    async def cancel(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
            self._task = None

    async def save(self) -> list[WantedImage]:
        """Commit the results so far, and return the next images."""
        writes, self._unsaved = self._unsaved, []
        failed, self._failed = self._failed, []

        def work(db: Connection) -> list[WantedImage]:
            fail_images(db, failed)
            for write in writes:
                write(db)
            return due_images(db, self._context.shop.id, _AT_A_TIME)

        return await self._context.resources.batch_writer.run(work)

    async def _run(self) -> None:
        while batch := await self.save():
            for wanted in batch:
                if not self._may_continue():
                    return
                if not await self._fetch(wanted):
                    break

    async def _fetch(self, wanted: WantedImage) -> bool:
        """Fetch one picture. Return False if the rest of the batch has been postponed."""
        context, origin = self._context, origin_of(wanted.url)
        try:
            webp, size = await fetch_thumbnail(context, wanted.url, wanted.tracking_url, wanted.offer_url)
        except _LASTING as error:
            self._failed.append(ImageFailure(wanted.attempts + 1, str(error), None, wanted.id))
            return True
        except FetchError as error:
            is_last = wanted.attempts + 1 >= _ATTEMPTS
            retry_at = None if is_last else utc_now() + _FIRST_RETRY * 4**wanted.attempts
            self._failed.append(ImageFailure(wanted.attempts + 1, str(error), retry_at, wanted.id))
            self._failures[origin] += 1
            if self._failures[origin] < _FAILURES_IN_A_ROW:
                return True
            context.summary.report(f"Images from {origin} are put off for some hours: {error}.")
            self._unsaved.append(partial(_postpone_host, shop_id=context.shop.id, origin=origin))
            return False
        del self._failures[origin]
        self._unsaved.append(partial(save_thumbnail, image_id=wanted.id, webp=webp, original_size=size))
        context.summary.images += 1
        context.resources.batch_writer.work_done[Stage.IMAGES] += 1
        return True


def _postpone_host(db: Connection, shop_id: int, origin: str) -> None:
    until = utc_now() + 6 * _FIRST_RETRY
    on_host = image.c.url.startswith(f"{origin}/", autoescape=True)
    db.execute(
        update(image).where(image.c.shop_id == shop_id, image.c.due_at < until, on_host).values(due_at=until)
    )
