"""The review queues (matches, held prices, reports, failed searches, shop owners), and past decisions."""

import re
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from markupsafe import Markup
from werkzeug import Response

from admin_gui.forms import (
    Pagination,
    number_argument,
    optional_id,
    paginate,
    redirect_with_message,
    required_id,
    with_undo,
)
from admin_gui.monitoring.overview import ReviewCounts, count_review_queues
from admin_gui.review_queues import (
    close_match_reports,
    close_offer_reports,
    find_report_target,
    reopen_report,
)
from admin_gui.shops.actions import start_removal
from catalog.matching.decisions import count_decisions, find_product_id, list_decisions
from catalog.matching.merging import keep_apart, merge_products, split_offer, undo_decision
from catalog.matching.refit import read_match_quality
from catalog.matching.suggestions import list_suggestions
from catalog.offers.counts import count_held_by_shop
from catalog.offers.hiding import hide_offer
from catalog.price_checks.holds import accept_held_prices
from catalog.price_checks.review import decide_shop_holds, list_held_prices, reject_held_price, undo_rejection
from common import limits
from common.text import counted
from search_web.analytics.counts import add_missed_searches, delete_missed_search, list_missed_searches
from search_web.analytics.reports import list_open_reports, resolve_report
from search_web.context import current_database, current_settings
from storage.owner_requests import accept_request, delete_request, list_left_out, list_open_requests
from storage.shops import shop_at

blueprint = Blueprint("review", __name__, url_prefix="/review")

_CARDS = 20
_ROWS = 100
_MOST_TIMES = 10**9


@blueprint.get("")
def first_waiting() -> Response:
    with current_database().read() as db:
        lengths: dict[str, Any] = count_review_queues(db)._asdict()
    return redirect(url_for("." + next((queue for queue in lengths if lengths[queue]), "matches")))


@blueprint.get("/matches")
def matches() -> str:
    queues, page = _queue_page("matches", 1)
    with current_database().read() as db:
        found = list_suggestions(db, page.size, page.offset)
        quality = read_match_quality(db)
    return render_template(
        "admin/review/matches.html",
        queues=queues,
        page=page,
        found=found,
        quality=quality,
        differing_words=differing_words,
    )


@blueprint.post("/matches/merge")
def merge() -> Response:
    one, other = required_id("left"), required_id("right")
    product_id = current_database().retrying(lambda db: merge_products(db, one, other))
    return _back_to("matches", _with_link("Merged.", product_id))


@blueprint.post("/matches/keep-apart")
def keep_products_apart() -> Response:
    one, other = required_id("left"), required_id("right")
    current_database().retrying(lambda db: keep_apart(db, one, other))
    return _back_to("matches", "Kept apart. They will not be suggested again.")


@blueprint.post("/matches/split")
def split() -> Response:
    offer_id = required_id("offer")
    product_id = current_database().retrying(lambda db: split_offer(db, offer_id))
    current_database().retrying(lambda db: close_match_reports(db, offer_id))
    return _back_to("matches", _with_link("The offer is now a product of its own.", product_id))


@blueprint.get("/decisions")
def decisions() -> str:
    with current_database().read() as db:
        queues = count_review_queues(db)
        page = paginate(number_argument("page"), _CARDS, count_decisions(db))
        found = [
            (each, [(side, find_product_id(db, side)) for side in (each.details.left, each.details.right)])
            for each in list_decisions(db, page.size, page.offset)
        ]
    return render_template("admin/review/decisions.html", queues=queues, page=page, found=found)


@blueprint.post("/decisions/<id:decision_id>/undo")
def undo(decision_id: int) -> Response:
    current_database().retrying(lambda db: undo_decision(db, decision_id))
    return _back_to("decisions", "The decision is undone.")


@blueprint.get("/prices")
def prices() -> str:
    queues, page = _queue_page("prices", _CARDS)
    with current_database().read() as db:
        held = list_held_prices(db, current_settings(), limit=page.size, offset=page.offset)
        by_shop = count_held_by_shop(db)
    return render_template("admin/review/prices.html", queues=queues, page=page, held=held, by_shop=by_shop)


@blueprint.post("/prices/<id:offer_id>/<any(accept, reject):verdict>")
def decide_price(offer_id: int, verdict: str) -> Response:
    if verdict == "accept":
        if current_database().retrying(lambda db: accept_held_prices(db, [offer_id])):
            return _back_to("prices", "The price is accepted.")
    elif current_database().retrying(lambda db: reject_held_price(db, offer_id)):
        undo_url = url_for(".hold_again", offer_id=offer_id, page=number_argument("page") or None)
        return _back_to("prices", with_undo("The price is rejected.", undo_url))
    return _back_to("prices", "That price was no longer held.", "info")


@blueprint.post("/prices/<id:offer_id>/hold")
def hold_again(offer_id: int) -> Response:
    if current_database().retrying(lambda db: undo_rejection(db, offer_id)):
        return _back_to("prices", "The price is held again.")
    return _back_to("prices", "That price cannot be held again: too much has changed since.", "warn")


