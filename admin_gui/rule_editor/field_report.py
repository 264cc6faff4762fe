"""What each field reads on one page, with its receipt, for the editor's panel."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from admin_gui.rule_editor.fields import EDITED_FIELDS, Field, attribute_field
from catalog.money import amount_text
from catalog.offer import Offer, PageKind
from parser.reading import PageReading
from parser.rules.apply import offer_field
from parser.rules.blocks import selectors_of
from parser.rules.pointing import try_selectors
from site_rules.document import Document
from site_rules.model import PageRule, Rules
from site_rules.paging import fitting_block

_VALUE_LENGTH = 300


def page_report(
    document: Document, reading: PageReading, rules: Rules, as_list: bool | None, peers: Sequence[Document]
) -> dict[str, Any]:
    """`reading` is the parser's, under `rules`: it has the values of fields that have no rule."""
    block = fitting_block(rules, document)
    is_list = reading.kind is PageKind.LISTING if as_list is None else as_list
    if block and block.is_listing != is_list:
        block = None
    offers = reading.offers if is_list == (reading.kind is PageKind.LISTING) else ()
    fields = [
        *(
            field
            for field in EDITED_FIELDS
            if is_list or not field.is_for_lists or (block and block.link and field.key == "link")
        ),
        *map(attribute_field, block.attributes if block else ()),
    ]
    fitting = [peer for peer in peers if block and fitting_block(rules, peer) is block]
    return {
        "is_list": is_list,
        "kind": reading.kind.value,
        "offers": sum(offer.price is not None for offer in reading.offers),
        "error": reading.error,
        "needs_javascript": reading.needs_javascript,
        "block": block
        and {
            "url": block.url,
            "when": [selector.as_table() for selector in block.when],
            "peers": len(peers),
            "fitting_peers": len(fitting),
        },
        "fields": [
            field._asdict() | _field_report(field, document, offers, rules, block or PageRule(), fitting)
            for field in fields
        ],
    }


def _field_report(
    field: Field,
    document: Document,
    offers: Sequence[Offer],
    rules: Rules,
    block: PageRule,
    peers: Sequence[Document],
) -> dict[str, Any]:
    selectors = selectors_of(block, field.key)
    name = offer_field(field.key)
    holders = [offer for offer in offers if name in offer.receipts]
    receipt = holders[0].receipts[name] if holders else None
    report: dict[str, Any] = {
        "selectors": [selector.as_table() for selector in selectors],
        "value": shown_value(holders[0], name) if holders else None,
        "receipt": receipt and receipt._asdict(),
        "nodes": (),
    }
    if not selectors:
        return report
    if found := try_selectors(document, field.key, selectors, rules):
        is_ours = receipt and receipt.source == "rule"
        report |= {"value": _worded(field.key, found.value), "nodes": found.nodes}
        if not is_ours:
            report["receipt"] = {"source": "rule", "path": str(selectors[0]), "text": found.text}
    if block.item and holders:
        report["items"] = [len(holders), len(offers)]
    elsewhere = (try_selectors(peer, field.key, selectors, rules) for peer in peers)
    return report | {"elsewhere": [other and _worded(field.key, other.value) for other in elsewhere]}


def shown_value(offer: Offer, name: str) -> str:
    value = getattr(offer, name)
    if isinstance(value, Decimal):
        return f"{amount_text(value, offer.currency)} {offer.currency or ''}".strip()
    if name == "attributes":
        value = ", ".join(f"{key}: {text}" for key, text in value.items())
    return "" if value is None else _worded(name, str(value))


def _worded(name: str, value: str) -> str:
    return value.replace("_", " ") if name == "availability" else value[:_VALUE_LENGTH]
