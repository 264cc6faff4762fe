"""Which offer a row is, so that the next load of the feed finds the same one."""

from collections.abc import Mapping
from hashlib import blake2b

from catalog import limits
from catalog.tabular.barcodes import cell_gtin, is_rounded
from parser.values import clean_text, condition_from

KEY_COLUMNS = ("id", "sku", "link")
VARIANT_COLUMNS = ("variant", "color", "size")
GROUP_VARIANT_COLUMNS = (*VARIANT_COLUMNS, "material", "pattern", "gender", "age_group")


class Identities:
    """A row is known by its id, else its SKU, else its link, else by what it describes.

    Only an id must be unique. Show every row to `observe` first, to find shared SKUs and links.
    """

    def __init__(self) -> None:
        # Hashes, because a million keys as text would not fit in the memory allowed.
        self._seen: set[int] = set()
        self._shared: set[int] = set()

    def observe(self, values: Mapping[str, str]) -> None:
        if "id" not in values and (key := values.get("sku") or values.get("link")):
            fingerprint = hash(key)
            (self._shared if fingerprint in self._seen else self._seen).add(fingerprint)

    def finish_observing(self) -> None:
        self._seen = set()

    def variant_id(self, values: Mapping[str, str]) -> str | None:
        """None if the row holds nothing to know it by."""
        if "id" in values:
            return _stored_form(values["id"])
        key = values.get("sku") or values.get("link")
        if key and hash(key) not in self._shared:
            return _stored_form(key) if "sku" in values else _digest(key)
        if "title" not in values:
            return None
        described = [values.get(column, "") for column in ("title", "brand", "mpn", *GROUP_VARIANT_COLUMNS)]
        barcode = cell_gtin(values.get("gtin", "")) or ""
        words = [" ".join(text.casefold().split()) for text in described]
        return _digest(key or "", barcode.lstrip("0"), condition_from(values.get("condition")), *words)


def _stored_form(key: str) -> str | None:
    if is_rounded(key):
        return None
    return key if clean_text(key, limits.NAME_LENGTH) == key else _digest(key)


def _digest(*parts: str) -> str:
    return "row-" + blake2b("\n".join(parts).encode(), digest_size=10).hexdigest()
