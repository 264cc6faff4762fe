"""Sibling variants: products whose titles are the same but for colour, size, quantity or pack."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b

from catalog.matching.codes import Code
from catalog.matching.vocabulary import COLOURS

_BY_CODE, _BY_WORDS = "^", "~"
_TELLING_STEM = 5


def family_term(words: list[str], codes: list[Code], traits: Mapping[str, list[str]], variant: str) -> str:
    """Equal for siblings. Empty for a title that says too little."""
    varying = {*traits.get("size", ()), *variant.replace("/", " ").split()}
    kept = [word for word in words if word[0] != "_" and word not in COLOURS and word not in varying]
    stems = (code.stem for code in codes if code.core in kept)
    if stem := next((stem for stem in stems if len(stem) >= _TELLING_STEM and not stem.isdigit()), ""):
        kept = [kept[0], stem, *traits.get("accessory", ()), *traits.get("model tier", ())]
    if len(kept) < 2:
        return ""
    digest = blake2b(" ".join(sorted(set(kept))).encode(), digest_size=7).hexdigest()
    return (_BY_CODE if stem else _BY_WORDS) + digest


def family_of(terms: Sequence[str], count: Callable[[str], int]) -> str | None:
    """A product's family, from its offers' terms. Shops' wordings differ: the one with most siblings wins."""
    own = Counter(filter(None, terms))
    return min(own, key=lambda term: (term[0] != _BY_CODE, own[term] - count(term), term), default=None)
