"""The admin's logins and background tasks."""

from sqlalchemy import BigInteger, Column, Index, String, Text

from catalog.db.columns import Digest, Id, Json, Moment
from catalog.db.tables.base import id_column, table

admin_login = table(
    "admin_login",
    Column("digest", Digest, primary_key=True),
    Column("created_at", Moment, nullable=False),
    info={"derived": True},
)

# The columns are described on admin_gui.tasks.records.Task.
admin_task = table(
    "admin_task",
    id_column(),
    Column("kind", String(32), nullable=False),
    # Null for work that is not one shop's, or that outlives it.
    Column("shop_id", Id),
    Column("title", Text, nullable=False),
    Column("next_url", Text),
    Column("worker_id", Digest, nullable=False),
    Column("state", String(16), nullable=False),
    Column("done", BigInteger, nullable=False, default=0),
    Column("total", BigInteger),
    Column("note", Text),
    Column("result", Json),
    Column("error", Text),
    Column("created_at", Moment, nullable=False),
    Index(None, "kind", "shop_id"),
    sqlite_autoincrement=True,
    info={"derived": True},
)
