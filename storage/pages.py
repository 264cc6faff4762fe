"""Stored pages: the crawler puts them here, and the parser and the rule editor read them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from common.compression import gunzip_body
from common.errors import NotFoundError
from storage.statements import chunks, insert_rows
from storage.tables.shops import UNREAD, page, page_body

_IS_CURRENT_OF = page.c.url_id.in_(bindparam("url_ids", expanding=True)) & page.c.is_current
_SUPERSEDE = update(page).where(_IS_CURRENT_OF).values(is_current=False)
_CURRENT_IDS = select(page.c.url_id, page.c.id).where(_IS_CURRENT_OF)
_CONFIRM = update(page).where(_IS_CURRENT_OF).values(confirmed_at=bindparam("at"))
_NEW_COLUMNS = (
    *("shop_id", "url_id", "url", "headers", "body_hash", "stored_bytes", "fetched_at", "confirmed_at"),
    *("is_current", "read_with", "offer_count", "needs_javascript"),
)
_NEWEST_IDS = (
    select(page.c.id)
    .where(page.c.url_id.in_(bindparam("url_ids", expanding=True)))
    .order_by(page.c.id.desc())
    .limit(bindparam("most"))
)


@dataclass(frozen=True, slots=True, kw_only=True)
class FetchedPage:
    url_id: int
    """The frontier's id."""
    url: str
    """After redirects."""
    headers: Mapping[str, str]
    """With lower-case names."""
    gzipped: bytes
    """One gzip member."""
    body_hash: str
    fetched_at: datetime

    @property
    def content_type(self) -> str | None:
        return self.headers.get("content-type")

    def body(self) -> bytes:
        return gunzip_body(self.gzipped)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredPage(FetchedPage):
    id: int
    shop_id: int
    confirmed_at: datetime
    """When the shop last served this body or answered 304."""
    is_current: bool
    read_with: int
    kind: str | None
    """What the parser last took the page for; None before its first reading."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PageEntry:
    """A stored page without its body."""

    id: int
    url: str
    kind: str | None
    offer_count: int
    fetched_at: datetime
    rule_hits: Sequence[str] | None
    rule_misses: Sequence[str] | None


def _columns(record: type[Any]) -> list[ColumnElement[Any]]:
    return [
        page_body.c.gzipped if name == "gzipped" else page.c[name] for name in record.__dataclass_fields__
    ]


_STORED = (
    select(*_columns(StoredPage))
    .join_from(page, page_body)
    .where(page.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(page.c.id)
)


def store_pages(db: Connection, shop_id: int, pages: Sequence[FetchedPage]) -> list[int]:
    """Make these the current versions of their URLs, waiting for the parser. Returns their ids."""
    ids: list[int] = []
    for chunk in chunks(pages):
        newest = {fetched.url_id: fetched for fetched in chunk}
        db.execute(_SUPERSEDE, {"url_ids": list(newest)})
        rows = [
            (
                *(shop_id, each.url_id, each.url, dict(each.headers), each.body_hash, len(each.gzipped)),
                *(each.fetched_at, each.fetched_at, newest[each.url_id] is each, UNREAD, 0, False),
            )
            for each in chunk
        ]
        insert_rows(db, page, _NEW_COLUMNS, rows)
        # Only the holder of a shop's crawl lease stores its pages, so the newest rows are these.
        added = db.scalars(_NEWEST_IDS, {"url_ids": list(newest), "most": len(chunk)}).all()[::-1]
        bodies = [(id_, fetched.gzipped) for id_, fetched in zip(added, chunk, strict=True)]
        insert_rows(db, page_body, ("page_id", "gzipped"), bodies)
        ids += added
    return ids


def as_stored(fetched: FetchedPage, page_id: int, shop_id: int) -> StoredPage:
    """The page as `store_pages` has just stored it."""
    return StoredPage(
        **{name: getattr(fetched, name) for name in FetchedPage.__dataclass_fields__},
        id=page_id,
        shop_id=shop_id,
        confirmed_at=fetched.fetched_at,
        is_current=True,
        read_with=UNREAD,
        kind=None,
    )


def confirm_pages(db: Connection, url_ids: Collection[int], at: datetime) -> dict[int, int]:
    """Note that these URLs have not changed. Returns the page id of each that has a stored page."""
    found: dict[int, int] = {}
    for chunk in chunks(url_ids):
        found |= {row.url_id: row.id for row in db.execute(_CURRENT_IDS, {"url_ids": chunk})}
        db.execute(_CONFIRM, {"url_ids": chunk, "at": at})
    return found


def delete_pages(db: Connection, url_ids: Collection[int]) -> None:
    """Delete every version of pages that are gone, so that no rereading brings their offers back."""
    for chunk in chunks(url_ids):
        db.execute(delete(page).where(page.c.url_id.in_(chunk)))


def load_pages(db: Connection, page_ids: Collection[int]) -> list[StoredPage]:
    """Oldest first. Ids that no longer exist are left out."""
    return [
        StoredPage(**row)
        for chunk in chunks(sorted(page_ids))
        for row in db.execute(_STORED, {"ids": chunk}).mappings()
    ]


def load_page(db: Connection, page_id: int) -> StoredPage:
    for found in load_pages(db, [page_id]):
        return found
    raise NotFoundError("This page is no longer stored.")


def list_pages(
    db: Connection, shop_id: int, kind: str | None = None, limit: int | None = None
) -> list[PageEntry]:
    """A shop's current pages, newest first."""
    query = select(*_columns(PageEntry)).where(page.c.shop_id == shop_id, page.c.is_current)
    if kind:
        query = query.where(page.c.kind == str(kind))
    return [PageEntry(**row) for row in db.execute(query.order_by(page.c.id.desc()).limit(limit)).mappings()]
