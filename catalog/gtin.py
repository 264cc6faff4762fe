"""Barcode numbers: EAN, UPC and ISBN-13."""

import re

_DIGITS = re.compile(r"[0-9]{8}|[0-9]{12,14}")
_SPACING = re.compile(r"[\s-]+")


def check_digit(digits: str) -> str:
    """The digit that completes a barcode."""
    total = sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(digits)))
    return str(-total % 10)


def valid_gtin(value: object) -> str | None:
    """The barcode's digits as the shop wrote them, or None unless its check digit holds."""
    digits = _SPACING.sub("", str(value)) if isinstance(value, str | int) else ""
    if not _DIGITS.fullmatch(digits) or not digits.strip("0"):
        return None
    return digits if check_digit(digits[:-1]) == digits[-1] else None


def gtin_key(gtin: str) -> str:
    """One spelling for the 8, 12, 13 and 14 digit forms of a barcode."""
    return gtin.zfill(14)
