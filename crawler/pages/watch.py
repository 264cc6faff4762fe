"""Tells a block or an outage from a few bad pages, within a few requests."""

import time

from catalog.shops import Health
from crawler.context import VisitContext
from crawler.net.errors import HaltError
from crawler.pages.loader import Answer, Loader

_REFUSALS_IN_A_ROW = 3
_FAILURES_IN_A_ROW = 5
# How many such runs may pass while a page that worked before still does.
_RUNS_OF_REFUSALS = 1
_RUNS_OF_FAILURES = 4
_FRONT_PAGE_SECONDS = 60
_LOSSES_BETWEEN_CHECKS = 20


def halt_for(answer: Answer, url: str) -> HaltError:
    if answer.is_refusal:
        return HaltError(f"The shop refuses Nakup. At {url} {answer.cause}.", Health.BLOCKED)
    return HaltError(
        f"The shop seems to be down. The request for {url} failed: {answer.cause}.", Health.FAILING
    )


class Watch:
    def __init__(self, context: VisitContext, loader: Loader) -> None:
        self._context = context
        self._loader = loader
        self.successes = 0
        self._last_good: str | None = None
        self._refusals = self._failures = self._runs = 0
        self._last_trouble: HaltError | None = None
        self._front_page_seen = float("-inf")
        self._losses = 0

    def note_success(self, url: str) -> None:
        self.successes += 1
        self._last_good = url
        self._refusals = self._failures = self._runs = 0
        self._last_trouble = None

    def note_front_page(self) -> None:
        self._front_page_seen, self._losses = time.monotonic(), 0

    async def note_trouble(self, answer: Answer, url: str) -> None:
        """Raises HaltError when the trouble is the whole shop's."""
        halt = self._last_trouble = halt_for(answer, url)
        self._refusals += answer.is_refusal
        self._failures += not answer.is_refusal
        if answer.reply.status == 429:
            # It has been waited for and tried again already.
            raise halt
        if self._refusals < _REFUSALS_IN_A_ROW and self._failures < _FAILURES_IN_A_ROW:
            return
        self._runs += 1
        is_long = self._runs > (_RUNS_OF_REFUSALS if answer.is_refusal else _RUNS_OF_FAILURES)
        if answer.is_challenge or is_long or not await self._still_answers(self._last_good):
            raise halt
        self._refusals = self._failures = 0

    async def before_loss(self) -> None:
        """Raises HaltError if the front page is gone as well: a broken server may answer only 404."""
        self._losses += 1
        is_recent = time.monotonic() - self._front_page_seen < _FRONT_PAGE_SECONDS
        home_url = self._context.state.home_url
        if home_url and not (is_recent and self._losses <= _LOSSES_BETWEEN_CHECKS):
            answer = await self._loader.load(home_url)
            if not answer.is_sound:
                raise halt_for(answer, home_url)
            self.note_front_page()

    def conclude(self) -> None:
        """Raises HaltError if a visit that was too short for a run of trouble still met little else."""
        if self._last_trouble and self._refusals > self.successes:
            raise self._last_trouble

    async def _still_answers(self, url: str | None) -> bool:
        url = url or self._context.state.home_url
        return url is not None and (await self._loader.load(url)).is_sound
