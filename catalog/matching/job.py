"""The job that gives waiting offers their products."""

from sqlalchemy import insert, select

from catalog.clock import utc_now
from catalog.db.database import Database
from catalog.db.statements import update_by_id
from catalog.db.tables.offers import offer, product
from catalog.settings import Settings
from catalog.stale_products import mark_products


def match_batch(database: Database, settings: Settings, limit: int = 2000) -> int:
    """Match some waiting offers, and say how many."""
    with database.write() as db:
        rows = db.execute(select(offer).where(offer.c.needs_match).order_by(offer.c.id).limit(limit)).all()
        known = select(offer.c.gtin, offer.c.product_id).where(
            offer.c.gtin.in_({row.gtin for row in rows if row.gtin}), offer.c.product_id.is_not(None)
        )
        by_gtin = {row.gtin: row.product_id for row in db.execute(known)}
        changes = []
        for row in rows:
            product_id = row.product_id or by_gtin.get(row.gtin)
            if not product_id:
                product_id = db.execute(insert(product).values(created_at=utc_now())).lastrowid
            if row.gtin:
                by_gtin[row.gtin] = product_id
            changes.append({"id": row.id, "product_id": product_id, "needs_match": False})
        update_by_id(db, offer, changes)
        mark_products(db, [change["product_id"] for change in changes])
    return len(rows)
