"""The cheapest way to buy a shopping list: all from one shop, or split across several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import product as combinations
from math import prod
from typing import NamedTuple

from catalog.offers.shown import ShownOffer
from catalog.pricing.rates import Rates

_EXACT_CHOICES = 20_000
"""Up to this many ways of choosing are all tried; beyond it, a good split is improved until nothing helps."""
_MOST_SHOPS = 12
"""For each item, among the dearer ones, only so many shops are considered for a split."""

# For each item of the list, the line chosen for it.
Choice = tuple["Line", ...]
# Parcels whose shipping is unknown, then the sum. A total that is known beats any that is not.
Cost = tuple[int, Decimal]


class Line(NamedTuple):
    offer: ShownOffer
    quantity: int

    @property
    def amount(self) -> Decimal:
        """In the site's currency."""
        return (self.offer.site_price or Decimal(0)) * self.quantity


@dataclass(frozen=True, slots=True)
class Parcel:
    """One shop's part. Amounts are in the site's currency."""

    lines: tuple[Line, ...]
    subtotal: Decimal
    shipping: Decimal | None
    """None is unknown, never free."""

    @property
    def shop_id(self) -> int:
        return self.lines[0].offer.shop_id

    @property
    def shop(self) -> str:
        return self.lines[0].offer.shop

    @property
    def total(self) -> Decimal:
        return self.subtotal + (self.shipping or 0)


@dataclass(frozen=True, slots=True)
class Plan:
    parcels: tuple[Parcel, ...]

    @property
    def total(self) -> Decimal:
        """With the shipping that is known."""
        return sum((parcel.total for parcel in self.parcels), Decimal(0))

    @property
    def is_shipping_known(self) -> bool:
        return all(parcel.shipping is not None for parcel in self.parcels)

    @property
    def cost(self) -> Cost:
        return sum(parcel.shipping is None for parcel in self.parcels), self.total


def parcel_of(lines: Sequence[Line], rates: Rates) -> Parcel:
    """The free threshold is met in the shop's own currency."""
    first = lines[0].offer
    subtotal = sum((line.amount for line in lines), Decimal(0))
    if any(line.offer.currency != first.currency for line in lines):
        return Parcel(tuple(lines), subtotal, None)
    items = [(line.offer.price or Decimal(0), line.offer.stated_shipping) for line in lines]
    own_subtotal = sum(
        (price * line.quantity for (price, _), line in zip(items, lines, strict=True)), Decimal(0)
    )
    fee = first.shipping_terms.for_order(items, own_subtotal)
    return Parcel(tuple(lines), subtotal, rates.convert(fee, first.currency))


def single_shop_plans(options: Sequence[Sequence[Line]], rates: Rates) -> list[Plan]:
    """A plan for each shop that has every item, cheapest first. `options` holds each item's lines."""
    shop_ids = (
        set.intersection(*({line.offer.shop_id for line in lines} for lines in options)) if options else ()
    )
    plans = [
        _Search(
            [[line for line in lines if line.offer.shop_id == shop_id] for lines in options], rates
        ).best()
        for shop_id in sorted(shop_ids)
    ]
    return sorted(plans, key=lambda plan: plan.cost)


def cheapest_split(options: Sequence[Sequence[Line]], rates: Rates, singles: Sequence[Plan]) -> Plan:
    """Never dearer than the best of `singles`."""
    kept = {plan.parcels[0].shop_id for plan in singles[:3]}
    shortlists = [_shortlist(lines, kept, rates) for lines in options]
    best = _Search(shortlists, rates).best([plan.parcels[0].lines for plan in singles[:3]])
    return min([*singles[:1], best], key=lambda plan: plan.cost)


def _shortlist(lines: Sequence[Line], kept_shops: set[int], rates: Rates) -> list[Line]:
    """Those cheapest by price or cheapest when sent alone."""
    by_price = sorted(lines, key=lambda line: line.amount)
    alone = sorted(lines, key=lambda line: Plan((parcel_of([line], rates),)).cost)
    wanted = {*by_price[:_MOST_SHOPS], *alone[: _MOST_SHOPS // 3]}
    return [line for line in by_price if line in wanted or line.offer.shop_id in kept_shops]


class _Search:
    def __init__(self, options: Sequence[Sequence[Line]], rates: Rates) -> None:
        self._options = [sorted(lines, key=lambda line: (line.amount, line.offer.id)) for lines in options]
        self._parcel = cache(lambda lines: parcel_of(lines, rates))
        self._by_shop: dict[int, dict[int, Line]] = {}
        for place, lines in enumerate(self._options):
            for line in lines:
                self._by_shop.setdefault(line.offer.shop_id, {}).setdefault(place, line)

    def best(self, starts: Sequence[Choice] = ()) -> Plan:
        if prod(map(len, self._options)) <= _EXACT_CHOICES:
            return self._plan(min(combinations(*self._options), key=self._cost))
        cheapest_items = tuple(lines[0] for lines in self._options)
        return self._plan(min(map(self._improved, [cheapest_items, *starts]), key=self._cost))

    def _plan(self, choice: Choice) -> Plan:
        by_shop: dict[int, list[Line]] = {}
        for line in choice:
            by_shop.setdefault(line.offer.shop_id, []).append(line)
        return Plan(tuple(self._parcel(tuple(lines)) for lines in by_shop.values()))

    def _cost(self, choice: Choice) -> tuple[Cost, int]:
        plan = self._plan(choice)
        return plan.cost, len(plan.parcels)

    def _improved(self, choice: Choice) -> Choice:
        cost = self._cost(choice)
        while True:
            before = cost
            for move in self._moves(choice):
                other = tuple(move.get(place, line) for place, line in enumerate(choice))
                if (other_cost := self._cost(other)) < cost:
                    choice, cost = other, other_cost
            if cost == before:
                return choice

    def _moves(self, choice: Choice) -> Iterator[Mapping[int, Line]]:
        """Give a shop all it has, or all it has cheaper; empty a parcel into the others; move one item."""
        for lines in self._by_shop.values():
            yield lines
            yield {place: line for place, line in lines.items() if line.amount <= choice[place].amount}
        used = {line.offer.shop_id for line in choice}
        for shop_id in sorted(used):
            yield {
                place: next((other for other in lines if other.offer.shop_id in used - {shop_id}), line)
                for place, (line, lines) in enumerate(zip(choice, self._options, strict=True))
                if line.offer.shop_id == shop_id
            }
        for place, options in enumerate(self._options):
            yield from ({place: line} for line in options)
