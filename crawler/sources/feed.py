"""Downloads a shop's feed and hands it to the feed loader."""

from datetime import datetime

from catalog import limits
from catalog.errors import InputError
from catalog.shops import Health
from crawler.clerk import in_thread
from crawler.context import VisitContext
from crawler.net.client import Wanted
from crawler.net.errors import FetchError, HaltError, NotRequestedError
from crawler.net.session import REFUSALS
from crawler.sources.scratch import feed_file


async def read_feed(context: VisitContext, url: str) -> datetime | None:
    """Returns when a sale in it next starts or ends. Raises HaltError, with no offer changed, if it fails."""
    commons, summary = context.commons, context.summary

    def go_on(_rows: int) -> None:
        if commons.stop.is_set():
            raise HaltError("The crawl was stopped while the feed was loading.")

    with feed_file(commons.settings, context.shop.id) as (path, file):
        try:
            wanted = Wanted(limit=limits.FEED_BYTES, seconds=limits.FEED_SECONDS, file=file)
            reply = await context.session.get(url, wanted)
            file.close()
            if reply.status != 200:
                health = Health.BLOCKED if reply.status in REFUSALS else Health.FAILING
                raise HaltError(f"The feed {url} answers {reply.status}.", health)
            arguments = (commons.database, commons.settings, context.shop, path, go_on)
            report = await in_thread(commons.long_work, commons.readers.load_feed, *arguments)
        except NotRequestedError as error:
            advice = "A copy that the shop sends you can be loaded with `nakup import`."
            raise HaltError(f"The feed {url} was not read: {error}. {advice}", Health.BLOCKED) from error
        except (FetchError, InputError) as error:
            cause = str(error).replace(str(path), "It").replace(path.name, "It").rstrip(".")
            raise HaltError(f"The feed {url} was not read: {cause}.", Health.FAILING) from error
    summary.gone += report.retired
    summary.errors += report.bad_rows
    for problem in [*report.notes, *report.problems]:
        summary.report(f"In the feed: {problem}")
    return report.next_sale_change
