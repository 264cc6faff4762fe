"""`nakup serve`."""

import click

from nakup.commands.options import address_options
from nakup.signals import stop_signal, wait_for
from nakup.terminal import opened
from nakup.web_server import listen, serving


@click.command("serve")
@address_options
def command(host: str | None, port: int | None) -> None:
    """Serve the site and the admin. Crawling needs `nakup worker` beside it, or `nakup up` instead."""
    with (
        stop_signal() as stop,
        opened() as (settings, database),
        serving(settings, database, listen(settings, host, port)),
    ):
        wait_for(stop)
