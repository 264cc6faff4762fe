"""The stages from the frontier to the index, each with its rate and backlog."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from admin_gui.care.facts import ShopFacts
from catalog.clock import utc_now
from catalog.db.tables.pages import image
from catalog.db.tables.shops import shop
from catalog.jobs.stages import Stage, work_done
from catalog.mail.outbox import outbox_state
from catalog.publish import count_unmatched, count_unpublished

_RATE_SPAN = timedelta(minutes=5)
_WORDS = {
    Stage.FETCH: ("Fetch", "page"),
    Stage.PARSE: ("Read", "page"),
    Stage.IMAGES: ("Pictures", "picture"),
    Stage.MATCH: ("Match", "offer"),
    Stage.INDEX: ("Index", "product"),
    Stage.MAIL: ("Mail", "mail"),
}


class Step(NamedTuple):
    stage: Stage
    label: str
    noun: str
    backlog: int
    per_minute: float
    last_day: int
    ever: int


def pipeline_flow(db: Connection, shops: list[ShopFacts]) -> list[Step]:
    """The fetch stage's backlog is the frontier: the due addresses of shops that are not paused."""
    backlogs = {
        Stage.FETCH: sum(facts.due_urls for facts in shops if not facts.shop.is_paused),
        Stage.PARSE: sum(facts.waiting_pages for facts in shops),
        Stage.IMAGES: _count_due_images(db),
        Stage.MATCH: count_unmatched(db),
        Stage.INDEX: count_unpublished(db),
        Stage.MAIL: outbox_state(db).waiting,
    }
    now = utc_now()
    # Work is counted by whole minutes.
    since = (now - _RATE_SPAN).replace(second=0, microsecond=0)
    minutes = (now - since) / timedelta(minutes=1)
    lately, last_day, ever = work_done(db, since), work_done(db, now - timedelta(days=1)), work_done(db)
    return [
        Step(stage, *words, backlogs[stage], lately[stage] / minutes, last_day[stage], ever[stage])
        for stage, words in _WORDS.items()
    ]


def _count_due_images(db: Connection) -> int:
    active = select(shop.c.id).where(~shop.c.is_paused)
    query = select(func.count()).where(image.c.shop_id.in_(active), image.c.due_at <= utc_now())
    return db.execute(query).scalar_one()
