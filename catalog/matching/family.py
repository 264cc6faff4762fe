"""Sibling variants: products whose titles are the same but for colour, size, quantity or pack."""

from collections import Counter
from collections.abc import Callable, Sequence

from catalog.db.columns import digest_of
from catalog.matching.profile import Profile
from catalog.matching.vocabulary import COLOURS

_TELLING_CODE = 5


def family_term(profile: Profile) -> str:
    """Equal for siblings. Empty for a title that says too little."""
    varying = {*profile.traits.get("size", ()), *profile.variant.replace("/", " ").split()}
    words = [word for word in profile.words if word[0] != "_" and word not in COLOURS and word not in varying]
    if stem := _model_stem(profile):
        kind = profile.traits.get("accessory", []) + profile.traits.get("model tier", [])
        words = [*words[:1], stem, *kind]
    return "~" + digest_of(" ".join(sorted(set(words))))[:16] if len(words) > 1 else ""


def family_of(profiles: Sequence[Profile], count: Callable[[str], int]) -> str | None:
    """A product's family. Shops word their titles differently, so it takes the wording with most siblings."""
    coded = [profile for profile in profiles if _model_stem(profile)]
    own = Counter(filter(None, map(family_term, coded or profiles)))
    return min(own, key=lambda term: (own[term] - count(term), term))[1:] if own else None


def _model_stem(profile: Profile) -> str:
    """The title's model code without its closing letters, where that is long enough to stand for the title."""
    stems = (code.stem for code in profile.codes if code.core in profile.word_set)
    return next((stem for stem in stems if len(stem) >= _TELLING_CODE and not stem.isdigit()), "")