@blueprint.post("/prices/of-shop/<id:shop_id>/<any(accept, reject):verdict>")
def decide_prices(shop_id: int, verdict: str) -> Response:
    count = current_database().retrying(lambda db: decide_shop_holds(db, shop_id, accept=verdict == "accept"))
    if not count:
        return _back_to("prices", "Those prices were no longer held.", "info")
    return _back_to("prices", f"{counted(count, 'price')} {verdict}ed.")


@blueprint.get("/reports")
def reports() -> str:
    queues, page = _queue_page("reports", _CARDS)
    with current_database().read() as db:
        found = [
            (each, find_report_target(db, each)) for each in list_open_reports(db, page.size, page.offset)
        ]
    return render_template("admin/review/reports.html", queues=queues, page=page, reports=found)


@blueprint.post("/reports/<id:report_id>/resolve")
def resolve(report_id: int) -> Response:
    with current_database().write() as db:
        resolve_report(db, report_id)
    return _back_to("reports", with_undo("The report is closed.", url_for(".reopen", report_id=report_id)))


@blueprint.post("/reports/<id:report_id>/reopen")
def reopen(report_id: int) -> Response:
    """Undo the closing of a report. The form's `offer` was hidden with it, and is shown again."""
    with current_database().write() as db:
        reopen_report(db, report_id)
        if offer_id := optional_id("offer"):
            hide_offer(db, offer_id, False)
    return _back_to("reports", "The report is open again.")


@blueprint.post("/reports/<id:report_id>/hide/<id:offer_id>")
def hide_reported_offer(report_id: int, offer_id: int) -> Response:
    with current_database().write() as db:
        hide_offer(db, offer_id)
        closed = close_offer_reports(db, offer_id)
    message = f"The offer is hidden, and {counted(closed, 'report')} about it closed."
    return _back_to("reports", with_undo(message, url_for(".reopen", report_id=report_id), offer=offer_id))


@blueprint.get("/searches")
def searches() -> str:
    queues, page = _queue_page("searches", _ROWS)
    with current_database().read() as db:
        found = list_missed_searches(db, page.offset + page.size)[page.offset :]
    return render_template("admin/review/searches.html", queues=queues, page=page, searches=found)


@blueprint.post("/searches/forget")
def delete_search() -> Response:
    text = request.form.get("text", "")[: limits.QUERY_LENGTH]
    with current_database().write() as db:
        delete_missed_search(db, text)
    undo_url = url_for(".restore_search", times=number_argument("times", 1))
    return _back_to("searches", with_undo("The search is off the list.", undo_url, text=text))


@blueprint.post("/searches/restore")
def restore_search() -> Response:
    if text := request.form.get("text", "")[: limits.QUERY_LENGTH]:
        with current_database().write() as db:
            add_missed_searches(db, {text: min(number_argument("times", 1), _MOST_TIMES)})
    return _back_to("searches", "The search is on the list again.")


@blueprint.get("/owners")
def owners() -> str:
    queues, page = _queue_page("owners", _CARDS)
    with current_database().read() as db:
        found = list_open_requests(db, page.size, page.offset)
        waiting, left_out = [(asked, shop_at(db, asked.shop_url)) for asked in found], list_left_out(db)
    return render_template(
        "admin/review/owners.html", queues=queues, page=page, waiting=waiting, left_out=left_out
    )


@blueprint.post("/owners/<id:request_id>/accept")
def accept_owner_request(request_id: int) -> Response:
    asked, shop = current_database().retrying(lambda db: accept_request(db, request_id))
    if asked.feed_url:
        return _back_to("owners", f"{asked.site} is now read from its feed.")
    if shop:
        start_removal(shop)
    return _back_to("owners", f"{asked.site} is left out.")


@blueprint.post("/owners/<id:request_id>/delete")
def delete_owner_request(request_id: int) -> Response:
    current_database().retrying(lambda db: delete_request(db, request_id))
    return _back_to("owners", "The request is deleted.")


def _queue_page(queue: str, size: int) -> tuple[ReviewCounts, Pagination]:
    with current_database().read() as db:
        queues = count_review_queues(db)
    return queues, paginate(number_argument("page"), size, getattr(queues, queue))


def _back_to(queue: str, message: str, tone: str = "good") -> Response:
    return redirect_with_message(message, url_for(f".{queue}", page=number_argument("page") or None), tone)


def _with_link(message: str, product_id: int) -> Markup:
    url = url_for("admin.products.show", product_id=product_id)
    return Markup('{} <a href="{}">Open the product</a>').format(message, url)


def differing_words(title: str, other: str) -> list[tuple[str, bool]]:
    """Pair each word of `title` with whether `other` lacks it. `WH-1000` is the same as `wh 1000`."""
    words = re.findall(r"[^\W_]+", other.casefold())
    runs = {"".join(words[start : start + length]) for start in range(len(words)) for length in range(1, 5)}
    bare = ((word, re.sub(r"[\W_]", "", word.casefold())) for word in title.split())
    return [(word, bool(letters) and letters not in runs) for word, letters in bare]
