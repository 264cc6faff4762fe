"""Forgetting offers that have been deleted."""

from functools import partial

from sqlalchemy import Connection, delete, exists, select

from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.matching import matched_offer
from catalog.db.tables.offers import offer
from catalog.matching.products import take_turn
from catalog.matching.profile import Profile
from catalog.matching.stored import StoredCatalogue, save_terms
from catalog.matching.terms import terms_of
from catalog.settings import Settings

_AT_ONCE = 50_000


def tidy(database: Database, settings: Settings) -> None:
    """Count deleted offers out of the terms, so that new ones can take their place in the lists."""
    deleted = select(matched_offer.c.id).where(~exists().where(offer.c.id == matched_offer.c.id))
    while True:
        with database.read() as db:
            offer_ids = db.scalars(deleted.limit(_AT_ONCE)).all()
        for chunk in chunks(offer_ids):
            database.retrying(partial(_forget, offer_ids=chunk))
        if len(offer_ids) < _AT_ONCE:
            return


def _forget(db: Connection, offer_ids: list[int]) -> None:
    take_turn(db)
    these = matched_offer.c.id.in_(offer_ids)
    terms = {
        row.id: terms_of(Profile.load(row.profile)) for row in db.execute(select(matched_offer).where(these))
    }
    changed = {term for each in terms.values() for term in each}
    catalogue = StoredCatalogue(db)
    catalogue.load_terms(changed)
    for offer_id, each in terms.items():
        catalogue.index.remove(offer_id, each)
    save_terms(db, catalogue.index, changed)
    db.execute(delete(matched_offer).where(these))
