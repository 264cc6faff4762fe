"""Makes the schema on first use."""

from pathlib import Path

from sqlalchemy import inspect

from catalog.db.database import Database
from catalog.db.tables import metadata


def ensure_schema(database: Database, data_dir: Path) -> None:
    with database.read() as db:
        if inspect(db).has_table("shop"):
            return
        if database.is_sqlite:
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.write() as db:
        metadata.create_all(db)
