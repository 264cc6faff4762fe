"""Watches for the parser's verdicts on behalf of all waiting visits, with one query for them all."""

import asyncio
from contextlib import suppress

from sqlalchemy import bindparam, exists, select

from catalog.db.database import Database
from catalog.db.statements import chunks
from catalog.db.tables.pages import verdict
from catalog.db.tables.shops import shop
from catalog.errors import StorageError
from crawler.clerk import in_thread

_LOOK_SECONDS = 0.05
_JUDGED = select(shop.c.id).where(
    shop.c.id.in_(bindparam("ids", expanding=True)), exists().where(verdict.c.shop_id == shop.c.id)
)


class Lookout:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[int, asyncio.Event] = {}
        self._watching: asyncio.Task[None] | None = None

    async def wait(self, shop_id: int, seconds: float) -> None:
        """Until the shop has a verdict, or for that long."""
        news = self._waiting[shop_id] = asyncio.Event()
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch(), name="crawl lookout")
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await news.wait()
        finally:
            del self._waiting[shop_id]

    async def _watch(self) -> None:
        while self._waiting:
            # The visits report an outage themselves, when their time is up.
            with suppress(StorageError):
                for shop_id in await in_thread(None, self._judged, list(self._waiting)):
                    if news := self._waiting.get(shop_id):
                        news.set()
            await asyncio.sleep(_LOOK_SECONDS)

    def _judged(self, shop_ids: list[int]) -> list[int]:
        with self._database.read() as db:
            return [id_ for chunk in chunks(shop_ids) for id_ in db.scalars(_JUDGED, {"ids": chunk})]
