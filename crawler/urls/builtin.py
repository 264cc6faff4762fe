"""The URLs that no crawl needs, told by their look alone: actions, files, searches and filters."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from urllib.parse import unquote

from catalog import limits
from crawler.urls import known
from crawler.urls.normal import Address, Parameter
from crawler.urls.reasons import Skip

_PAGE_EXTENSION = re.compile(r"\.(?:php\d?|s?html?|aspx?|jsp|cfm|cgi|do|js|json)$", re.IGNORECASE)
_ROUTE_PARTS = re.compile(r"[/.|]")
_COUNTED = re.compile(r"[\d:,]+|[A-Z]{3}|eur|usd|gbp|chf|czk|pln|huf|sek|dkk|nok|cad|aud|jpy")
_NUMBER = re.compile(r"\d+")
_YES = ("", "1", "true", "yes")
_REPEATS = 3


def builtin_skip(address: Address, platform: str | None = None, base: Collection[str] = ()) -> Skip | None:
    """`base` holds the segments of the shop's own address, which open a path as `/` does."""
    segments = address.segments
    words = [_PAGE_EXTENSION.sub("", segment) for segment in segments]
    opening = _after_prefixes(words, base)
    if _is_action_path(words, opening) or any(map(_is_action_parameter, address.parameters)):
        return Skip.ACTION
    _, dot, extension = address.path.rpartition(".")
    if dot and known.is_file_extension(extension):
        return Skip.FILE
    if _is_search(opening, address):
        return Skip.SEARCH
    if opening and known.skipped_on(platform, "machinery")(opening[0]):
        return Skip.MACHINERY
    if any(known.skipped_on(platform, "filters")(parameter.name) for parameter in address.parameters):
        return Skip.FILTER
    return Skip.ENDLESS if _is_endless(segments, address) else None


def is_view_of(address: Address, page: Address) -> bool:
    """Whether a link is the page's own print view. The word alone proves nothing: shops sell prints."""
    if not _names_a_view(address) or _names_a_view(page):
        return False
    if address.path == page.path:
        return True
    return bool(set(_NUMBER.findall(address.target)) & set(_NUMBER.findall(page.target)))


def _names_a_view(address: Address) -> bool:
    last = _PAGE_EXTENSION.sub("", address.path.rstrip("/").rpartition("/")[2])
    flags = (
        word for p in address.parameters for word in (*_route_words(p), p.name if p.value in _YES else "")
    )
    return any(map(known.is_view, [last, *flags]))


def _after_prefixes(words: Sequence[str], base: Collection[str]) -> Sequence[str]:
    for place, word in enumerate(words):
        if not (word in base or word == "index" or known.is_path_prefix(word)):
            return words[place:]
    return ()


def _is_action_path(words: Sequence[str], opening: Sequence[str]) -> bool:
    if any(map(known.is_action_anywhere, words)):
        return True
    if any(known.is_verb(verb) and _is_area(area) for area, verb in pairwise(words)):
        return True
    if known.is_action_after_id(_step_after_id(words)):
        return True
    if not opening:
        return False
    if known.is_ambiguous_area(opening[0]):
        return not known.is_harmless_alone(opening[0]) and all(map(_COUNTED.fullmatch, opening[1:]))
    return known.is_action_area(opening[0])


def _step_after_id(words: Sequence[str]) -> str:
    return words[-1] if len(words) > 1 and words[-2].isdecimal() else ""


def _is_area(word: str) -> bool:
    return known.is_action_area(word) or known.is_ambiguous_area(word)


def _is_action_parameter(parameter: Parameter) -> bool:
    if known.is_action_name(parameter.name) or (_is_area(parameter.name) and known.is_verb(parameter.value)):
        return True
    is_command = known.is_command_name(parameter.name)
    return any(
        known.is_action_anywhere(word)
        or (_is_area(word) and not known.is_harmless_alone(word))
        or (is_command and (known.is_verb(word) or known.is_action_name(word)))
        for word in _route_words(parameter)
    )


def _route_words(parameter: Parameter) -> list[str]:
    if known.is_command_name(parameter.name) or known.is_routing_name(parameter.name):
        return _ROUTE_PARTS.split(unquote(parameter.value))
    return []


def _is_search(opening: Sequence[str], address: Address) -> bool:
    words = [*opening[:1], *(word for parameter in address.parameters for word in _route_words(parameter))]
    return any(map(known.is_search, words)) and not any(
        known.is_category_name(p.name) for p in address.parameters
    )


def _is_endless(segments: Sequence[str], address: Address) -> bool:
    if len(segments) > limits.PATH_SEGMENTS or len(address.parameters) > limits.URL_PARAMETERS:
        return True
    # Numbers repeat in honest paths, as in `/c/1/1/1`; and so does a word, as in `/tea/tea/tea`.
    words = [segment for segment in segments if not segment.isdecimal()]
    return len(words) > _REPEATS and max(Counter(words).values()) >= _REPEATS
