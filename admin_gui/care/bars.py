"""The geometry of a bar chart of days against a budget, on a plot that is 100 high."""

from collections.abc import Sequence
from typing import NamedTuple

# A budget far above the use would flatten every bar, and is then told in words alone.
_BUDGET_IN_VIEW = 5
_THINNEST = 3


class Bars(NamedTuple):
    heights: list[float]
    budget_height: float | None


def bars(values: Sequence[int], budget: int) -> Bars:
    peak = max(values, default=0)
    shows_budget = budget <= peak * _BUDGET_IN_VIEW
    top = 1.05 * (max(peak, budget) if shows_budget else peak)
    heights = [round(max(_THINNEST, 100 * value / top), 1) if value else 0 for value in values]
    return Bars(heights, round(100 * budget / top, 1) if shows_budget else None)
