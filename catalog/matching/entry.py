"""An offer as it takes part in one run of the matcher."""

from dataclasses import dataclass, field

from catalog.matching.profile import Profile
from catalog.matching.terms import TermIndex

_CONDITIONS = {"used": 1, "refurbished": 2}
# A title names its product first, and describes it later.
_PLACE_WEIGHTS = [1 / (1 + max(0, place - 3) / 6) for place in range(64)]


def seat_of(shop_id: int, condition: str = "new") -> int:
    """A shop rarely sells one product twice in one condition, so a product has one seat for each."""
    return shop_id * 4 + _CONDITIONS.get(condition, 0)


@dataclass(slots=True, eq=False)
class Entry:
    id: int
    seat: int
    profile: Profile
    price: float = 0.0
    """0 where unknown."""
    currency: str | None = None
    product_id: int | None = None
    is_gone: bool = False
    weights: dict[str, float] = field(default_factory=dict)
    total_weight: float = 0.0

    def weigh(self, index: TermIndex) -> None:
        """Work out how much each word of the title tells."""
        words = zip(self.profile.words, _PLACE_WEIGHTS, strict=False)
        self.weights = {word: index.weight(word) * factor for word, factor in words}
        self.total_weight = sum(self.weights.values())
