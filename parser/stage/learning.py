"""The learning stage: samples a shop's stored pages, learns its templates, and has pages reread with them."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
    true,
    update,
)

from catalog.offers.model import Availability, PageKind
from common import limits
from common.clock import utc_now
from common.errors import InputError, NotFoundError
from common.settings import Settings
from parser.extract import parser_pool, read_in_process
from parser.learning.observations import Observation, observe_page, with_witnesses
from parser.learning.templates import MIN_PAGES, LearnedTemplate, learn_templates, repeated_headings
from parser.learning.trials import Trial, try_templates, with_direct_reading
from parser.models import Shopper
from parser.stage.backlog import IS_STARTED, count_waiting
from parser.templates.model import FORMAT, MarkupTrust, ShopTemplates, Template
from parser.templates.stored import load_templates, templates_adapter
from site_rules.model import Rules
from site_rules.stored import load_shop_rules, readable_body
from storage.database import Database
from storage.pages import StoredPage, load_pages
from storage.shops import get_shop
from storage.statements import chunks, lock, upsert
from storage.tables.crawl import frontier
from storage.tables.offers import offer, price_change
from storage.tables.shops import OUTDATED, learned_templates, page, shop

log = logging.getLogger(__name__)

T = TypeVar("T")

_UNEXPLAINED_PAGES, _OTHER_PAGES, _LIST_PAGES = 48, 24, 10
_PLAIN_PAGES, _PLAIN_OF_A_KIND = 12, 3
"""Enough plain pages for a sample, and enough of those reduced or sold out."""
_FAST_PATH_PAGES = 300
"""From this many plain pages on, the fast path saves more than learning it costs."""
_TITLES_COMPARED = 24
_REPEATED_SHARE = 0.5
"""A word need not be in every title: a shop can have two layouts, or titles from a feed."""
_NEWEST = 5000
"""The sample is drawn from this many of a shop's newest pages."""
_MIN_NEW_PAGES, _MAX_NEW_PAGES = 24, 1000
_MAX_TEMPLATES = 6
_LOADED_AT_ONCE = 8

_learned = learned_templates.c
_IS_UNEXPLAINED = page.c.fits_template == False  # noqa: E712 - `IS false` would use no index
_IS_PLAIN = page.c.fits_template.is_(None) & (page.c.kind == PageKind.PRODUCT.value)
"""A product page that was read without templates, and passed `is_plain_page`."""
_IS_MISSING = _learned.format.is_distinct_from(FORMAT)
_LATER_PAGES = (
    select(func.count())
    .where(page.c.shop_id == shop.c.id, page.c.id > case((_IS_MISSING, 0), else_=_learned.last_page_id))
    .correlate(shop, learned_templates)
)
_NEW_PAGES = case(
    (
        _IS_MISSING | (_learned.version == 0),
        _LATER_PAGES.where(_IS_UNEXPLAINED | _IS_PLAIN).scalar_subquery(),
    ),
    else_=_LATER_PAGES.where(_IS_UNEXPLAINED).scalar_subquery(),
)
_WITH_NEW_PAGES = (
    select(shop.c.id, _NEW_PAGES, _learned.min_new_pages)
    .outerjoin_from(shop, learned_templates)
    .where(IS_STARTED, (_IS_MISSING & exists().where(page.c.shop_id == shop.c.id)) | (_NEW_PAGES > 0))
)
_OF_SHOP = page.c.shop_id == bindparam("shop")
_LAST_PAGE_ID = select(func.max(page.c.id)).where(_OF_SHOP)
_HAS_OTHER_PAGES = select(
    exists().where(_OF_SHOP, page.c.fits_template.is_not(None))
    | exists().where(_OF_SHOP, page.c.read_with == OUTDATED)
)
_PLAIN_URL_IDS = select(page.c.url_id).where(_OF_SHOP, _IS_PLAIN).limit(_FAST_PATH_PAGES)
_TITLES = select(offer.c.title).where(offer.c.url_id.in_(bindparam("url_ids", expanding=True)))
_EARLIER = select(_learned.version, _learned.min_new_pages).where(_learned.shop_id == bindparam("shop"))


class LearningSummary(NamedTuple):
    pages: int = 0
    """The pages that were sampled."""
    outdated: int = 0
    """The pages that now wait to be reread."""


