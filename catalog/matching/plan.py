"""Working out, without writing anything, what a batch of waiting offers changes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select, true

from catalog.db.statements import chunks
from catalog.db.tables.matching import matched_offer
from catalog.db.tables.offers import offer
from catalog.matching.entry import Entry
from catalog.matching.family import family_of
from catalog.matching.matcher import Matcher, Outcome
from catalog.matching.profile import Facts, Profile, profile_of
from catalog.matching.retitled import still_belongs
from catalog.matching.stored import ENTRY_COLUMNS, StoredCatalogue, entry_from
from catalog.matching.terms import TermIndex, terms_of

FACT_COLUMNS = [offer.c[name] for name in Facts._fields]


@dataclass(frozen=True, slots=True)
class Plan:
    facts: dict[int, Facts]
    """Of the batch's offers, as they were read."""
    outcome: Outcome
    groups: list[tuple[list[Entry], str | None]]
    """The groups that are new or have changed, each with its family."""
    left: dict[int, int]
    """Offers that leave their product, and that product."""
    changed_products: set[int]
    """Those with an offer in the batch that says something new."""
    index: TermIndex
    changed_terms: set[str]


def plan_batch(db: Connection, limit: int) -> Plan | None:
    """None when no offer waits."""
    waiting = select(*ENTRY_COLUMNS, *FACT_COLUMNS).where(offer.c.needs_match == true())
    rows = db.execute(waiting.order_by(offer.c.id).limit(limit)).all()
    if not rows:
        return None
    facts = {row[0]: Facts(*row[len(ENTRY_COLUMNS) :]) for row in rows}
    new = [entry_from(row, profile_of(facts[row[0]])) for row in rows]
    earlier = _earlier_rows(db, [entry.id for entry in new if entry.product_id])
    before = {row.id: Profile.load(row.profile) for row in earlier}
    terms = {entry.id: terms_of(entry.profile) for entry in new}
    old_terms = {offer_id: terms_of(profile) for offer_id, profile in before.items()}
    changed_terms = {term for each in (*terms.values(), *old_terms.values()) for term in each}

    catalogue = StoredCatalogue(db)
    catalogue.remember(new)
    catalogue.load_terms(changed_terms)
    for offer_id, each in old_terms.items():
        catalogue.index.remove(offer_id, each)
    for entry in new:
        catalogue.index.add(entry.id, entry.seat, terms[entry.id])

    changed = [entry for entry in new if entry.id in before and entry.profile != before[entry.id]]
    changed_products = {entry.product_id for entry in changed if entry.product_id}
    left = _let_leave(changed, before, {row.id for row in earlier if row.is_pinned}, catalogue)
    outcome = Matcher(catalogue.index, catalogue).run(new, terms)
    groups = [
        members
        for members in outcome.groups
        if any(entry.id in facts or entry.product_id != members[0].product_id for entry in members)
    ]
    families = _families(groups, catalogue)
    return Plan(
        facts,
        outcome,
        list(zip(groups, families, strict=True)),
        left,
        changed_products,
        catalogue.index,
        changed_terms,
    )


def _earlier_rows(db: Connection, offer_ids: list[int]) -> list[Row[Any]]:
    return [
        row
        for chunk in chunks(offer_ids)
        for row in db.execute(select(matched_offer).where(matched_offer.c.id.in_(chunk)))
    ]


def _let_leave(
    changed: list[Entry], before: dict[int, Profile], pinned: set[int], catalogue: StoredCatalogue
) -> dict[int, int]:
    """Takes the offers that have become something else out of their products."""
    members: dict[int | None, list[Entry]] = defaultdict(list)
    for member in catalogue.members({entry.product_id for entry in changed if entry.product_id}):
        members[member.product_id].append(member)
    matcher = Matcher(catalogue.index)
    left = {}
    # Newest first, so that of two that part the older keeps the product.
    for entry in reversed(changed):
        others = [member for member in members[entry.product_id] if member is not entry and member.product_id]
        if entry.product_id and not still_belongs(
            entry, before[entry.id], others, entry.id in pinned, matcher
        ):
            left[entry.id], entry.product_id = entry.product_id, None
    return left


def _families(groups: list[list[Entry]], catalogue: StoredCatalogue) -> list[str | None]:
    terms = [[entry.profile.family for entry in members] for members in groups]
    catalogue.load_terms([term for each in terms if len(each) > 1 for term in each])
    return [family_of(each, catalogue.index.count) for each in terms]
