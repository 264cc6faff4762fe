"""What shoppers leave behind: reports, counted clicks, fruitless searches. None of it names a visitor."""

from sqlalchemy import Column, Date, Integer, String, Text

from catalog import limits
from catalog.db.columns import Digest, Id, Moment
from catalog.db.tables.base import id_column, owner_column, table

report = table(
    "report",
    id_column(),
    Column("kind", String(8), nullable=False),
    Column("product_id", Id, nullable=False, index=True),
    Column("offer_id", Id),
    # What the shopper saw, which may have changed or gone by the time the report is read.
    Column("title", Text, nullable=False),
    Column("shop", String(limits.NAME_LENGTH)),
    Column("shown_price", String(32)),
    Column("message", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("resolved_at", Moment, index=True),
    sqlite_autoincrement=True,
)

click_count = table(
    "click_count",
    owner_column("shop", primary_key=True),
    Column("day", Date, primary_key=True),
    Column("clicks", Integer, nullable=False),
)

missed_search = table(
    "missed_search",
    Column("digest", Digest, primary_key=True),
    Column("text", Text, nullable=False),
    Column("searches", Integer, nullable=False),
    Column("last_at", Moment, nullable=False),
)
