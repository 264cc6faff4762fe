"""The limit on a dotted key in TOML, over whose parts tomllib takes quadratic time and memory."""

import re

from catalog import limits

_PART = r"""\.[ \t]*(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*"""
_ENDLESS_KEY = re.compile(rf"(?:{_PART}){{{limits.TOML_KEY_NESTING}}}")


def has_endless_key(text: str) -> bool:
    return _ENDLESS_KEY.search(text) is not None
