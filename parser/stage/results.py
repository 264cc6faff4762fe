"""Saves parse results: the offers, each page's outcome, and the verdicts that the crawler reads."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from catalog.ingest.batch import OfferBatch
from catalog.ingest.store import ingest_offers
from catalog.offers.model import OfferSource, PageKind
from common.settings import Settings
from parser.models import ParseResult
from parser.rules.withholding import withhold_guesses
from parser.stage.retention import prune_old_versions, prune_rejected_pages
from parser.templates.stored import templates_version
from storage.pages import StoredPage
from storage.shops import Shop, edit_shop
from storage.site_settings import with_stored_choices
from storage.statements import insert_rows, lock, update_by_id
from storage.tables.shops import UNREAD, page, verdict

_STILL_WAITING = (
    select(page.c.id, page.c.is_current, page.c.confirmed_at)
    .where(page.c.id.in_(bindparam("ids", expanding=True)), page.c.read_with < bindparam("version"))
    .with_for_update()
)
_VERDICT_COLUMNS = ("shop_id", "url_id", "kind", "offers", "new_offers", "changed_offers", "is_reread")


def save_results(
    db: Connection, shop: Shop, results: Sequence[tuple[StoredPage, ParseResult]], settings: Settings
) -> int:
    """Save the results of the pages that are still waiting, and return their number.

    `shop` is as it was when its rules were loaded: if they have changed since, the pages go on waiting.
    So do those that were read with other templates than the shop now has, or for another country.
    """
    lock(db, f"offers:{shop.id}")
    if with_stored_choices(db, settings).country != settings.country:
        return 0
    # While they were read, pages may have gone, been replaced, or been read by another worker.
    ids = [stored.id for stored, _ in results]
    waiting = {row.id: row for row in db.execute(_STILL_WAITING, {"ids": ids, "version": shop.rules_version})}
    version = templates_version(db, shop.id)
    results = [
        (stored, result)
        for stored, result in results
        if stored.id in waiting and (result.templates_version == version or result.error)
    ]
    if not results:
        return 0
    results = withhold_guesses(db, shop, results)
    batches = [
        OfferBatch(
            offers=result.offers,
            source=OfferSource.LISTING if result.kind is PageKind.LISTING else OfferSource.PAGE,
            read_at=stored.fetched_at,
            confirmed_at=waiting[stored.id].confirmed_at,
            url_id=stored.url_id,
            page_id=stored.id,
            # A page that could not be read does not take back what it gave before.
            is_reread=stored.read_with != UNREAD and not result.error,
            is_current=waiting[stored.id].is_current,
        )
        for stored, result in results
    ]
    outcomes = ingest_offers(db, shop, batches, settings)
    update_by_id(db, page, [_page_columns(stored, result, shop) for stored, result in results])
    prune_rejected_pages(
        db, shop.id, [stored.id for stored, result in results if result.kind is PageKind.OTHER]
    )
    prune_old_versions(db, {stored.url_id for stored, _ in results})
    verdicts = [
        (shop.id, stored.url_id, result.kind.value, *outcome, stored.read_with != UNREAD)
        for (stored, result), outcome in zip(results, outcomes, strict=True)
        if waiting[stored.id].is_current
    ]
    insert_rows(db, verdict, _VERDICT_COLUMNS, verdicts)
    platform = next((result.platform for _, result in results if result.platform), None)
    if platform and shop.platform is None:
        edit_shop(db, shop.id, platform=platform)
    return len(results)


def _page_columns(stored: StoredPage, result: ParseResult, shop: Shop) -> dict[str, Any]:
    return {
        "id": stored.id,
        "read_with": shop.rules_version,
        "kind": result.kind.value,
        "offer_count": sum(offer.price is not None for offer in result.offers),
        "needs_javascript": result.needs_javascript,
        "rule_hits": list(result.rule_hits) or None,
        "rule_misses": list(result.rule_misses) or None,
        "fits_template": result.fits_template,
        "error": result.error,
    }
