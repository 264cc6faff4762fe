"""The MySQL schema as SQL, for operators who make the tables themselves."""

from typing import Any

from sqlalchemy import create_mock_engine

from catalog.db.revisions import VERSION_TABLE, known_revisions
from catalog.db.tables import metadata

_HEADING = (
    "-- Nakup's schema for MySQL and MariaDB, written by `nakup db schema`. Nakup also makes it by itself."
)


def mysql_schema() -> str:
    tables: list[str] = []
    indexes: list[str] = []

    def collect(statement: Any, *_: object, **__: object) -> None:
        lines = str(statement.compile(dialect=engine.dialect)).strip().splitlines()
        text = "\n".join(line.rstrip().replace("\t", "  ") for line in lines)
        (tables if text.startswith("CREATE TABLE") else indexes).append(f"{text};")

    engine = create_mock_engine("mysql://", collect)
    metadata.create_all(engine, checkfirst=False)
    version = (
        f"CREATE TABLE {VERSION_TABLE.name} (version_num VARCHAR(32) NOT NULL PRIMARY KEY);\n"
        f"INSERT INTO {VERSION_TABLE.name} VALUES ('{known_revisions()[-1]}');"
    )
    # A table's indexes come in no fixed order.
    return "\n\n".join([_HEADING, *tables, "\n".join(sorted(indexes)), version]) + "\n"
