"""`nakup worker`."""

import logging

import click

from nakup.jobs.background import working
from nakup.signals import stop_signal, wait_for
from nakup.terminal import opened

log = logging.getLogger(__name__)


@click.command("worker")
@click.option(
    "--only",
    type=click.Choice(["crawl", "parse"]),
    help="Only crawl, or only do all that follows: parse, match, index and mail.",
)
def command(only: str | None) -> None:
    """Crawl shops as they fall due, and parse, match, index and send mail, until stopped."""
    with stop_signal() as stop, opened() as (settings, database), working(database, settings, stop, only):
        log.info("The worker is running on %s.", database)
        wait_for(stop)
        log.info("The worker is stopping.")
