"""Reading what a page sent, and answering it."""

from flask import flash, redirect, request
from werkzeug import Response

from catalog.errors import InputError

_DIGITS = 18


def number_argument(name: str, default: int = 0) -> int:
    """From the address. What is no whole number gives the default."""
    text = request.args.get(name, "")
    return int(text) if _is_number(text) else default


def optional_id(name: str) -> int | None:
    return required_id(name) if request.form.get(name) else None


def required_id(name: str) -> int:
    text = request.form.get(name, "").strip()
    if not _is_number(text):
        raise InputError(f"{text[:40]!r} is not the number of a record.")
    return int(text)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _DIGITS


def done(message: str, url: str) -> Response:
    """Go to a page that says what was done."""
    flash(message)
    return redirect(url, 303)
