"""Registers the shops of a pasted list or a file. They stay paused until the operator says go."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flask import current_app

from admin_gui.shops.probing import start_probe
from admin_gui.tasks.runner import Job, current_runner
from catalog import limits
from catalog.errors import InputError
from catalog.shop_lists import ShopList, read_shop_list
from catalog.shops import add_shop, shop_at
from catalog.text_files import decode_text
from catalog.wording import counted
from search_web.context import current_database

ADDING = "adding"


class Added(NamedTuple):
    new: list[int]
    """Shop ids, as are `known`."""
    known: list[int]
    problems: list[str]


def listed_shops(pasted: str, upload: bytes) -> ShopList:
    if len(upload) + len(pasted) > limits.SHOP_LIST_BYTES:
        raise InputError(f"A list of shops may have {limits.SHOP_LIST_BYTES // limits.MB} MB at most.")
    if upload.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("This file is a workbook. Save it as CSV, and upload that.")
    texts = [decode_text(pasted.encode(errors="replace")), decode_text(upload)]
    if (
        sum(bool(line.strip(" \t,;")) for text in texts for line in text.split("\n"))
        > 2 * limits.SHOPS_ADDED_AT_ONCE
    ):
        raise _too_many()
    lists = [read_shop_list(text) for text in texts]
    listed = ShopList(lists[0].shops + lists[1].shops, lists[0].problems + lists[1].problems)
    if len(listed.shops) > limits.SHOPS_ADDED_AT_ONCE:
        raise _too_many()
    if not listed.shops:
        raise InputError(
            " ".join(listed.problems[:3]) or "No address was found. Paste one, or choose a file of them."
        )
    return listed


def _too_many() -> InputError:
    return InputError(f"Add {limits.SHOPS_ADDED_AT_ONCE:,} shops at a time at most.")


def start_adding(listed: ShopList, allow_private: bool) -> int:
    """Returns the id of a task whose result is an `Added`."""
    context = current_app.app_context()

    def work(job: Job) -> dict[str, Any]:
        with context:
            return add_and_probe(listed, allow_private, job.report)._asdict()

    return current_runner().start(ADDING, f"Adding {counted(len(listed.shops), 'shop')}", work)


def add_and_probe(
    listed: ShopList, allow_private: bool, on_progress: Callable[[int, int], object] | None = None
) -> Added:
    added = Added([], [], list(listed.problems))
    for done, entry in enumerate(listed.shops):
        if on_progress:
            on_progress(done, len(listed.shops))
        try:
            with current_database().write() as db:
                known = shop_at(db, entry.url)
                shop = known or add_shop(
                    db, entry.url, name=entry.name, allow_private=allow_private, is_paused=True
                )
        except InputError as error:
            added.problems.append(f"Line {entry.line}: {error}")
            continue
        if not known:
            added.new.append(shop.id)
            start_probe(shop)
        elif shop.id not in added.new + added.known:
            added.known.append(shop.id)
    return added
