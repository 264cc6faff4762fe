"""The matching stage: assigns a product to each offer marked `needs_match`.

A batch is planned in a read transaction and then saved in a write transaction.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, true, update

from catalog.attributes.synonyms import load_synonyms
from catalog.matching.clustering import SUGGEST_THRESHOLD, sample_members, to_probability
from catalog.matching.maintenance import rebuild_outdated_profiles
from catalog.matching.matcher import Matcher, MatchResult
from catalog.matching.merging import add_products, begin_regrouping, merge_into_survivors, read_match_revision
from catalog.matching.profile import MatchProfile, OfferIdentity, build_profile
from catalog.matching.repository import (
    IDENTITY_COLUMNS,
    OFFER_COLUMNS,
    MatchRepository,
    offer_from_row,
    save_terms,
)
from catalog.matching.scoring import MatchBasis, Scorer
from catalog.matching.stored_models import load_models, refresh_shop_words
from catalog.matching.suggestions import (
    SuggestionRow,
    drop_obsolete_suggestions,
    drop_suggestions_of,
    queue_suggestions,
)
from catalog.matching.term_index import MatchOffer, TermIndex, index_terms
from common.gtin import is_global_gtin
from common.settings import Settings
from storage.database import Database
from storage.publish_queue import mark_products
from storage.statements import chunks, update_by_id, upsert
from storage.tables.matching import matched_offer
from storage.tables.offers import offer, product

_KEPT_WORDS = 0.3


@dataclass(frozen=True, slots=True)
class _BatchPlan:
    """What matching one batch changes."""

    identities: dict[int, OfferIdentity]
    """The batch's offers by id, as they were read."""
    products_before: dict[int, int | None]
    """Their products at that time."""
    result: MatchResult
    groups: list[list[MatchOffer]]
    """The groups that are new or have changed."""
    left: dict[int, int]
    """Offers that leave their product, and that product."""
    changed_offers: list[int]
    """Those whose profile changed."""
    changed_products: set[int]
    """The products that they were in."""
    index: TermIndex
    changed_terms: set[str]


def match_batch(database: Database, settings: Settings, limit: int = 2000) -> int:
    """Match up to `limit` waiting offers, and return how many were handled.

    The plan is made again inside the write transaction only if offers were regrouped meanwhile. After an
    upgrade, the first calls rebuild the stored profiles instead.
    """
    if rebuilt := rebuild_outdated_profiles(database):
        return rebuilt
    refresh_shop_words(database, limit)
    with database.read() as db:
        revision = read_match_revision(db)
        first_plan = plan_batch(db, limit)
    if first_plan is None:
        return 0

    def write(db: Connection) -> int:
        is_current = begin_regrouping(db) == revision and _products_remain(db, first_plan)
        plan = first_plan if is_current else plan_batch(db, limit)
        if plan is None:
            return 0
        _save(db, plan)
        return len(plan.identities)

    return database.retrying(write)


def plan_batch(db: Connection, limit: int) -> _BatchPlan | None:
    """Match a batch without writing anything. Returns None when no offer waits."""
    waiting = select(*OFFER_COLUMNS, *IDENTITY_COLUMNS).where(offer.c.needs_match == true())
    rows = db.execute(waiting.order_by(offer.c.id).limit(limit)).all()
    if not rows:
        return None
    identities = {row[0]: OfferIdentity(*row[len(OFFER_COLUMNS) :]) for row in rows}
    synonyms = load_synonyms(db)
    new = [offer_from_row(row, build_profile(identities[row[0]], synonyms)) for row in rows]
    products_before = {entry.id: entry.product_id for entry in new}
    earlier = _load_matched_rows(db, [entry.id for entry in new if entry.product_id])
    before = {row.id: MatchProfile.load(row.profile) for row in earlier}
    terms = {entry.id: index_terms(entry.profile) for entry in new}
    old_terms = {offer_id: index_terms(profile) for offer_id, profile in before.items()}

    repository = MatchRepository(db)
    repository.remember(new)
    changed_terms = repository.replace_terms(old_terms, {entry: terms[entry.id] for entry in new})

    changed = [entry for entry in new if entry.id in before and entry.profile != before[entry.id]]
    changed_products = {entry.product_id for entry in changed if entry.product_id}
    pinned = {row.id for row in earlier if row.is_pinned}
    for entry in new:
        entry.is_pinned = entry.id in pinned
    scorer = Scorer(repository.index, *load_models(db))
    left = _detach_changed_offers(changed, before, repository, scorer)
    result = Matcher(scorer, repository).run(new, terms)
    left |= result.displaced
    groups = [
        members
        for members in result.groups
        if any(
            entry.id in identities or entry.id in left or entry.product_id != members[0].product_id
            for entry in members
        )
    ]
    return _BatchPlan(
        identities,
        products_before,
        result,
        groups,
        left,
        [entry.id for entry in changed],
        changed_products,
        repository.index,
        changed_terms,
    )


def _still_belongs(
    entry: MatchOffer, before: MatchProfile, others: Sequence[MatchOffer], scorer: Scorer
) -> bool:
    """Whether a changed offer stays with `others`, the rest of its product.

    Staying takes a lower score than joining did.
    """
    if not others or entry.profile == before:
        return True
    if entry.is_pinned:
        return not _is_replaced(before, entry.profile)
    if before.gtin and not is_global_gtin(before.gtin):
        return False  # Release 1.0 matched by such barcodes, so the offer is matched afresh.
    pair_scores = scorer.score([(entry, other) for other in sample_members(list(others))])
    basis = max(scored.basis for scored in pair_scores)
    if any(scored.conflict and scored.basis == basis for scored in pair_scores):
        return False
    return any(to_probability(scored.score) >= SUGGEST_THRESHOLD for scored in pair_scores) or _only_adds(
        before, entry.profile
    )


