"""A product as one source on the page describes it."""

from dataclasses import dataclass, field
from decimal import Decimal

from selectolax.lexbor import LexborNode

from parser.facts import Facts, value_of


@dataclass(slots=True)
class StatedProduct:
    facts: Facts
    """What holds for all its offers."""
    offers: list[Facts] = field(default_factory=list)
    """What each variant or offer adds, in the source's order."""
    node: LexborNode | None = None
    """The element that microdata or RDFa marks."""

    @property
    def title(self) -> str:
        return value_of(self.facts, "title") or ""

    @property
    def prices(self) -> list[Decimal]:
        return [offer["price"].value for offer in self.offers if "price" in offer]
