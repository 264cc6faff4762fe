"""Offers are confirmed while their source is unchanged, and go when it no longer has them."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection, and_, bindparam, case, exists, literal, or_, select, update

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import chunks, lock
from catalog.db.tables.offers import offer
from catalog.db.tables.pages import UNREAD, page
from catalog.offer import PageKind
from catalog.offers.reading import Source
from catalog.offers.record import ACTIVE, GONE, MARKS, Record, load_records, update_records
from catalog.offers.sighting import feed_key
from catalog.pricing.history import append_entries, next_entry
from catalog.stale_products import mark_products

_LISTING = MARKS[Source.LISTING]
_PAGE_IDS = bindparam("page_ids", type_=page.c.id.type, expanding=True)
_URL_IDS = select(page.c.url_id).where(page.c.id.in_(_PAGE_IDS))
# Two queries, since MySQL uses no index for an OR of subqueries.
_CONFIRMABLE = [
    select(offer.c.id, offer.c.product_id, offer.c.is_stale).where(
        url_id.in_(_URL_IDS), page_id.in_(_PAGE_IDS), offer.c.status == ACTIVE, offer.c.held_price.is_(None)
    )
    for url_id, page_id in (
        (offer.c.url_id, offer.c.own_page_id),
        (offer.c.list_url_id, offer.c.list_page_id),
    )
]
# A list or feed changed the price and then fell silent, while the offer's own page still stands.
# Reading that page again lets it have the last word.
_LAST_WORD_LASTS = timedelta(days=2)
_OVERRULED = (
    select(page.c.id)
    .join(offer, offer.c.url_id == page.c.url_id)
    .where(page.c.id.in_(_PAGE_IDS), offer.c.own_page_id.is_(None), offer.c.status == ACTIVE)
    .where(offer.c.held_price.is_(None), offer.c.read_at < bindparam("before"))
)


def confirm_offers(db: Connection, page_ids: Collection[int], at: datetime) -> None:
    """These page versions still stand, and so do the prices that were accepted from them."""
    rows = [
        row
        for chunk in chunks(page_ids)
        for query in _CONFIRMABLE
        for row in db.execute(query, {"page_ids": chunk})
    ]
    read_at = case((offer.c.read_at > at, offer.c.read_at), else_=literal(at, offer.c.read_at.type))
    for ids in chunks(sorted({row.id for row in rows})):
        older = and_(offer.c.id.in_(ids), offer.c.checked_at < at)
        db.execute(update(offer).where(older).values(checked_at=at, read_at=read_at))
    mark_products(db, (row.product_id for row in rows if row.is_stale))
    for chunk in chunks(page_ids):
        if overruled := db.scalars(_OVERRULED, {"page_ids": chunk, "before": at - _LAST_WORD_LASTS}).all():
            db.execute(update(page).where(page.c.id.in_(overruled)).values(read_with=UNREAD))


def does_feed_stand(db: Connection, shop_id: int, loaded_at: datetime, seen_at: datetime) -> bool:
    """Whether loading the same feed again would change nothing but the offers' age.

    It would if a page or another file has spoken since `seen_at`, or a held price awaits a second reading.
    """
    is_open = or_(offer.c.read_at > seen_at, offer.c.status != ACTIVE, offer.c.held_price.is_not(None))
    listed = (offer.c.shop_id == shop_id, offer.c.feed_at >= loaded_at)
    return not db.scalar(select(exists().where(*listed, is_open)))


def confirm_feed(database: Database, shop_id: int, loaded_at: datetime, at: datetime) -> None:
    """The feed whose load began at `loaded_at` still stands, and so do the prices accepted from it."""
    stands = (
        offer.c.status == ACTIVE,
        offer.c.held_price.is_(None),
        offer.c.feed_at >= loaded_at,
        offer.c.checked_at >= offer.c.feed_at,
        offer.c.read_at < at,
    )
    with database.read() as db:
        ids = db.scalars(select(offer.c.id).where(offer.c.shop_id == shop_id, *stands)).all()

    def work(db: Connection, chunk: list[int]) -> None:
        lock(db, f"offers:{shop_id}")
        these = (offer.c.id.in_(chunk), *stands)
        mark_products(db, db.scalars(select(offer.c.product_id).where(*these, offer.c.is_stale)).all())
        db.execute(update(offer).where(*these).values(checked_at=at, read_at=at))

    for chunk in chunks(ids):
        database.retrying(partial(work, chunk=chunk))


def retire_pages(db: Connection, shop_id: int, url_ids: Collection[int]) -> int:
    """These pages are gone. Returns how many offers went with them."""
    if not url_ids:
        return 0
    lock(db, f"offers:{shop_id}")
    now = utc_now()
    gone = unlisted = 0
    for chunk in chunks(url_ids):
        found = load_records(db, offer.c.url_id.in_(chunk))
        gone += _retire(db, found, now)
        for record in found:
            record.url_id, record.sources = None, record.sources.replace(MARKS[Source.PAGE], "")
        update_records(db, found)
        # The last page of a list goes whenever its items move up, so they are looked for on the others.
        listed = offer.c.list_url_id.in_(chunk)
        unlisted += db.execute(update(offer).where(listed).values(list_page_id=None, missed_at=now)).rowcount
    return gone + (_retire_unlisted(db, shop_id, url_ids) if unlisted else 0)


def retire_unlisted(database: Database, shop_id: int) -> int:
    """Retire offers known from lists alone that no list shows any more. Call it once a crawl is parsed."""

    def work(db: Connection) -> int:
        lock(db, f"offers:{shop_id}")
        return _retire_unlisted(db, shop_id, ())

    return database.retrying(work)


def retire_missing(
    database: Database, shop_id: int, source: Source, since: datetime, spare_ids: Collection[str] = ()
) -> int:
    """After a complete feed or platform list that began at `since`, retire its offers that it left out.

    `spare_ids` are the ids of rows that were there but could not be read.
    """
    listed_at = offer.c.feed_at if source is Source.FEED else offer.c.platform_at
    missing = and_(offer.c.status == ACTIVE, listed_at < since)
    spared = set(spare_ids)
    spared_keys = {feed_key(variant_id) for variant_id in spared}
    with database.read() as db:
        ids = db.scalars(select(offer.c.id).where(offer.c.shop_id == shop_id, missing)).all()

    def work(db: Connection, chunk: list[int]) -> int:
        lock(db, f"offers:{shop_id}")
        records = [
            record
            for record in load_records(db, offer.c.id.in_(chunk), listed_at < since)
            if record.variant_id not in spared and record.offer_key not in spared_keys
        ]
        # Where the shop's pages have shown the offer since, they are the fresher word.
        lapsed = [record for record in records if not record.read_at or record.read_at < since]
        for record in lapsed:
            record.read_at = since
        return _retire(db, lapsed, since)

    return sum(database.retrying(partial(work, chunk=chunk)) for chunk in chunks(ids))


def _retire_unlisted(db: Connection, shop_id: int, gone_url_ids: Collection[int]) -> int:
    missed = load_records(
        db,
        offer.c.shop_id == shop_id,
        offer.c.status == ACTIVE,
        offer.c.missed_at.is_not(None),
        offer.c.sources == _LISTING,
    )
    if not missed:
        return 0
    is_list = and_(page.c.kind == PageKind.LISTING.value, page.c.offer_count > 0)
    query = select(page.c.url_id, page.c.confirmed_at, page.c.read_with).where(
        page.c.shop_id == shop_id, page.c.is_current, or_(is_list, page.c.read_with == UNREAD)
    )
    lists = [row for row in db.execute(query) if row.url_id not in gone_url_ids]
    if any(row.read_with == UNREAD for row in lists):
        return 0
    now = utc_now()
    oldest_look = min((row.confirmed_at for row in lists), default=None)
    return _retire(db, [record for record in missed if _was_looked_for(record, oldest_look)], now)


def _was_looked_for(record: Record, oldest_look: datetime | None) -> bool:
    """Whether every list was fetched in the visit that missed the offer, not in the one that last saw it."""
    if oldest_look is None or record.missed_at is None or record.read_at is None:
        return True
    return oldest_look >= record.read_at + (record.missed_at - record.read_at) / 2


def _retire(db: Connection, records: Sequence[Record], at: datetime) -> int:
    active = [record for record in records if record.status == ACTIVE]
    for record in active:
        record.status = GONE
        record.own_page_id = record.list_page_id = record.held_price = record.hold = None
    append_entries(db, [(record.id, next_entry(record, at, None)) for record in active if record.price])
    update_records(db, active)
    mark_products(db, (record.product_id for record in active))
    return len(active)
