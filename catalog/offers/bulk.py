"""Writes many rows at once. SQLAlchemy's own handling of each value would cost more than storing it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect, Table

from catalog.db.statements import insertion, placeholders

Rows = Sequence[Sequence[Any]]
Converter = Callable[[Any], Any] | None


def insert_rows(db: Connection, table: Table, names: tuple[str, ...], rows: Rows) -> None:
    """`names` must hold every column that has a default."""
    if rows:
        db.exec_driver_sql(insertion(db, table, names), _converted(db, table, names, rows))


def update_rows(db: Connection, table: Table, names: tuple[str, ...], rows: Rows) -> None:
    """Each row holds the values of `names`, then its id."""
    if rows:
        mark, quote = placeholders(db), db.dialect.identifier_preparer.quote
        changes = ", ".join(f"{quote(name)} = {mark}" for name in names)
        sql = f"UPDATE {table.name} SET {changes} WHERE id = {mark}"
        db.exec_driver_sql(sql, _converted(db, table, (*names, "id"), rows))


def _converted(db: Connection, table: Table, names: tuple[str, ...], rows: Rows) -> list[tuple[Any, ...]]:
    pairs = zip(_converters(db.dialect, table, names), zip(*rows, strict=True), strict=True)
    return list(zip(*(_column(convert, values) for convert, values in pairs), strict=True))


def _column(convert: Converter, values: Sequence[Any]) -> Sequence[Any]:
    if convert is None:
        return values
    # The rows of a batch mostly share their times and flags.
    if isinstance(values[0], datetime | bool):
        known = {value: convert(value) for value in set(values)}
        return [known[value] for value in values]
    return [None if value is None else convert(value) for value in values]


@lru_cache(maxsize=256)
def _converters(dialect: Dialect, table: Table, names: tuple[str, ...]) -> list[Converter]:
    return [table.c[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names]
