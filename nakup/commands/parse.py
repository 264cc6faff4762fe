"""`nakup parse`."""

import click

from nakup.commands.options import chosen_shops, shops_argument
from nakup.jobs.pipeline import open_pipeline
from nakup.jobs.settle import finish, reading_summary
from nakup.signals import stop_signal
from nakup.terminal import opened, say


@click.command("parse")
@shops_argument
def command(names: tuple[str, ...]) -> None:
    """Reread stored pages whose body or rules changed. Makes no request."""
    with stop_signal() as stop, opened() as (settings, database):
        shop_ids = [shop.id for shop in chosen_shops(database, names)]
        with open_pipeline(database, settings, "parse") as pipeline:
            finish(pipeline, stop, shop_ids)
        say(f"{reading_summary(pipeline)}.")
