"""Offers' pictures: which are wanted, and the thumbnails made of them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, bindparam, delete, exists, select, update

from common.clock import utc_now
from common.settings import Settings
from common.text import digest_of
from storage.database import Database
from storage.publish_queue import mark_products_of
from storage.statements import chunks, update_rows, upsert
from storage.tables.offers import offer
from storage.tables.shops import image, thumbnail

_TRACKED_OFFER = select(offer.c.id).where(offer.c.image_id == image.c.id, offer.c.tracking_url > "").limit(1)
_DUE = (
    select(
        *image.c["id", "url", "attempts"],
        *(
            _TRACKED_OFFER.with_only_columns(link).scalar_subquery()
            for link in offer.c["tracking_url", "url"]
        ),
    )
    .where(image.c.shop_id == bindparam("shop"), image.c.due_at <= bindparam("now"))
    .order_by(image.c.due_at)
    .limit(bindparam("most"))
)
_IDS = select(image.c.url_hash, image.c.id).where(
    image.c.shop_id == bindparam("shop"), image.c.url_hash.in_(bindparam("hashes", expanding=True))
)


class WantedImage(NamedTuple):
    id: int
    url: str
    attempts: int
    tracking_url: str | None
    """Of an offer that has this picture, if any such offer has one."""
    offer_url: str | None
    """Of the same offer."""


class ImageFailure(NamedTuple):
    """The columns that a failed attempt sets."""

    attempts: int
    error: str
    due_at: datetime | None
    """None gives the image up."""
    id: int


def thumbnail_path(digest: str | None) -> str | None:
    """Where the site serves a thumbnail. The name follows the content, so it can be cached for ever."""
    return f"/thumbnail/{digest}.webp" if digest else None


def queue_images(db: Connection, shop_id: int, urls: Collection[str]) -> dict[str, int]:
    """Queue those that are new, and return the image id of each URL."""
    now = utc_now()
    ids: dict[str, int] = {}
    for chunk in chunks(dict.fromkeys(urls)):
        by_hash = {digest_of(url): url for url in chunk}
        rows = [
            {"shop_id": shop_id, "url_hash": key, "url": url, "due_at": now} for key, url in by_hash.items()
        ]
        upsert(db, image, rows)
        found = db.execute(_IDS, {"shop": shop_id, "hashes": list(by_hash)})
        ids |= {by_hash[key]: image_id for key, image_id in found}
    return ids


def due_images(db: Connection, shop_id: int, limit: int) -> list[WantedImage]:
    return [WantedImage(*row) for row in db.execute(_DUE, {"shop": shop_id, "now": utc_now(), "most": limit})]


def save_thumbnail(db: Connection, image_id: int, webp: bytes, original_size: tuple[int, int]) -> None:
    digest = digest_of(webp)
    upsert(db, thumbnail, [{"digest": digest, "webp": webp}])
    width, height = original_size
    values = {"thumbnail": digest, "width": width, "height": height, "due_at": None, "error": None}
    db.execute(update(image).where(image.c.id == image_id).values(values))
    mark_products_of(db, offer.c.image_id == image_id)


def fail_images(db: Connection, failures: Sequence[ImageFailure]) -> None:
    update_rows(db, image, ImageFailure._fields[:-1], failures)


def load_thumbnail(db: Connection, digest: str) -> bytes | None:
    webp: bytes | None = db.scalar(select(thumbnail.c.webp).where(thumbnail.c.digest == digest))
    return webp


def prune_unused_images(database: Database, _settings: Settings) -> None:
    """Delete images that no offer shows, then thumbnails that no image names."""
    _delete_in_batches(database, image.c.id, ~exists().where(offer.c.image_id == image.c.id))
    _delete_in_batches(database, thumbnail.c.digest, ~exists().where(image.c.thumbnail == thumbnail.c.digest))


def _delete_in_batches(database: Database, key: Column[Any], is_unused: ColumnElement[bool]) -> None:
    with database.read() as db:
        unused = db.scalars(select(key).where(is_unused)).all()
    for chunk in chunks(unused):
        with database.write() as db:
            db.execute(delete(key.table).where(key.in_(chunk), is_unused))
