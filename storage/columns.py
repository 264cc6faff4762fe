"""Column types that behave alike on SQLite and MySQL."""

import json
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from sqlalchemy import BigInteger, DateTime, Dialect, Integer, LargeBinary, String, Text, TypeDecorator
from sqlalchemy.dialects import mysql

from common.money import PLACES

# SQLite numbers rows by itself only for a key declared as INTEGER, which is 64 bits wide there.
Id = BigInteger().with_variant(Integer(), "sqlite")
Blob = LargeBinary().with_variant(mysql.MEDIUMBLOB(), "mysql")
LongText = Text().with_variant(mysql.MEDIUMTEXT(), "mysql")
Digest = String(32)

_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Amount(TypeDecorator[Decimal]):
    """Money, stored as a whole number of ten-thousandths because SQLite has no exact decimal type."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else int(Decimal(value).scaleb(PLACES).to_integral_value(ROUND_HALF_UP))

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-PLACES)


def _as_sqlite_time(value: datetime | None) -> str | None:
    """Spell a time as SQLAlchemy would, several times as fast."""
    return None if value is None else value.astimezone(UTC).isoformat(" ", "microseconds")[:-6]


class UtcDateTime(TypeDecorator[datetime]):
    """A time in UTC, to the microsecond."""

    impl = DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return _as_sqlite_time if dialect.name == "sqlite" else super().bind_processor(dialect)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class Json(TypeDecorator[Any]):
    """JSON kept as text: MySQL's own JSON type would reorder keys, and MariaDB has none."""

    impl = LongText
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        text = _encode_json(value)
        # Half a surrogate pair, as broken JSON on a page can give, cannot be stored.
        return text if text.isascii() else text.encode(errors="replace").decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