def shops_to_learn(
    db: Connection, is_crawled: Callable[[int], bool], shop_ids: Collection[int] | None = None
) -> list[int]:
    """Return the shops that were never learned, or have later pages that their templates do not explain.

    A shop that is being crawled waits until it has enough such pages.
    """
    rows = db.execute(_WITH_NEW_PAGES if shop_ids is None else _WITH_NEW_PAGES.where(shop.c.id.in_(shop_ids)))
    due = [id_ for id_, new, least in rows if not is_crawled(id_) or new >= (least or _MIN_NEW_PAGES)]
    # Pages that wait to be read have yet to show whether they fit.
    waiting = count_waiting(db, due) if due else {}
    return [shop_id for shop_id in due if shop_id not in waiting]


def must_learn_first(db: Connection, shop_id: int) -> bool:
    """Whether pages wait to be reread, as after an upgrade, while the shop's templates are missing."""
    is_learned = exists().where(_learned.shop_id == shop_id, _learned.format == FORMAT)
    has_outdated = exists().where(page.c.shop_id == shop_id, page.c.read_with == OUTDATED)
    return bool(db.scalar(select(has_outdated & ~is_learned)))


def learn_shop(database: Database, settings: Settings, shop_id: int) -> LearningSummary:
    """Learn the shop's templates, store them, and mark the pages that they may read differently."""
    try:
        with database.read() as db:
            rules, present = load_shop_rules(db, get_shop(db, shop_id)), load_templates(db, shop_id)
            last_page_id = db.scalar(_LAST_PAGE_ID, {"shop": shop_id}) or 0
            is_needed = present.version or _needs_templates(db, shop_id)
            sample = _choose_sample(db, shop_id, present, last_page_id) if is_needed else None
    except NotFoundError:
        return LearningSummary()
    if sample is None:
        database.retrying(lambda db: _save_check(db, shop_id, last_page_id))
        return LearningSummary()
    reader = _SampleReader(database, settings, rules)
    observations = _observe_sample(reader, sample) if len(sample.products) >= MIN_PAGES else {}
    learned = learn_templates(with_witnesses(list(observations.values()), sample.feed_prices))
    learned += _former_designs(present, learned)
    titled = [page_id for page_id, seen in observations.items() if seen.title or seen.offer]
    tried = reader.run(try_templates, titled if learned else [], present.templates, learned)
    trials = {stored.id: trial for stored, trial in tried}
    templates = with_direct_reading(learned, list(trials.values()))
    outdated = database.retrying(lambda db: _save(db, shop_id, present, templates, sample, trials))
    return LearningSummary(len(observations), outdated)


def _needs_templates(db: Connection, shop_id: int) -> bool:
    """False for a small shop whose product pages are all plain, and whose titles repeat no word to strip."""
    if db.scalar(_HAS_OTHER_PAGES, {"shop": shop_id}):
        return True
    url_ids = db.scalars(_PLAIN_URL_IDS, {"shop": shop_id}).all()
    if not MIN_PAGES <= len(url_ids) < _FAST_PATH_PAGES:
        return True
    titles = db.scalars(_TITLES, {"url_ids": _spread(url_ids, _TITLES_COMPARED)})
    words = [set(title.split()) for title in titles if title]
    counts = Counter(word for title in words for word in title)
    return not words or max(counts.values()) >= _REPEATED_SHARE * len(words)


class _Sample(NamedTuple):
    """The ids of the pages to learn from."""

    products: list[int]
    lists: list[int]
    feed_prices: dict[int, Decimal]
    """By URL id."""
    last_page_id: int
    has_all_unexplained: bool


