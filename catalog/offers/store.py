"""Where readings enter the ledger."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from catalog.db.statements import chunks, lock
from catalog.db.tables.pages import page
from catalog.offers.known import KnownOffers
from catalog.offers.ledger import Ledger
from catalog.offers.reading import Outcome, Reading, Source
from catalog.offers.sighting import sightings_of
from catalog.pricing.rates import lazy_rates
from catalog.settings import Settings
from catalog.shops import Shop


def save_readings(
    db: Connection, shop: Shop, readings: Sequence[Reading], settings: Settings
) -> list[Outcome]:
    """Store what the readings say, in their order. Saving the same ones again changes nothing."""
    lock(db, f"offers:{shop.id}")
    list_urls = _list_urls(db, readings)
    batch = [
        (reading, sightings_of(shop.id, reading, list_urls.get(reading.page_id))) for reading in readings
    ]
    known = KnownOffers(db, shop.id)
    known.load(batch)
    ledger = Ledger(db, shop.id, known, lazy_rates(db, settings))
    outcomes = [ledger.apply(reading, sightings) for reading, sightings in batch]
    ledger.write()
    return outcomes


def _list_urls(db: Connection, readings: Sequence[Reading]) -> dict[int | None, str]:
    """An item with no link of its own leads to the list, but is not known by the list's address."""
    page_ids = [
        reading.page_id for reading in readings if reading.source is Source.LISTING and reading.page_id
    ]
    return {
        row.id: row.url
        for chunk in chunks(page_ids)
        for row in db.execute(select(page.c.id, page.c.url).where(page.c.id.in_(chunk)))
    }
