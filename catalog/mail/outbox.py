"""Mail is queued in the transaction that calls for it, so a crash neither loses nor invents any."""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from catalog.clock import utc_now
from catalog.db.tables.alerts import outbox


class Mail(NamedTuple):
    recipient: str
    subject: str
    body: str
    """Plain text."""
    unsubscribe_url: str | None = None
    alert_id: int | None = None


class OutboxState(NamedTuple):
    waiting: int
    error: str | None
    """Why a waiting mail could not be sent."""


def queue_mail(db: Connection, mail: Mail) -> None:
    now = utc_now()
    db.execute(
        insert(outbox).values(**mail._asdict(), message_id=secrets.token_hex(16), created_at=now, due_at=now)
    )


def outbox_state(db: Connection) -> OutboxState:
    return OutboxState(*db.execute(select(func.count(), func.max(outbox.c.error))).one())
