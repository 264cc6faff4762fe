"""Statements that SQLite and MySQL spell differently, and quick writes of many rows.

The writes go to the driver, since SQLAlchemy's handling of each value would cost more than storing it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnDefault, Connection, Dialect, Table

from storage.tables.jobs import mutex

T = TypeVar("T")
Rows = Sequence[Mapping[str, Any]]


def is_sqlite(db: Connection) -> bool:
    return db.dialect.name == "sqlite"


def placeholders(db: Connection, count: int = 1) -> str:
    """For SQL that goes straight to the driver."""
    return ", ".join(["?" if is_sqlite(db) else "%s"] * count)


def insertion(db: Connection, table: Table, names: Sequence[str] = ()) -> str:
    """An INSERT for the driver, which takes tuples of the named columns, or else of all in their order."""
    names = names or table.c.keys()
    quoted = ", ".join(map(db.dialect.identifier_preparer.quote, names))
    return f"INSERT INTO {table.name} ({quoted}) VALUES ({placeholders(db, len(names))})"


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Lists short enough for one `IN (…)` or one batch."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def upsert(
    db: Connection, table: Table, rows: Rows, *, replace: Sequence[str] = (), add: Sequence[str] = ()
) -> None:
    """Insert rows that all set the same columns. On a duplicate key, `replace` and `add` to columns."""
    if rows:
        given = tuple(rows[0])
        defaults = _defaults(table, given)
        names, filling = (*given, *defaults), defaults.values()
        sql = f"{insertion(db, table, names)} {_conflict_clause(is_sqlite(db), table, replace, add)}"
        values = [(*map(row.__getitem__, given), *filling) for row in rows]
        db.exec_driver_sql(sql, _converted(db, table, names, values))


@lru_cache(maxsize=256)
def _defaults(table: Table, given: tuple[str, ...]) -> dict[str, Any]:
    """Return the default of each other column that has one. All are constants."""
    others = (column for column in table.c if column.name not in given)
    return {each.name: each.default.arg for each in others if isinstance(each.default, ColumnDefault)}


def _conflict_clause(for_sqlite: bool, table: Table, replace: Sequence[str], add: Sequence[str]) -> str:
    new = "excluded.`{}`" if for_sqlite else "VALUES(`{}`)"
    changes = [f"`{name}` = {new.format(name)}" for name in replace]
    changes += [f"`{name}` = `{name}` + {new.format(name)}" for name in add]
    if for_sqlite:
        return f"ON CONFLICT DO UPDATE SET {', '.join(changes)}" if changes else "ON CONFLICT DO NOTHING"
    # INSERT IGNORE would also hide real errors, such as text that is too long.
    key = table.primary_key.columns[0].name
    return f"ON DUPLICATE KEY UPDATE {', '.join(changes) or f'`{key}` = `{key}`'}"


def update_by_id(db: Connection, table: Table, rows: Rows) -> None:
    """Update many rows, each named by its `id`. All must set the same columns."""
    if rows:
        names = tuple(name for name in rows[0] if name != "id")
        update_rows(db, table, names, list(map(itemgetter(*names, "id"), rows)))


def lock(db: Connection, name: str) -> None:
    """Make other transactions that lock this name wait for ours. On SQLite, all writers wait anyway."""
    if not is_sqlite(db):
        upsert(db, mutex, [{"name": name}])


RowValues = Sequence[Sequence[Any]]
Converter = Callable[[Any], Any] | None


def insert_rows(db: Connection, table: Table, names: tuple[str, ...], rows: RowValues) -> None:
    """`names` must hold every column that has a default."""
    if rows:
        db.exec_driver_sql(insertion(db, table, names), _converted(db, table, names, rows))


def update_rows(db: Connection, table: Table, names: tuple[str, ...], rows: RowValues) -> None:
    """Each row holds the values of `names`, then its id."""
    if rows:
        mark, quote = placeholders(db), db.dialect.identifier_preparer.quote
        changes = ", ".join(f"{quote(name)} = {mark}" for name in names)
        sql = f"UPDATE {table.name} SET {changes} WHERE id = {mark}"
        db.exec_driver_sql(sql, _converted(db, table, (*names, "id"), rows))


def _converted(
    db: Connection, table: Table, names: tuple[str, ...], rows: RowValues
) -> list[tuple[Any, ...]]:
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