def _is_replaced(before: MatchProfile, now: MatchProfile) -> bool:
    """Whether the shop has reused the offer's id or URL for a different product."""
    if before.gtin and before.gtin == now.gtin:
        return False
    return len(before.word_set & now.word_set) < _KEPT_WORDS * min(len(before.words), len(now.words))


def _only_adds(before: MatchProfile, now: MatchProfile) -> bool:
    return before.word_set <= now.word_set and before.gtin in ("", now.gtin)


def _load_matched_rows(db: Connection, offer_ids: list[int]) -> list[Row[Any]]:
    return [
        row
        for chunk in chunks(offer_ids)
        for row in db.execute(select(matched_offer).where(matched_offer.c.id.in_(chunk)))
    ]


def _detach_changed_offers(
    changed: list[MatchOffer], before: dict[int, MatchProfile], repository: MatchRepository, scorer: Scorer
) -> dict[int, int]:
    """Take offers that no longer fit out of their products. Returns their former product ids."""
    members: dict[int | None, list[MatchOffer]] = defaultdict(list)
    for member in repository.members({entry.product_id for entry in changed if entry.product_id}):
        members[member.product_id].append(member)
    left = {}
    # Newest first, so that when two offers separate, the older keeps the product.
    for entry in reversed(changed):
        others = [member for member in members[entry.product_id] if member is not entry and member.product_id]
        if entry.product_id and not _still_belongs(entry, before[entry.id], others, scorer):
            left[entry.id], entry.product_id = entry.product_id, None
    return left


def _products_remain(db: Connection, plan: _BatchPlan) -> bool:
    """Whether the plan's products still exist. Removing a shop deletes some without a new revision."""
    product_ids = {
        entry.product_id for members in plan.result.groups for entry in members if entry.product_id
    }
    found = select(product.c.id).with_for_update()
    return all(
        len(db.execute(found.where(product.c.id.in_(chunk))).all()) == len(chunk)
        for chunk in chunks(sorted(product_ids))
    )


def _save(db: Connection, plan: _BatchPlan) -> None:
    outdated = _changed_meanwhile(db, plan)
    drop_suggestions_of(db, plan.changed_products | set(plan.result.displaced.values()))
    product_of = _save_products(db, plan)
    update_by_id(
        db,
        offer,
        [
            {"id": offer_id, "product_id": product_of[offer_id], "needs_match": offer_id in outdated}
            for offer_id in plan.identities
        ],
    )
    displaced = [{"id": offer_id, "product_id": product_of[offer_id]} for offer_id in plan.result.displaced]
    update_by_id(db, offer, displaced)
    _save_profiles(db, plan)
    save_terms(db, plan.index, plan.changed_terms)
    queue_suggestions(
        db,
        [
            SuggestionRow(
                product_of[link.first.id],
                product_of[link.second.id],
                round(100 * min(link.probability, to_probability(link.scored.score))),
                link.scored.reason,
                link.scored.basis == MatchBasis.GTIN,
            )
            for link in plan.result.suggestions
        ],
    )
    drop_obsolete_suggestions(db, {product_of[members[0].id] for members in plan.groups if len(members) > 1})
    # An offer that keeps its product and its profile changes nothing by being matched again.
    moved = [key for key, before in plan.products_before.items() if product_of[key] != before]
    changed = [*moved, *plan.left, *plan.changed_offers]
    mark_products(db, [*plan.left.values(), *(product_of[key] for key in changed)])


def _changed_meanwhile(db: Connection, plan: _BatchPlan) -> set[int]:
    """Return the offers that were rewritten since they were read, and must be matched again."""
    identities = select(offer.c.id, *IDENTITY_COLUMNS).with_for_update()
    return {
        row[0]
        for chunk in chunks(plan.identities)
        for row in db.execute(identities.where(offer.c.id.in_(chunk))).all()
        if row[1:] != plan.identities[row[0]]
    }


def _save_products(db: Connection, plan: _BatchPlan) -> dict[int, int]:
    """Create and merge products, keeping the oldest id. Returns the product of every offer in the run."""
    product_of = {
        entry.id: entry.product_id for members in plan.result.groups for entry in members if entry.product_id
    }
    survivors: dict[int, int] = {}
    fresh = []
    for members in plan.groups:
        if product_ids := sorted({entry.product_id for entry in members if entry.product_id}):
            survivors |= dict.fromkeys(product_ids[1:], product_ids[0])
            product_of |= {entry.id: product_ids[0] for entry in members}
        else:
            fresh.append(members)
    new_ids = add_products(db, len(fresh))
    for members, product_id in zip(fresh, new_ids, strict=True):
        product_of |= {entry.id: product_id for entry in members}
    merge_into_survivors(db, survivors)
    return product_of


def _save_profiles(db: Connection, plan: _BatchPlan) -> None:
    """Store the profiles, and the reason for the match where an offer has none yet."""
    rows = [
        {"id": entry.id, "profile": entry.profile.dump()}
        for members in plan.groups
        for entry in members
        if entry.id in plan.identities
    ]
    upsert(db, matched_offer, rows, replace=["profile"])
    update_by_id(
        db, matched_offer, [{"id": offer_id, "reason": None, "is_pinned": False} for offer_id in plan.left]
    )
    reasons = {
        entry.id: link.scored for link in reversed(plan.result.merges) for entry in (link.first, link.second)
    }
    if reasons:
        unexplained = update(matched_offer).where(
            matched_offer.c.id == bindparam("offer_id"), matched_offer.c.reason.is_(None)
        )
        db.execute(unexplained, [{"offer_id": key, "reason": each.reason} for key, each in reasons.items()])
