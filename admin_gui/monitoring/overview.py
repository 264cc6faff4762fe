"""Loads the state of the whole site, which the dashboard, the digest and the metrics all show."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from admin_gui.monitoring.problems import ProblemKind, ShopProblem, diagnose, problem_kinds
from admin_gui.monitoring.shop_stats import ShopStats, load_shop_stats
from catalog.alerts.outbox import outbox_state
from catalog.matching.suggestions import count_suggestions
from catalog.offers.rate_problems import find_rate_problems
from catalog.price_checks.review import count_held_prices
from catalog.publish import count_unmatched, count_unpublished
from common import limits
from common.clock import utc_now
from common.errors import NotFoundError
from common.settings import Settings
from common.text import counted
from search_web.analytics.counts import list_missed_searches
from search_web.analytics.reports import count_open_reports
from storage.leases import WorkerRecord, live_workers
from storage.owner_requests import count_open_requests
from storage.shops import Shop, all_shops, get_shop
from storage.stage_counts import Stage, work_done
from storage.tables.shops import image, shop

ADMIN_TASKS_ROLE = "admin tasks"
"""The role of a web process while it runs tasks."""

# Commands such as `nakup crawl` are workers too, but visit only the shops that they were given.
_CRAWLING_ROLES = {"worker", "worker (crawl)"}
_ONLY_CRAWLING_ROLE = "worker (crawl)"


class WorkerStatus(NamedTuple):
    """The live workers, apart from web processes that run admin tasks."""

    alive: list[WorkerRecord]

    @property
    def crawls(self) -> bool:
        """Whether shops are visited as they come due."""
        return any(worker.role in _CRAWLING_ROLES for worker in self.alive)

    @property
    def parses(self) -> bool:
        """Whether stored pages are read, and their offers matched and indexed."""
        return any(worker.role != _ONLY_CRAWLING_ROLE for worker in self.alive)


def load_worker_status(db: Connection) -> WorkerStatus:
    return WorkerStatus([worker for worker in live_workers(db) if worker.role != ADMIN_TASKS_ROLE])


_RATE_SPAN = timedelta(minutes=5)
_STAGE_LABELS = {
    Stage.FETCH: ("Fetch", "page"),
    Stage.PARSE: ("Read", "page"),
    Stage.IMAGES: ("Pictures", "picture"),
    Stage.MATCH: ("Match", "offer"),
    Stage.INDEX: ("Index", "product"),
    Stage.MAIL: ("Mail", "mail"),
}


class ShopReport(NamedTuple):
    """A shop's statistics and its problems."""

    stats: ShopStats
    problems: list[ShopProblem]

    @property
    def shop(self) -> Shop:
        return self.stats.shop


class ProblemGroup(NamedTuple):
    """The shops that have one kind of problem, each with its evidence."""

    kind: ProblemKind
    cases: list[tuple[Shop, str]]


class SiteProblem(NamedTuple):
    """A problem of the installation, not of a shop."""

    headline: str
    advice: str


class StageStatus(NamedTuple):
    """A pipeline stage's backlog, and the items it has finished."""

    stage: Stage
    label: str
    noun: str
    backlog: int
    per_minute: float
    last_day: int
    ever: int


class ReviewCounts(NamedTuple):
    """The length of each review queue."""

    matches: int
    prices: int
    reports: int
    searches: int
    owners: int


@dataclass(frozen=True, slots=True)
class SiteOverview:
    """The state of the shops, stages, workers and review queues."""

    reports: list[ShopReport]
    stages: list[StageStatus]
    workers: WorkerStatus
    queues: ReviewCounts
    site_problems: list[SiteProblem]

    @property
    def groups(self) -> list[ProblemGroup]:
        groups = {name: ProblemGroup(kind, []) for name, kind in problem_kinds().items()}
        for report in self.reports:
            for problem in report.problems:
                groups[problem.kind.name].cases.append((report.shop, problem.evidence))
        return [group for group in groups.values() if group.cases]


def load_overview(db: Connection, settings: Settings, may_wait: bool = False) -> SiteOverview:
    """Unless `may_wait`, a large catalogue's problems with exchange rates are found in the background."""
    reports = load_shop_reports(db, settings, all_shops(db))
    workers = load_worker_status(db)
    site_problems = [problem for problem in (worker_problem(workers), _mail_problem(db)) if problem]
    site_problems += [SiteProblem(*gap) for gap in find_rate_problems(db, settings, may_wait)]
    stages = _stage_statuses(db, [report.stats for report in reports])
    return SiteOverview(reports, stages, workers, count_review_queues(db), site_problems)


def load_shop_reports(db: Connection, settings: Settings, shops: list[Shop]) -> list[ShopReport]:
    return [ShopReport(stats, diagnose(stats)) for stats in load_shop_stats(db, settings, shops)]


def load_shop_report(db: Connection, settings: Settings, shop_id: int) -> ShopReport:
    for report in load_shop_reports(db, settings, [get_shop(db, shop_id)]):
        return report
    raise NotFoundError("This shop has just been removed.")


def count_review_queues(db: Connection) -> ReviewCounts:
    searches = list_missed_searches(db, limits.MISSED_SEARCHES)
    return ReviewCounts(
        count_suggestions(db),
        count_held_prices(db),
        count_open_reports(db),
        len(searches),
        count_open_requests(db),
    )


def worker_problem(workers: WorkerStatus) -> SiteProblem | None:
    """Return the problem if no worker crawls or none parses."""
    if not workers.crawls:
        return SiteProblem(
            "No worker is crawling." if workers.alive else "No worker is running.",
            "Shops are not visited and prices grow old until you run “nakup worker” beside this server, "
            "or “nakup up” in its place.",
        )
    if not workers.parses:
        return SiteProblem(
            "No worker is reading pages.",
            "Every worker only crawls. Start one more with a plain “nakup worker”.",
        )
    return None


def _mail_problem(db: Connection) -> SiteProblem | None:
    state = outbox_state(db)
    if not state.error:
        return None
    return SiteProblem(
        f"{counted(state.waiting, 'mail')} could not be sent.",
        f"{state.error.rstrip('.')}. Run “nakup doctor” to check the mail settings.",
    )


def _stage_statuses(db: Connection, shops: list[ShopStats]) -> list[StageStatus]:
    """Measure each stage. The fetch backlog is the due URLs of the shops that are not paused."""
    backlogs = {
        Stage.FETCH: sum(stats.due_urls for stats in shops if not stats.shop.is_paused),
        Stage.PARSE: sum(stats.waiting_pages for stats in shops),
        Stage.IMAGES: _count_due_images(db),
        Stage.MATCH: count_unmatched(db),
        Stage.INDEX: count_unpublished(db),
        Stage.MAIL: outbox_state(db).waiting,
    }
    now = utc_now()
    # Work is counted by whole minutes.
    since = (now - _RATE_SPAN).replace(second=0, microsecond=0)
    minutes = (now - since) / timedelta(minutes=1)
    recent, last_day, ever = work_done(db, since), work_done(db, now - timedelta(days=1)), work_done(db)
    return [
        StageStatus(stage, *words, backlogs[stage], recent[stage] / minutes, last_day[stage], ever[stage])
        for stage, words in _STAGE_LABELS.items()
    ]


def _count_due_images(db: Connection) -> int:
    active = select(shop.c.id).where(~shop.c.is_paused)
    query = select(func.count()).where(image.c.shop_id.in_(active), image.c.due_at <= utc_now())
    return db.execute(query).scalar_one()
