"""Shops and the versions of their rules."""

from sqlalchemy import Boolean, Column, Double, Integer, String, Text

from catalog import limits
from catalog.db.columns import Amount, LongText, Moment
from catalog.db.tables.base import id_column, owner_column, table

shop = table(
    "shop",
    id_column(),
    Column("name", String(limits.NAME_LENGTH), nullable=False, unique=True),
    Column("url", Text),
    Column("feed_url", Text),
    Column("allow_private", Boolean, nullable=False, default=False),
    Column("is_paused", Boolean, nullable=False, default=False),
    Column("delay", Double),
    Column("daily_pages", Integer),
    Column("daily_megabytes", Integer),
    Column("shipping_fee", Amount),
    Column("free_shipping_from", Amount),
    Column("rules_version", Integer, nullable=False, default=0),
    Column("health", String(16), nullable=False, default="new"),
    Column("health_reason", Text),
    Column("platform", String(32)),
    Column("created_at", Moment, nullable=False),
    sqlite_autoincrement=True,
)

rule_version = table(
    "rule_version",
    owner_column("shop", primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("text", LongText, nullable=False),
    Column("note", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
)
