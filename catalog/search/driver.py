"""SQL that the driver takes with plain tuples, for statements too busy to go through the compiler."""

from sqlalchemy import Connection, Table

from catalog.db.statements import placeholders


def insertion(db: Connection, table: Table) -> str:
    """Takes rows in the order of the table's columns."""
    return f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) VALUES ({placeholders(db, len(table.c))})"
