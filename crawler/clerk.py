"""Database work for the event loop: one thread does it, many shops' jobs to a transaction."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from catalog.db.database import Database
from catalog.errors import StorageError
from catalog.jobs.stages import Stage, count_work

T = TypeVar("T")
Job = Callable[[Connection], Any]

_JOBS_A_TRANSACTION = 16


async def to_the_end(future: "asyncio.Future[T]") -> T:
    """A thread cannot be cancelled, so a task that is must wait for it before it tidies up."""
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        future.exception()
        raise


async def in_thread(threads: Executor | None, work: Callable[..., T], *arguments: Any) -> T:
    return await to_the_end(asyncio.get_running_loop().run_in_executor(threads, work, *arguments))


class Clerk:
    """A job may run twice, if its first transaction is rolled back."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="crawl-clerk")
        self._waiting: list[tuple[Job, asyncio.Future[Any]]] = []
        self._serving: asyncio.Task[None] | None = None
        self.work_done: Counter[Stage] = Counter()
        """Add to it; it is written with the next transaction."""

    async def run(self, job: Callable[[Connection], T]) -> T:
        """The job's result, once it is committed."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, future))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve(), name="crawl clerk")
        return await to_the_end(future)

    def close(self) -> None:
        self._thread.shutdown()

    async def _serve(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:_JOBS_A_TRANSACTION], self._waiting[_JOBS_A_TRANSACTION:]
            error = await self._commit(group)
            if error is None:
                continue
            # Find the job at fault, unless the database itself is: then none need wait to hear it.
            is_away = isinstance(error, StorageError) and await self._commit([]) is not None
            if is_away:
                group, self._waiting = group + self._waiting, []
            for member in group:
                own_error = error if is_away or len(group) == 1 else await self._commit([member])
                if own_error:
                    member[1].set_exception(own_error)

    async def _commit(self, group: Sequence[tuple[Job, "asyncio.Future[Any]"]]) -> BaseException | None:
        counts, self.work_done = self.work_done, Counter()
        work = partial(_do_all, [job for job, _ in group], counts)
        done = asyncio.get_running_loop().run_in_executor(self._thread, self._database.retrying, work)
        await asyncio.wait([done])
        if error := done.exception():
            self.work_done += counts
            return error
        for (_, future), result in zip(group, done.result(), strict=True):
            future.set_result(result)
        return None


def _do_all(jobs: Sequence[Job], counts: Counter[Stage], db: Connection) -> list[Any]:
    results = [job(db) for job in jobs]
    for stage, items in sorted(counts.items()):
        count_work(db, stage, items)
    return results
