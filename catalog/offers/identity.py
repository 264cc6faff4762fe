"""Which stored offer a sighting is, when its key is not known: another source's, or a renamed one."""

import re
from collections.abc import Callable, Hashable, Sequence

from catalog.gtin import gtin_key
from catalog.offer import Condition
from catalog.offers.addresses import address_of, pick_different_variants
from catalog.offers.reading import Source
from catalog.offers.record import ACTIVE, MARKS, Record
from catalog.offers.sighting import Sighting

Either = Sighting | Record
Pairs = dict[Sighting, Record]

_WORD = re.compile(r"\w+")
_LISTING = MARKS[Source.LISTING]


def _words(text: str | None) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold())) if text else frozenset()


# From the strongest. A trait pairs two offers when each is the only one with its value.
_TRAITS: tuple[Callable[[Either], Hashable], ...] = (
    lambda side: side.variant_id,
    lambda side: side.selector,
    lambda side: side.gtin and gtin_key(side.gtin),
    lambda side: _words(side.variant),
    lambda side: side.sku,
    lambda side: _words(side.title),
)


def pair_at_place(
    sightings: Sequence[Sighting], records: Sequence[Record], source: Source, is_alone: bool
) -> Pairs:
    """Pair the unrecognised offers of one product page. `is_alone`: neither side has any other there."""
    pairs: Pairs = {}
    for trait in _TRAITS:
        _pair_by(trait, sightings, records, source, pairs)
        _pair_by(_with_condition(trait), sightings, records, source, pairs)
    left = [seen for seen in sightings if seen not in pairs]
    taken = set(pairs.values())
    free = [record for record in records if record not in taken]
    if is_alone:
        return pairs or {seen: free[0] for seen in left if _may_be(seen, free[0], source)}
    if source is Source.LISTING:
        return pairs
    strangers = [record for record in free if MARKS[source] not in record.sources or not record.variant]
    _pair_by(lambda side: side.price, left, strangers, source, pairs)
    # A list or a feed may have shown one offer for a product whose page has several: it is the first of them.
    if source is not Source.FEED and len(records) == 1 and not pairs:
        fitting = (seen for seen in left if not records[0].variant and _may_be(seen, records[0], source))
        if first := next(fitting, None):
            pairs[first] = records[0]
    return pairs


def pair_by_sku(seen: Sighting, records: Sequence[Record], source: Source) -> Record | None:
    """The one offer with this SKU that lacks a link, has moved, or was linked with unknown parameters."""
    fitting = []
    for record in records:
        is_stranger = MARKS[source] not in record.sources
        same_title = _words(seen.title) == _words(record.title)
        if seen.path is None or record.url is None or record.sources == _LISTING:
            is_near = same_title or bool(_words(seen.title) & _words(record.title))
            fits = is_near and (is_stranger or seen.path is None)
        elif is_stranger:
            fits = same_title or address_of(record.url).path == seen.path
        else:
            fits = same_title and record.status != ACTIVE
        if fits and _may_be(seen, record, source):
            fitting.append(record)
    return fitting[0] if len(fitting) == 1 else None


def stands_for_variants(seen: Sighting, records: Sequence[Record], source: Source) -> bool:
    """Whether this is a list's tile for a product whose variants are known, and so no offer of its own."""
    return (
        source is Source.LISTING
        and seen.path is not None
        and any(record.status == ACTIVE and record.sources.replace(_LISTING, "") for record in records)
    )


def _with_condition(trait: Callable[[Either], Hashable]) -> Callable[[Either], Hashable]:
    return lambda side: (value := trait(side)) and (value, side.condition or Condition.NEW.value)


def _pair_by(
    trait: Callable[[Either], Hashable],
    sightings: Sequence[Sighting],
    records: Sequence[Record],
    source: Source,
    pairs: Pairs,
) -> None:
    taken = set(pairs.values())
    groups: dict[Hashable, tuple[list[Sighting], list[Record]]] = {}
    for seen in sightings:
        if seen not in pairs and (value := trait(seen)):
            groups.setdefault(value, ([], []))[0].append(seen)
    for record in records if groups else ():
        if record not in taken and (value := trait(record)) in groups:
            groups[value][1].append(record)
    for ours, theirs in groups.values():
        if len(ours) == len(theirs) == 1 and _may_be(ours[0], theirs[0], source):
            pairs[ours[0]] = theirs[0]


def _may_be(seen: Sighting, record: Record, source: Source) -> bool:
    """False when something shows that they are different offers."""
    is_stranger = MARKS[source] not in record.sources
    if seen.condition and seen.condition != record.condition and record.condition != Condition.NEW:
        return False
    if seen.variant_id and seen.variant_id == record.variant_id:
        return True
    if seen.variant_id and record.variant_id and not is_stranger:
        return False
    if seen.selector and record.selector:
        if pick_different_variants(seen.selector, record.selector):
            return False
        if seen.selector == record.selector:
            return True
    if seen.gtin and record.gtin and gtin_key(seen.gtin) == gtin_key(record.gtin):
        return True
    ours, theirs = _words(seen.variant), _words(record.variant)
    # Two sources may word one variant differently; a shared SKU then tells.
    return (
        ours <= theirs or theirs <= ours or (is_stranger and seen.sku is not None and seen.sku == record.sku)
    )