def _choose_sample(db: Connection, shop_id: int, present: ShopTemplates, last_page_id: int) -> _Sample:
    """Take the templates' examples, unexplained pages, some others, and the lists that link to them."""
    current = select(page.c.id).where(page.c.shop_id == shop_id, page.c.is_current, page.c.error.is_(None))

    def newest(*conditions: ColumnElement[bool]) -> list[int]:
        return list(db.scalars(current.where(*conditions).order_by(page.c.id.desc()).limit(_NEWEST)))

    is_list = page.c.kind == PageKind.LISTING.value
    example_ids = [url_id for template in present.templates for url_id in template.example_url_ids]
    unexplained = newest(_IS_UNEXPLAINED)
    guessed = newest(_IS_UNEXPLAINED, page.c.kind == PageKind.PRODUCT.value)
    products = {
        *newest(page.c.url_id.in_(example_ids)),
        *_spread(unexplained, _UNEXPLAINED_PAGES),
        # Articles that mention an amount can outnumber a shop's products.
        *_spread(guessed, _OTHER_PAGES if len(guessed) < len(unexplained) / 2 else 0),
        *_spread(newest(page.c.fits_template), _OTHER_PAGES),
    }
    plain = [] if present.templates or must_learn_first(db, shop_id) else newest(_IS_PLAIN)
    if plain:
        for state in (offer.c.old_price.is_not(None), offer.c.availability != Availability.IN_STOCK):
            has_state = exists().where(offer.c.url_id == page.c.url_id, state)
            products.update(_spread(newest(_IS_PLAIN, has_state), _PLAIN_OF_A_KIND))
        others = [page_id for page_id in plain if page_id not in products]
        products.update(_spread(others, _PLAIN_PAGES - (len(plain) - len(others))))
    is_enough = present.templates or len(plain) >= _PLAIN_PAGES
    # Pages of an earlier release have no mark, and a product's page may have been taken for a list.
    for kind in () if is_enough else (PageKind.PRODUCT, PageKind.LISTING, PageKind.OTHER):
        room = max(0, _UNEXPLAINED_PAGES - len(products))
        products.update(_spread(newest(page.c.fits_template.is_(None), page.c.kind == kind.value), room))
    url_ids = list(db.scalars(select(page.c.url_id).where(page.c.id.in_(products))))
    parents = list(db.scalars(select(frontier.c.parent_id).where(frontier.c.id.in_(url_ids)).distinct()))
    lists = [*newest(page.c.url_id.in_(parents), page.c.kind != PageKind.PRODUCT.value), *newest(is_list)]
    most_lists = _LIST_PAGES if guessed or len(plain) < _PLAIN_PAGES else _PLAIN_OF_A_KIND
    return _Sample(
        sorted(products),
        [page_id for page_id in dict.fromkeys(lists) if page_id not in products][:most_lists],
        {url_id: price for url_id, price in db.execute(_feed_prices(url_ids))},  # noqa: C416
        last_page_id,
        len(unexplained) <= _UNEXPLAINED_PAGES,
    )


