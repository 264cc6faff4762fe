"""A shop's rules, as the database has them."""

from functools import lru_cache

from sqlalchemy import Connection

from catalog.rule_versions import rule_text
from catalog.shops import Shop
from site_rules.loader import parse_rules
from site_rules.model import Rules

_parsed = lru_cache(maxsize=1024)(parse_rules)


def rules_for(db: Connection, shop: Shop) -> Rules:
    """The version that `shop` names. A shop without rules has the empty ones."""
    return _parsed(rule_text(db, shop.id, shop.rules_version), f"the rules of {shop.name}")
