"""The job that gives waiting offers their products."""

from sqlalchemy import Connection, bindparam, select, update

from catalog.db.database import Database
from catalog.db.statements import chunks, update_by_id, upsert
from catalog.db.tables.matching import matched_offer
from catalog.db.tables.offers import offer, product
from catalog.matching.grouping import chance_of
from catalog.matching.plan import FACT_COLUMNS, Plan, plan_batch
from catalog.matching.products import add_products, current_turn, merge_away, take_turn
from catalog.matching.stored import save_terms
from catalog.matching.suggestion_queue import Queued, drop_overtaken, drop_suggestions_of, queue_suggestions
from catalog.matching.verdict import Basis
from catalog.settings import Settings
from catalog.stale_products import mark_products


def match_batch(database: Database, settings: Settings, limit: int = 2000) -> int:
    """Match up to `limit` waiting offers, and say how many.

    The slow part runs outside the write transaction. It is done again inside only if the operator or
    another worker regrouped offers meanwhile.
    """
    with database.read() as db:
        turn = current_turn(db)
        first_plan = plan_batch(db, limit)
    if first_plan is None:
        return 0

    def write(db: Connection) -> int:
        is_current = take_turn(db) == turn and _products_remain(db, first_plan)
        plan = first_plan if is_current else plan_batch(db, limit)
        if plan is None:
            return 0
        _save(db, plan)
        return len(plan.facts)

    return database.retrying(write)


def _products_remain(db: Connection, plan: Plan) -> bool:
    """Removing a shop deletes products without taking a turn."""
    product_ids = {
        entry.product_id for members in plan.outcome.groups for entry in members if entry.product_id
    }
    found = select(product.c.id).with_for_update()
    return all(
        len(db.execute(found.where(product.c.id.in_(chunk))).all()) == len(chunk)
        for chunk in chunks(sorted(product_ids))
    )


def _save(db: Connection, plan: Plan) -> None:
    outdated = _changed_meanwhile(db, plan)
    drop_suggestions_of(db, plan.changed_products)
    product_of = _save_products(db, plan)
    update_by_id(
        db,
        offer,
        [
            {"id": offer_id, "product_id": product_of[offer_id], "needs_match": offer_id in outdated}
            for offer_id in plan.facts
        ],
    )
    _save_profiles(db, plan)
    save_terms(db, plan.index, plan.changed_terms)
    queue_suggestions(
        db,
        [
            Queued(
                product_of[link.first.id],
                product_of[link.second.id],
                round(100 * min(link.chance, chance_of(link.verdict.score))),
                link.verdict.reason,
                link.verdict.basis == Basis.GTIN,
            )
            for link in plan.outcome.suggestions
        ],
    )
    drop_overtaken(db, {product_of[members[0].id] for members, _ in plan.groups if len(members) > 1})
    mark_products(db, [*plan.left.values(), *(product_of[offer_id] for offer_id in plan.facts)])


def _changed_meanwhile(db: Connection, plan: Plan) -> set[int]:
    """The offers that a crawl has rewritten since they were read. They must wait again."""
    facts = select(offer.c.id, *FACT_COLUMNS).with_for_update()
    return {
        row[0]
        for chunk in chunks(plan.facts)
        for row in db.execute(facts.where(offer.c.id.in_(chunk))).all()
        if row[1:] != plan.facts[row[0]]
    }


def _save_products(db: Connection, plan: Plan) -> dict[int, int]:
    """Returns the product of every offer that took part. Of products that merge, the oldest lives on."""
    product_of = {
        entry.id: entry.product_id for members in plan.outcome.groups for entry in members if entry.product_id
    }
    survivors: dict[int, int] = {}
    families, fresh = [], []
    for members, family in plan.groups:
        if product_ids := sorted({entry.product_id for entry in members if entry.product_id}):
            survivors |= dict.fromkeys(product_ids[1:], product_ids[0])
            families.append({"id": product_ids[0], "family": family})
            product_of |= {entry.id: product_ids[0] for entry in members}
        else:
            fresh.append((members, family))
    new_ids = add_products(db, [family for _, family in fresh])
    for (members, _), product_id in zip(fresh, new_ids, strict=True):
        product_of |= {entry.id: product_id for entry in members}
    merge_away(db, survivors)
    update_by_id(db, product, families)
    return product_of


def _save_profiles(db: Connection, plan: Plan) -> None:
    """An offer keeps the reason for which it first joined its product."""
    rows = [
        {"id": entry.id, "profile": entry.profile.dump()}
        for members, _ in plan.groups
        for entry in members
        if entry.id in plan.facts
    ]
    upsert(db, matched_offer, rows, replace=["profile"])
    update_by_id(
        db, matched_offer, [{"id": offer_id, "reason": None, "is_pinned": False} for offer_id in plan.left]
    )
    reasons = {
        entry.id: link.verdict
        for link in reversed(plan.outcome.merges)
        for entry in (link.first, link.second)
    }
    if reasons:
        unexplained = update(matched_offer).where(
            matched_offer.c.id == bindparam("offer_id"), matched_offer.c.reason.is_(None)
        )
        db.execute(unexplained, [{"offer_id": key, "reason": each.reason} for key, each in reasons.items()])
