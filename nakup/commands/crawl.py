"""`nakup crawl`."""

import click

from crawler.plan import VisitNow
from nakup.commands.options import chosen_shops, shops_argument
from nakup.jobs.visit import visit_now
from nakup.signals import stop_signal
from nakup.terminal import opened, say


@click.command("crawl")
@shops_argument
@click.option(
    "--full", is_flag=True, help="Fetch every known page, not only those that are new, changed or due."
)
@click.option("--max-pages", type=click.IntRange(1), metavar="N", help="Stop after N pages of each shop.")
def command(names: tuple[str, ...], full: bool, max_pages: int | None) -> None:
    """Visit the shops now, all by default, and finish when their offers are searchable."""
    with stop_signal() as stop, opened() as (settings, database):
        shop_ids = [shop.id for shop in chosen_shops(database, names)]
        if shop_ids:
            visit_now(database, settings, VisitNow(shop_ids=shop_ids, full=full, max_pages=max_pages), stop)
        else:
            say("There are no shops yet. Add one with: nakup shop add https://shop.example")
