"""The category tree. `category` stays empty, and the bundled tree applies, until the first edit."""

from sqlalchemy import Column, String, Text

from catalog import limits
from catalog.db.columns import Digest, Id, Json
from catalog.db.tables.base import id_column, owner_column, table

category = table(
    "category",
    id_column(),
    Column("parent_id", Id),
    Column("name", String(limits.NAME_LENGTH), nullable=False),
    Column("words", Json, nullable=False),
    sqlite_autoincrement=True,
)

# The operator's word on where one shop's breadcrumb, and all below it, belongs.
category_override = table(
    "category_override",
    owner_column("shop", primary_key=True),
    Column("digest", Digest, primary_key=True),
    Column("breadcrumb", Text, nullable=False),
    Column("category_id", Id, nullable=False),
)
