"""Barcodes that a spreadsheet took for numbers."""

import re
import unicodedata
from decimal import Decimal

from catalog.gtin import valid_gtin

_SCIENTIFIC = re.compile(r"[1-9][.,]([0-9]{1,15})E\+?([0-9]{1,2})", re.I)
_WHOLE = re.compile(r"([0-9]+)[.,]0+|([0-9]{1,3}(?:[.,'’][0-9]{3})+)")
_LIST_MARKS = re.compile(r"[,;|/]")


def is_rounded(text: str) -> bool:
    """Whether digits were lost for good, as in `4.00638E+12`."""
    found = _SCIENTIFIC.fullmatch(text)
    return found is not None and len(found[1]) < int(found[2])


def _whole_number(text: str) -> str:
    """The digits of `4006381333931.0` or `4.006381333931E+12`. Other text stays as it is."""
    if _SCIENTIFIC.fullmatch(text) and not is_rounded(text):
        text = f"{Decimal(text.replace(',', '.')):f}"
    found = _WHOLE.fullmatch(text)
    return (found[1] or re.sub(r"\D", "", found[2])) if found else text


def cell_gtin(text: str) -> str | None:
    """The cell's first valid barcode, with the leading zero that a UPC lost put back."""
    text = unicodedata.normalize("NFKC", text)
    digits = text if text.isdigit() else _LIST_MARKS.split(_whole_number(text))[0].strip()
    if len(digits) == 11:
        digits = digits.zfill(12)
    return valid_gtin(digits)
