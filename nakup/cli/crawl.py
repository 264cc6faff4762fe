"""`nakup crawl` and `nakup parse`."""

import click

from crawler.plan import CrawlNow
from nakup.cli.foreground import crawl_now, drain_pipeline, reading_summary
from nakup.cli.options import chosen_shops, shops_argument
from nakup.cli.signals import stop_signal
from nakup.cli.terminal import open_installation, say
from nakup.worker.pipeline import open_pipeline


@click.command("crawl")
@shops_argument
@click.option(
    "--full", is_flag=True, help="Fetch every known page, not only those that are new, changed or due."
)
@click.option("--max-pages", type=click.IntRange(1), metavar="N", help="Stop after N pages of each shop.")
def crawl_command(names: tuple[str, ...], full: bool, max_pages: int | None) -> None:
    """Visit the shops now, all by default, and finish when their offers are searchable."""
    with stop_signal() as stop, open_installation() as (settings, database):
        shop_ids = [shop.id for shop in chosen_shops(database, names)]
        if shop_ids:
            database.use_small_caches()
            crawl_now(database, settings, CrawlNow(shop_ids=shop_ids, full=full, max_pages=max_pages), stop)
        else:
            say("There are no shops yet. Add one with: nakup shop add https://shop.example")


@click.command("parse")
@shops_argument
def parse_command(names: tuple[str, ...]) -> None:
    """Reread stored pages whose body or rules changed. Makes no request."""
    with stop_signal() as stop, open_installation() as (settings, database):
        shop_ids = [shop.id for shop in chosen_shops(database, names)]
        with open_pipeline(database, settings, "parse") as pipeline:
            drain_pipeline(pipeline, stop, shop_ids)
        say(f"{reading_summary(pipeline)}.")
