"""The operator's daily mail about problems and review queues."""

from collections.abc import Iterator
from textwrap import fill

from admin_gui.monitoring.overview import ProblemGroup, SiteOverview, load_overview
from catalog.alerts.outbox import Mail, queue_mail
from common.clock import utc_now
from common.settings import Settings
from common.text import counted
from storage.database import Database
from storage.site_values import SiteValue
from storage.statements import lock

_LAST_DAY = SiteValue("admin_digest_day", str)
_SHOPS_NAMED = 20


def send_digest(database: Database, settings: Settings) -> None:
    """Queue the digest, at most once a UTC day and only if there is something to report. Call hourly."""
    if not (settings.sends_mail and settings.contact_email):
        return
    today = utc_now().date().isoformat()
    with database.read() as db:
        if _LAST_DAY.get(db) == today:
            return
        state = load_overview(db, settings, may_wait=True)
    sections = list(_sections(state, f"{settings.site_url}/admin"))
    if not sections:
        return
    with_problems = sum(bool(report.problems) for report in state.reports)
    subject = f"{settings.site_name}: " + (
        f"{counted(with_problems, 'shop needs', 'shops need')} care"
        if with_problems
        else "something waits for you"
    )
    with database.write() as db:
        lock(db, _LAST_DAY.name)
        if _LAST_DAY.get(db) != today:
            _LAST_DAY.set(db, today)
            queue_mail(db, Mail(settings.contact_email, subject, "\n\n".join(sections) + "\n"))


def _sections(state: SiteOverview, admin_url: str) -> Iterator[str]:
    for problem in state.site_problems:
        yield fill(f"{problem.headline} {problem.advice}")
    for group in state.groups:
        yield "\n".join(_problem_lines(group, admin_url))
    queues = (
        (state.queues.owners, "shop owner's request", "shop owners' requests", "owners"),
        (state.queues.prices, "held price", None, "prices"),
        (state.queues.reports, "shopper's report", "shoppers' reports", "reports"),
        (state.queues.matches, "suggested match", "suggested matches", "matches"),
    )
    lines = [
        f"- {counted(count, one, many)}: {admin_url}/review/{path}"
        for count, one, many, path in queues
        if count
    ]
    if lines:
        yield "\n".join(["TO REVIEW", *lines])


def _problem_lines(group: ProblemGroup, admin_url: str) -> Iterator[str]:
    kind = group.kind
    yield f"{kind.label.upper()} ({counted(len(group.cases), 'shop')})"
    yield fill(f"{kind.meaning} {kind.advice}")
    for shop, evidence in group.cases[:_SHOPS_NAMED]:
        yield f"- {shop.name}: {evidence}\n  {admin_url}/shops/{shop.id}"
    if len(group.cases) > _SHOPS_NAMED:
        yield f"- And {len(group.cases) - _SHOPS_NAMED:,} more: {admin_url}/shops?trouble={kind.name}"
