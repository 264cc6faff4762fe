"""What two titles state that cannot both be true of one product."""

from catalog.matching.profile import Profile
from catalog.matching.vocabulary import CHOICES

# Shops round these, or convert them from other units.
_TOLERANCE = {
    "capacity": 0.025,
    "length": 0.02,
    "size": 0.017,
    "resolution": 0.05,
    "weight": 0.015,
    "volume": 0.015,
}
_EXCLUSIVE = ("colour", "size", *dict.fromkeys(kind for kind, _ in CHOICES.values()))


def stated_conflicts(first: Profile, second: Profile) -> list[str]:
    """The kinds of conflict, such as `colour` or `capacity`. Model codes are compared elsewhere."""
    found = []
    if first.pack != second.pack:
        found.append("pack count")
    for kind, amounts in first.amounts.items():
        others = second.amounts.get(kind)
        if others and others != amounts and _amounts_differ(amounts, others, _TOLERANCE.get(kind, 0.0)):
            found.append(kind)
    traits, other_traits = first.traits, second.traits
    if traits != other_traits:
        for kind in _EXCLUSIVE:
            if kind in traits and kind in other_traits and _words_differ(traits[kind], other_traits[kind]):
                found.append(kind)
        for kind in ("model tier", "tier"):
            if _lacks(second, traits.get(kind)) or _lacks(first, other_traits.get(kind)):
                found.append(kind)
        if ("accessory" in traits) != ("accessory" in other_traits) and (
            _lacks(second, traits.get("accessory")) or _lacks(first, other_traits.get("accessory"))
        ):
            found.append("accessory")
        if _is_made_for(first, second) or _is_made_for(second, first):
            found.append("purpose")
    return found


def _is_made_for(profile: Profile, other: Profile) -> bool:
    """`Battery for Norvik QX500` against `Norvik QX500 drill`."""
    fits = profile.traits.get("fits")
    if (
        not fits
        or "fits" in other.traits
        or "accessory" in other.traits
        or other.word_set >= profile.word_set
    ):
        return False
    return other.words[:1] == fits[:1] or any(
        word in fits and word in other.marks for word in other.words[:3]
    )


def _amounts_differ(amounts: list[float], others: list[float], tolerance: float) -> bool:
    """One title may give more figures than the other; they differ when each has one of its own."""

    def has_own(these: list[float], those: list[float]) -> bool:
        return any(all(abs(this - that) > tolerance * max(this, that) for that in those) for this in these)

    return has_own(amounts, others) and has_own(others, amounts)


def _words_differ(words: list[str], others: list[str]) -> bool:
    these, those = set(words), set(others)
    return not (these <= those or those <= these)


def _lacks(profile: Profile, words: list[str] | None) -> bool:
    if not words:
        return False
    return not all(
        word in profile.word_set
        or (word in profile.compact and (len(word) > 3 or any(mark.endswith(word) for mark in profile.marks)))
        for word in words
    )
