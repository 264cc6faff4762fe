"""The operator's decisions on matches. Later crawls do not undo them."""

from itertools import product as all_pairs

from sqlalchemy import Connection, delete, select, update

from catalog.db.statements import chunks, upsert
from catalog.db.tables.matching import kept_apart, matched_offer
from catalog.db.tables.offers import offer, product
from catalog.errors import InputError, NotFoundError
from catalog.matching.products import add_products, merge_away, take_turn
from catalog.matching.profile import Profile
from catalog.matching.suggestion_queue import drop_overtaken, drop_suggestions_of
from catalog.stale_products import mark_products

MERGED_BY_OPERATOR = "Merged by the operator"
# One stored pair keeps two products apart; more outlast the offers that go.
_WITNESSES = 30


def merge_products(db: Connection, product_id: int, other_id: int) -> int:
    """Returns the id that lives on: the older. The other redirects to it."""
    take_turn(db)
    survivor, merged = sorted((_live_id(db, product_id), _live_id(db, other_id)))
    if survivor == merged:
        return survivor
    staying, moving = _offer_ids(db, survivor), _offer_ids(db, merged)
    for chunk in chunks(staying + moving):
        db.execute(update(matched_offer).where(matched_offer.c.id.in_(chunk)).values(is_pinned=True))
    explained = matched_offer.c.id.in_(moving) | (
        matched_offer.c.id.in_(staying) & matched_offer.c.reason.is_(None)
    )
    db.execute(update(matched_offer).where(explained).values(reason=MERGED_BY_OPERATOR))
    for these, those in ((staying, moving), (moving, staying)):
        db.execute(
            delete(kept_apart).where(kept_apart.c.offer_id.in_(these), kept_apart.c.other_id.in_(those))
        )
    merge_away(db, {merged: survivor})
    drop_overtaken(db, [survivor])
    return survivor


def keep_apart(db: Connection, product_id: int, other_id: int) -> None:
    """The two are never merged or suggested again."""
    take_turn(db)
    one, other = _live_id(db, product_id), _live_id(db, other_id)
    if one == other:
        raise InputError("These are one product by now. Split the offers that do not belong in it.")
    _record_apart(db, _offer_ids(db, one), _offer_ids(db, other))
    drop_overtaken(db, [one])


def split_offer(db: Connection, offer_id: int) -> int:
    """Give an offer a product of its own, kept apart from the one it leaves. Returns the new id."""
    take_turn(db)
    product_id = db.scalar(select(offer.c.product_id).where(offer.c.id == offer_id))
    if product_id is None:
        raise NotFoundError(f"There is no offer {offer_id} in any product.")
    others = [other_id for other_id in _offer_ids(db, product_id) if other_id != offer_id]
    if not others:
        raise InputError("This offer is the only one of its product, so there is nothing to split it from.")
    profile = db.scalar(select(matched_offer.c.profile).where(matched_offer.c.id == offer_id))
    [new_id] = add_products(db, [(Profile.load(profile).family or None) if profile else None])
    db.execute(update(offer).where(offer.c.id == offer_id).values(product_id=new_id))
    alone = [offer_id, *others] if len(others) == 1 else [offer_id]
    db.execute(
        update(matched_offer).where(matched_offer.c.id.in_(alone)).values(reason=None, is_pinned=False)
    )
    _record_apart(db, [offer_id], others)
    # They may have rested on the offer that left.
    drop_suggestions_of(db, [product_id])
    mark_products(db, [product_id, new_id])
    return new_id


def _live_id(db: Connection, product_id: int) -> int:
    """The page on which the operator decided may be older than a merge."""
    row = db.execute(select(product.c.merged_into).where(product.c.id == product_id)).first()
    if row is None:
        raise NotFoundError(f"There is no product {product_id}.")
    return int(row.merged_into or product_id)


def _offer_ids(db: Connection, product_id: int) -> list[int]:
    """Those on sale first."""
    query = select(offer.c.id).where(offer.c.product_id == product_id).order_by(offer.c.status, offer.c.id)
    return list(db.scalars(query))


def _record_apart(db: Connection, these: list[int], those: list[int]) -> None:
    pairs = list(all_pairs(these[:_WITNESSES], those[:_WITNESSES]))
    rows = [{"offer_id": one, "other_id": other} for pair in pairs for one, other in (pair, pair[::-1])]
    upsert(db, kept_apart, rows)
