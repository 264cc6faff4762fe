"""`nakup demo`."""

import click

from catalog.settings import load_settings
from nakup.commands.options import PORT
from nakup.demo.run import crawl_demo, demo_database, demo_settings, set_demo_password
from nakup.demo.server import DemoShops
from nakup.jobs.background import working
from nakup.logs import start_logging
from nakup.signals import stop_signal, wait_for
from nakup.terminal import say
from nakup.web_server import at_address, listen, serving


@click.command("demo")
@click.option("--port", type=PORT, help="The site's port.  [default: 8000]")
@click.option("--no-serve", is_flag=True, help="Crawl the shops, then exit.")
def command(port: int | None, no_serve: bool) -> None:
    """Serve six invented shops on loopback, crawl them, and serve the site.

    Each run starts afresh in the `demo` folder of the data folder, and touches no other data.
    """
    settings = demo_settings(load_settings())
    start_logging(settings)
    listener = None if no_serve else listen(settings, None, port)
    if listener:
        settings = at_address(settings, listener)
    with stop_signal() as stop, demo_database(settings) as database, DemoShops() as shops:
        crawl_demo(database, settings, shops, stop)
        say(f"The demo's data is in {settings.data_dir}\n")
        if listener:
            password = set_demo_password(database)
            with serving(settings, database, listener), working(database, settings, stop):
                say(f"Log in to the admin with the password {password}\nPress Ctrl-C to stop.")
                wait_for(stop)
