"""Registers the shops of a pasted list or a file. They stay paused until the operator says go."""

from typing import NamedTuple

from catalog import limits
from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.errors import InputError
from catalog.shop_lists import ShopList, read_shop_list
from catalog.shops import Shop, add_shop, shop_at
from catalog.text_files import decode_text

_SHOPS_A_TRANSACTION = 50


class Added(NamedTuple):
    new: list[Shop]
    known: list[Shop]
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
        raise InputError(" ".join(listed.problems[:3]) or "Paste a shop's address, or choose a file of them.")
    return listed


def _too_many() -> InputError:
    return InputError(f"Add {limits.SHOPS_ADDED_AT_ONCE:,} shops at a time at most.")


def add_paused(database: Database, listed: ShopList, allow_private: bool) -> Added:
    added = Added([], [], list(listed.problems))
    for entries in chunks(listed.shops, _SHOPS_A_TRANSACTION):
        with database.write() as db:
            for entry in entries:
                try:
                    if shop := shop_at(db, entry.url):
                        added.known.append(shop)
                    else:
                        options = {"allow_private": allow_private, "is_paused": True}
                        added.new.append(add_shop(db, entry.url, name=entry.name, **options))
                except InputError as error:
                    added.problems.append(f"Line {entry.line}: {error}")
    return added
