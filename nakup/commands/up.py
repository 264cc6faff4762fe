"""`nakup up`."""

import click

from nakup.commands.options import address_options
from nakup.jobs.background import working
from nakup.signals import stop_signal, wait_for
from nakup.terminal import opened
from nakup.web_server import at_address, listen, serving


@click.command("up")
@address_options
def command(host: str | None, port: int | None) -> None:
    """Serve the site and the admin, and run the background jobs, in one process."""
    with stop_signal() as stop, opened() as (settings, database):
        listener = listen(settings, host, port)
        settings = at_address(settings, listener)
        with serving(settings, database, listener), working(database, settings, stop):
            wait_for(stop)
