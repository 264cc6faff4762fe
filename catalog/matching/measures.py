"""Quantities and pack counts in a folded title."""

import re
from typing import NamedTuple

from catalog.matching.vocabulary import PACKS, PIECES, UNITS

_NUMBER = r"\d{1,6}(?:[.,]\d{1,3})?"
_MEASURE = re.compile(
    rf"(?<![a-z\d.])(?<![a-z\d]-)(?<!\b[13]/)(?=\d)"
    rf"(?P<factors>(?:{_NUMBER} ?[x*] ?){{1,2}}|{_NUMBER}-(?=\d))?(?P<number>{_NUMBER})"
    r"(?:(?P<gap>[ -]?)(?P<unit>[a-z]+)(?![a-z\d])|(?P<mark>\"|''?)(?![a-wyz]))"
)
_PACK = re.compile(
    rf"\b(?:{'|'.join(PACKS)}) (\d{{1,4}})\b(?![.,]\d)|(?:^| )(?<!\d )x ?(\d{{1,2}})$|^(\d{{1,2}}) ?x "
)
_YEAR = re.compile(r"(?<![\w.-])20[0-3]\d(?![\w.-])")
_TIMES = re.compile(r"\d{1,3} ?[x*] ?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d00")
_NETWORKS = frozenset({"2g", "3g", "4g", "5g"})
_PACKED_KINDS = frozenset({"weight", "volume", "capacity"})
_CONTENTS = frozenset({"weight", "volume"})


class Measures(NamedTuple):
    text: str
    """The title with each quantity as one word in one spelling, marked with `_`."""
    amounts: dict[str, list[float]]
    pack: int


def read_measures(text: str) -> Measures:
    amounts: dict[str, list[float]] = {}
    packs: list[int] = []

    def respell(found: re.Match[str]) -> str:
        unit = found["unit"] or "inch"
        if unit in PIECES and found["number"].isdigit() and not found["factors"]:
            packs.append(int(found["number"]))
            return " "
        if unit not in UNITS or _is_no_quantity(found, unit):
            return found[0]
        kind, factor = UNITS[unit]
        numbers = [*re.findall(_NUMBER, found["factors"] or ""), found["number"]]
        if kind in _PACKED_KINDS and _TIMES.fullmatch(found["factors"] or ""):
            packs.append(int(numbers.pop(0)))
        values = [round(_value(number, factor) * factor, 6) for number in numbers]
        amounts.setdefault(kind, []).extend(values)
        # Many titles give a screen's size with no unit.
        return "".join(f" _{value:.10g}{'' if kind == 'size' else kind[:3]} " for value in values)

    text = _MEASURE.sub(respell, text).strip()
    if years := _YEAR.findall(text):
        amounts["year"] = [float(year) for year in years]
    found = _PACK.search(text)
    # A closing "x2" is a model's name unless there is something to multiply.
    if found and not (found[2] and _CONTENTS.isdisjoint(amounts)):
        packs.append(int(found[1] or found[2] or found[3]))
        text = f"{text[: found.start()]} {text[found.end() :]}"
    return Measures(text, amounts, max(packs, default=1) or 1)


def _is_no_quantity(found: re.Match[str], unit: str) -> bool:
    """`4G`, `2 in 1`, and the `5517 W` of a model code."""
    if found[0] in _NETWORKS or (unit == "in" and found["gap"] == " "):
        return True
    number = found["number"]
    return (
        unit in ("w", "l", "v", "m")
        and number.isdigit()
        and len(number) > 3
        and (len(number) > 4 or int(number) % 50 > 0)
    )


def _value(number: str, factor: float) -> float:
    """`1.500 g` is fifteen hundred grams, and `1.500 kg` one and a half kilos."""
    if factor == 1 and _THOUSANDS.fullmatch(number):
        return float(number.replace(",", "").replace(".", ""))
    return float(number.replace(",", "."))
