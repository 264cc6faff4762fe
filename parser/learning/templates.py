"""Learns a shop's templates from observations of its pages. It needs no database and parses no HTML."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from statistics import median
from typing import NamedTuple

from catalog.offers.model import Availability, PageKind
from common.urls import split_url
from parser.learning.observations import Observation
from parser.learning.slot_roles import SlotPage, constant_ratio, learn_slots
from parser.learning.value_sources import choose_code_sources, choose_value_sources
from parser.templates.block import Control, wording_of
from parser.templates.matching import MIN_MARKS, has_buy_control
from parser.templates.model import (
    BuyControl,
    MarkupTrust,
    PriceEvidence,
    Slot,
    SlotRole,
    Template,
    ValueSource,
)

MIN_PAGES = 5
"""Fewer pages of one layout teach nothing."""

_NEARLY_ALL = 0.9
_MIN_SIMILARITY = 0.4
_EXAMPLES_EACH, _MAX_EXAMPLES = 3, 30
_MIN_TITLES = 8
_MIN_AMOUNTS = 3
_PREFIX = re.compile(r"\D+(?: [|•·»–—-]|:) ")
_SUFFIX = re.compile(r" [|•·»–—-] \D+$")
_CONTROL_REACH = 60
_MIN_CONTROL_POINTS = 3


class LearnedTemplate(NamedTuple):
    template: Template
    sources: tuple[ValueSource, ...]
    """For direct reading, which has yet to be tried."""


def repeated_headings(observations: Sequence[Observation]) -> set[str]:
    """Return the headings that so many pages with amounts share that they cannot be titles."""
    counts = Counter(seen.title for seen in observations if seen.title and seen.amounts)
    least = max(MIN_PAGES, counts.total() / 2)
    return {title for title, count in counts.items() if count >= least}


def learn_templates(observations: Sequence[Observation]) -> list[LearnedTemplate]:
    """Return a template for each layout that enough product pages share, the most common first."""
    candidates = [seen for seen in observations if seen.title_selectors]
    found = (_learn_template(group) for group in _group_by_layout(candidates) if len(group) >= MIN_PAGES)
    return sorted(filter(None, found), key=lambda each: -each.template.pages)


def _vocabulary(group: Collection[Observation]) -> frozenset[str]:
    """Return the class names and outer labels that more than one of these pages has."""
    counts = Counter[str]()
    for seen in group:
        paths = [*(amount.path for amount in seen.amounts), *(path for path, _ in seen.texts)]
        words = {name for path in paths for step in path.steps for name in step.classes}
        counts.update(words | {amount.outer_label for amount in seen.amounts})
    return frozenset(word for word, count in counts.items() if count > 1)


def _group_by_layout(observations: Sequence[Observation]) -> Iterator[list[Observation]]:
    """Group the pages whose title has the same ancestors, and that have text at much the same paths."""
    vocabulary = _vocabulary(observations)
    by_ancestors: dict[tuple[str, ...], list[Observation]] = defaultdict(list)
    for seen in observations:
        by_ancestors[tuple(step.tag for step in seen.title_steps)].append(seen)
    for alike in by_ancestors.values():
        marks = {seen.url_id: {path.key(vocabulary) for path, _ in seen.texts} for seen in alike}
        while alike:
            group = [alike.pop()]
            for member in group:
                ours = marks[member.url_id]
                joining = [
                    seen
                    for seen in alike
                    if len(ours & marks[seen.url_id]) >= _MIN_SIMILARITY * len(ours | marks[seen.url_id])
                ]
                group += joining
                alike = [seen for seen in alike if not any(seen is each for each in joining)]
            yield sorted(group, key=lambda seen: seen.url_id)


def _learn_template(group: list[Observation]) -> LearnedTemplate | None:
    group = _without_strangers(group)
    if len({seen.title for seen in group}) < MIN_PAGES:
        return None
    title_css, _ = Counter(css for seen in group for css in seen.title_selectors).most_common(1)[0]
    group = [seen for seen in group if title_css in seen.title_selectors]
    vocabulary = _vocabulary(group)
    pages = [SlotPage(seen, vocabulary) for seen in group]
    slots = learn_slots(pages)
    if articles := _find_articles(pages):
        return _learn_template([page.seen for page in pages if page not in articles])
    markup, factor = _markup_trust(pages, slots)
    priced = [page for page in pages if page.price]
    if markup is None or len(priced) < MIN_PAGES:
        return None
    control = _learn_buy_control(priced)
    if not _are_products(priced, slots, control):
        return None
    height = _block_height(priced, control)
    inside = {key for page in pages for key, each in page.shown.items() if each.path.up <= height}
    prefix, suffix = _title_affixes([page.seen for page in priced])
    template = Template(
        title_css=title_css,
        height=height,
        vocabulary=vocabulary,
        marks=_marks(priced, vocabulary, height),
        slots=tuple(slot for slot in slots if slot.key in inside),
        pages=len(pages),
        example_url_ids=_examples(pages, control),
        markup=markup,
        markup_factor=factor,
        buy_control=control,
        has_constant_stock=_has_constant_stock(priced, control),
        title_prefix=prefix,
        title_suffix=suffix,
        codes=_unknown_codes([page.seen for page in priced], markup),
    )
    described = [(page.seen.offer, page.seen.sources) for page in priced if page.seen.offer]
    return LearnedTemplate(template, choose_value_sources(described))


def _marks(pages: Sequence[SlotPage], vocabulary: frozenset[str], height: int) -> frozenset[str]:
    """Return the paths that nearly all the pages have text at, or that all have if some would not fit."""
    paths = [{path.key(vocabulary) for path, _ in page.seen.texts if path.up <= height} for page in pages]
    counts = Counter(key for own in paths for key in own)
    usual = frozenset(key for key, count in counts.items() if count >= _NEARLY_ALL * len(pages))
    fit = all(len(usual & own) >= MIN_MARKS * len(usual) for own in paths)
    return usual if fit else usual.intersection(*paths)


def _takes_orders(seen: Observation) -> bool:
    return any(control.takes_order and control.form for control in seen.controls)


def _without_strangers(group: list[Observation]) -> list[Observation]:
    """Leave out the lists and articles that share the products' layout.

    A page stays if it has a slot whose amount varies over several pages, or is built like the pages that do.
    """
    vocabulary = _vocabulary(group)
    pages = [SlotPage(seen, vocabulary) for seen in group]
    values: dict[str, set[Decimal]] = defaultdict(set)
    for page in pages:
        for key, amount in page.amounts.items():
            values[key].add(amount)
    heights = {
        page: min(ups)
        for page in pages
        if (ups := [each.path.up for key, each in page.shown.items() if len(values[key]) >= _MIN_AMOUNTS])
    }
    if not heights:
        return []
    height = median(heights.values())
    paths = {
        page: {path.key(vocabulary) for path, _ in page.seen.texts if path.up <= height} for page in pages
    }
    counts = Counter(key for page in heights for key in paths[page])
    usual = {key for key, count in counts.items() if count > len(heights) / 2}

    def places(page: SlotPage) -> set[tuple[str | None, str]]:
        own = (each for each in page.shown.values() if each.path.up <= height and _folder_of(page))
        return {(_folder_of(page), each.path.key(frozenset())) for each in own}

    usual_places = {place for page in heights for place in places(page)}

    def is_built_alike(page: SlotPage) -> bool:
        # A sold-out product has no button, and its price may have other classes.
        if places(page) & usual_places:
            return True
        has_button = any(each.up <= height and each.is_enabled for each in page.seen.controls)
        return has_button and len(paths[page] & usual) >= 0.7 * len(usual)

    return [
        page.seen
        for page in pages
        if page in heights or page.seen.markup_prices or _takes_orders(page.seen) or is_built_alike(page)
    ]


def _find_articles(pages: Sequence[SlotPage]) -> set[SlotPage]:
    """Return the pages that only mention an amount, in a layout whose other pages sell something.

    None of the pages with their price's slot can be ordered from or is confirmed by another source. Sold-out
    products may look the same, but are in the products' folder or have their other amounts.
    """
    priced = [page for page in pages if page.price_key]
    control = _learn_buy_control(priced)
    selling = {
        page.price_key
        for page in priced
        if page.seen.markup_prices
        or any(page.agrees(page.price_key or "", each) for each in (PriceEvidence.FEED, PriceEvidence.LISTS))
        or (control and any(each.label == control.label for each in page.seen.controls))
    }
    products = [page for page in priced if page.price_key in selling]
    if len(products) < _MIN_AMOUNTS:
        return set()
    height = _block_height(products, None)
    keys = {key for page in products for key, each in page.shown.items() if each.path.up <= height}
    folders = {_folder_of(page) for page in products} - {None}
    return {
        page
        for page in priced
        if page.price_key not in selling and not keys & page.shown.keys() and _folder_of(page) not in folders
    }


def _folder_of(page: SlotPage) -> str | None:
    segments = split_url(page.seen.url).segments
    return segments[-2] if len(segments) > 1 else None


def _are_products(priced: Sequence[SlotPage], slots: Sequence[Slot], control: BuyControl | None) -> bool:
    """Whether the pages sell something, and are not articles that each mention an amount."""
    is_confirmed = any(
        slot.agreeing >= 3
        and (slot.role is SlotRole.NET or slot.evidence not in (None, PriceEvidence.LAYOUT))
        for slot in slots
    )
    guessed = sum(page.seen.kind is PageKind.PRODUCT for page in priced)
    return is_confirmed or control is not None or guessed >= len(priced) / 2


def _markup_trust(
    pages: Sequence[SlotPage], slots: Sequence[Slot]
) -> tuple[MarkupTrust | None, Decimal | None]:
    """Compare the markup with the slots. The trust is None if they differ in no regular way."""
    stated = [page for page in pages if page.price and page.seen.markup_prices]
    if len(stated) < len(pages) / 2:
        return MarkupTrust.ABSENT, None
    differing = [page for page in stated if not page.agrees(page.price_key or "", PriceEvidence.MARKUP)]
    roles = {slot.key: slot.role for slot in slots}
    former = [
        page
        for page in differing
        if any(
            roles.get(key) in (SlotRole.OLD, SlotRole.PRICE) and page.agrees(key, PriceEvidence.MARKUP)
            for key in page.amounts
        )
    ]
    if len(former) >= 2 and len(former) >= _NEARLY_ALL * len(differing):
        return MarkupTrust.FORMER, None
    if len(differing) <= len(stated) / 2:
        return MarkupTrust.TRUSTED, None
    is_confirmed = any(slot.evidence in (PriceEvidence.FEED, PriceEvidence.LISTS) for slot in slots)
    factor = constant_ratio([(page.price, page.seen.markup_prices[0]) for page in stated if page.price])
    # An unconfirmed amount below the markup's is likely net or a member's, unless the markup is in cents.
    if factor and (is_confirmed or not Decimal("0.011") < factor < 1):
        return MarkupTrust.SCALED, round(factor, 3)
    return (MarkupTrust.SCALED if is_confirmed else None), None


def _learn_buy_control(pages: Sequence[SlotPage]) -> BuyControl | None:
    """Return the control near the price that is likeliest to be the one that buys."""
    found: dict[str, dict[SlotPage, Control]] = defaultdict(dict)
    for page in pages:
        for control in page.seen.controls:
            if control.is_enabled and abs(_gap(page, control)) <= _CONTROL_REACH:
                found[control.label].setdefault(page, control)
    usual = {label: having for label, having in found.items() if len(having) >= max(3, 0.3 * len(pages))}
    points = {label: _control_points(label, having, pages) for label, having in usual.items()}
    label = max(points, key=points.__getitem__, default=None)
    if label is None or points[label] < _MIN_CONTROL_POINTS:
        return None
    form = Counter(control.form for control in usual[label].values()).most_common(1)[0][0]
    known = BuyControl(label=label, form=form, pages=len(usual[label]), is_removed_when_sold_out=False)
    lacking = [page for page in pages if has_buy_control(page.seen.controls, known) is False]
    return replace(known, is_removed_when_sold_out=bool(lacking), notice=_notice(lacking, usual[label]))


def _gap(page: SlotPage, control: Control) -> int:
    return control.position - page.cues[page.price_key or ""].position


def _control_points(label: str, having: dict[SlotPage, Control], pages: Sequence[SlotPage]) -> float:
    page, control = next(iter(having.items()))
    lacking = [each for each in pages if each not in having]
    gap = median(_gap(*each) for each in having.items())
    is_known = any(label == wording_of(known) for each in having for known in each.seen.buy_labels)
    is_ever_disabled = any(label == other.label for each in lacking for other in each.seen.controls)
    leads_to_own_page = len({each.target for each in having.values()}) > len(having) / 2
    return (
        4 * is_known
        + 2 * control.is_button
        + 2 * (control.takes_order and bool(control.form))
        - 4 * (bool(control.form) and not control.takes_order)
        + 1.5 * leads_to_own_page
        + 2 * (is_ever_disabled or _notice(lacking, having) is not None)
        + 2 * len(having) / len(pages)
        - (gap / 20 if gap >= 0 else 2 - gap / 10)
        - 0.5 * max(0, control.up - page.shown[page.price_key or ""].path.up)
    )


def _notice(lacking: Sequence[SlotPage], having: Mapping[SlotPage, Control]) -> str | None:
    """Return the commonest text that most of the pages without a control have, and none of those with it."""
    if not lacking:
        return None
    usual = {text for page in having for _, text in page.seen.texts}
    # The control's own place counts as a new one, since a sold-out product's button may just be renamed.
    usual_paths = {path for page in having for path, _ in page.seen.texts} - {
        path
        for page, control in having.items()
        if control.is_button
        for path, text in page.seen.texts
        if wording_of(text) == control.label
    }
    own = Counter(
        (path not in usual_paths, text)
        for page in lacking
        for path, text in dict.fromkeys(page.seen.texts)
        if text not in usual and not re.search(r"\d", text) and text != page.seen.title
    )
    for (has_own_place, text), count in sorted(own.items(), key=lambda item: (-item[1], not item[0][0])):
        if has_own_place or count >= max(2, len(lacking) / 2):
            return text[:100]
    return None


def _block_height(pages: Sequence[SlotPage], control: BuyControl | None) -> int:
    """Return how far above the title the smallest element is that has the prices and the buy control."""
    heights = [page.shown[page.price_key or ""].path.up for page in pages]
    for page in pages if control else ():
        same = [each for each in page.seen.controls if control and each.label == control.label]
        heights += [each.up for each in sorted(same, key=lambda each: abs(_gap(page, each)))[:1]]
    return max(heights)


def _has_constant_stock(pages: Sequence[SlotPage], control: BuyControl | None) -> bool:
    """Whether the stock that pages state, in words or in markup, is the same with and without the control."""
    stated = {
        (page.seen.stated_stock, has_buy_control(page.seen.controls, control))
        for page in pages
        if control and page.seen.stated_stock is not Availability.UNKNOWN
    }
    return any((stock, not sells) in stated for stock, sells in stated if sells is not None) and (
        len({stock.can_be_bought for stock, _ in stated}) == 1
    )


def _title_affixes(pages: Sequence[Observation]) -> tuple[str, str]:
    """Return what every title starts and ends with, if a separator or the lists show that it is no name."""
    titles = [seen.title for seen in pages]
    if len(set(titles)) < _MIN_TITLES:
        return "", ""
    start = "".join(f"{word} " for word in _common_words([title.split()[:-1] for title in titles]))
    end = "".join(f" {word}" for word in _common_words([title.split()[:0:-1] for title in titles])[::-1])
    tiles = [(title, seen.tile.text) for title, seen in zip(titles, pages, strict=True) if seen.tile]
    named = [text for title, text in tiles if title.removeprefix(start).removesuffix(end) in text]

    def is_unlisted(affix: str) -> bool:
        return len(named) >= 3 and not any(affix.strip() in text for text in named)

    brands = {seen.offer.brand for seen in pages if seen.offer and seen.offer.brand}
    separated_start, separated_end = _PREFIX.match(start), _SUFFIX.search(end)
    prefix = start if is_unlisted(start) else separated_start[0] if separated_start else ""
    suffix = end if is_unlisted(end) else separated_end[0] if separated_end else ""
    return "" if any(brand in prefix for brand in brands) else prefix, "" if re.search(
        r"\d", suffix
    ) else suffix


def _common_words(titles: Sequence[list[str]]) -> list[str]:
    """Return the words that all the titles begin with."""
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*titles, strict=False))]


def _unknown_codes(pages: Sequence[Observation], markup: MarkupTrust) -> tuple[ValueSource, ...]:
    """Return the sources of the codes that the general reader finds on none of the pages."""
    sources = choose_code_sources([seen.codes for seen in pages])
    if markup is not MarkupTrust.ABSENT:
        sources.pop("sku", None)
    offers = [seen.offer for seen in pages if seen.offer]
    known = {code for offer in offers for code in (offer.sku, offer.mpn)}
    return tuple(
        source
        for field, source in sources.items()
        if not any(getattr(offer, field) for offer in offers)
        and not any(seen.codes.get(source, "") in known for seen in pages)
    )


def _examples(pages: Sequence[SlotPage], control: BuyControl | None) -> tuple[int, ...]:
    """Return a few pages of each combination of slots and stock, one of each first."""
    groups: dict[object, list[int]] = defaultdict(list)
    for page in pages:
        if page.price:
            sells = control and has_buy_control(page.seen.controls, control)
            groups[tuple(page.amounts), sells].append(page.seen.url_id)
    ranked = sorted(groups.values(), key=len, reverse=True)
    return tuple(
        [ids[turn] for turn in range(_EXAMPLES_EACH) for ids in ranked if turn < len(ids)][:_MAX_EXAMPLES]
    )