def _spread(ids: Sequence[int], count: int) -> Sequence[int]:
    """Return at most `count` of the ids, evenly spaced."""
    return ids if len(ids) <= count else [ids[index * len(ids) // count] for index in range(count)]


def _feed_prices(url_ids: Collection[int]) -> Select[int, Decimal]:
    """Select the prices that a feed or a product list gave these pages' offers, the latest last."""
    return (
        select(offer.c.url_id, price_change.c.price)
        .join_from(offer, price_change)
        .where(
            offer.c.url_id.in_(url_ids), or_(offer.c.feed_at.is_not(None), offer.c.platform_at.is_not(None))
        )
        .where(
            price_change.c.page_id.is_(None), price_change.c.price.is_not(None), ~price_change.c.is_invented
        )
        .order_by(price_change.c.changed_at)
    )


class _SampleReader(NamedTuple):
    database: Database
    settings: Settings
    rules: Rules

    def run(
        self, function: Callable[..., T], page_ids: Sequence[int], *arguments: object
    ) -> Iterator[tuple[StoredPage, T]]:
        """Call a function on each page in the parser pool. A page on which it fails is left out."""
        pool = parser_pool(self.settings.parser_processes)
        for chunk in chunks(page_ids, _LOADED_AT_ONCE):
            with self.database.read() as db:
                pages = load_pages(db, chunk)
            futures = [
                pool.submit(
                    read_in_process,
                    function,
                    (readable_body(stored), stored.url, stored.content_type),
                    self.rules,
                    Shopper(self.settings.country, stored.fetched_at),
                    *arguments,
                    seconds=limits.HTML_SECONDS,
                )
                for stored in pages
            ]
            for stored, future in zip(pages, futures, strict=True):
                try:
                    yield stored, future.result()
                except (InputError, RuntimeError) as error:
                    log.warning("Learning leaves out %s: %s", stored.url, error)


def _observe_sample(reader: _SampleReader, sample: _Sample) -> dict[int, Observation]:
    """Observe each page, and again those whose heading turns out to be the same as many others'."""

    def observe(page_ids: Sequence[int], headings: Collection[str]) -> dict[int, Observation]:
        found = reader.run(observe_page, page_ids, headings)
        return {stored.id: replace(seen, url_id=stored.url_id) for stored, seen in found}

    observations = observe([*sample.products, *sample.lists], ())
    headings = repeated_headings(list(observations.values()))
    return observations | observe(
        [key for key, seen in observations.items() if seen.title in headings], headings
    )


def _former_designs(present: ShopTemplates, learned: Sequence[LearnedTemplate]) -> list[LearnedTemplate]:
    """Return the present templates that none of the new ones succeeds. They still read the older pages."""
    price_keys = {(each.template.title_css, each.template.slots[0].key) for each in learned}
    kept = [
        LearnedTemplate(replace(template, example_url_ids=(), is_former=True), ())
        for template in present.templates
        if not any((template.title_css, slot.key) in price_keys for slot in template.slots)
    ]
    return kept[: max(0, _MAX_TEMPLATES - len(learned))]


def _save(
    db: Connection,
    shop_id: int,
    present: ShopTemplates,
    templates: tuple[Template, ...],
    sample: _Sample,
    trials: dict[int, Trial],
) -> int:
    """Store the templates, and return how many pages were marked for rereading."""
    if not _lock_shop(db, shop_id):
        return 0
    outdated = _mark_outdated(db, shop_id, present, templates, trials)
    fitting = [page_id for page_id, trial in trials.items() if trial.fits]
    db.execute(update(page).where(page.c.id.in_(fitting)).values(fits_template=True))
    # The rereading may show pages that the sample missed. While each round explains more, another follows.
    gained = sum(trial.fits - trial.fitted_before for trial in trials.values()) > 0
    is_last_round = sample.has_all_unexplained or not (outdated and gained)
    last_page_id = sample.last_page_id if is_last_round else 0
    _save_round(db, shop_id, templates, last_page_id, templates != present.templates, gained)
    return outdated


def _save_check(db: Connection, shop_id: int, last_page_id: int) -> None:
    """Record that the pages up to this one need no template."""
    if _lock_shop(db, shop_id):
        _save_round(db, shop_id, (), last_page_id, is_changed=False, has_gained=False)


def _lock_shop(db: Connection, shop_id: int) -> bool:
    """Keep others from storing the shop's pages meanwhile. Returns False if it has been removed."""
    lock(db, f"offers:{shop_id}")
    return bool(db.scalar(select(shop.c.id).where(shop.c.id == shop_id)))


def _save_round(
    db: Connection,
    shop_id: int,
    templates: tuple[Template, ...],
    last_page_id: int,
    is_changed: bool,
    has_gained: bool,
) -> None:
    """Store the templates. After a round that explained no more pages, the next waits twice as long."""
    version, patience = db.execute(_EARLIER, {"shop": shop_id}).first() or (0, _MIN_NEW_PAGES)
    row = {
        "shop_id": shop_id,
        "format": FORMAT,
        "version": version + is_changed,
        "templates": templates_adapter().dump_python(templates, mode="json") if templates else [],
        "learned_at": utc_now(),
        "last_page_id": last_page_id,
        "min_new_pages": _MIN_NEW_PAGES if has_gained else min(2 * patience, _MAX_NEW_PAGES),
    }
    upsert(db, learned_templates, [row], replace=[name for name in row if name != "shop_id"])


def _mark_outdated(
    db: Connection,
    shop_id: int,
    present: ShopTemplates,
    templates: Sequence[Template],
    trials: Mapping[int, Trial],
) -> int:
    """Mark the pages that the new templates may read differently, going by the sample. Returns how many."""
    of_shop = page.c.shop_id == shop_id
    changed = {page_id: trial for page_id, trial in trials.items() if trial.is_changed}
    may_differ = page.c.id.not_in(trials.keys() - changed.keys())
    # What good markup states stays true. Guesses on the pages outside the sample may not.
    has_guesses = any(each.markup is not MarkupTrust.TRUSTED for each in templates)
    affected: ColumnElement[bool]
    if not present.version and db.scalar(select(exists().where(of_shop, page.c.fits_template))):
        affected = true()  # They were read with templates that are lost.
    elif any(trial.fitted_before for trial in changed.values()):
        affected = may_differ
    elif not present.templates and (has_guesses or any(trial.fits for trial in changed.values())):
        affected = may_differ & or_(_IS_UNEXPLAINED, page.c.kind != PageKind.OTHER.value)
    elif any(trial.fits for trial in changed.values()):
        affected = may_differ & (_IS_UNEXPLAINED | _IS_PLAIN)
    else:
        affected = page.c.id.in_(changed)
    marking = update(page).where(of_shop, page.c.read_with >= 0, affected).values(read_with=OUTDATED)
    return db.execute(marking).rowcount
