"""`nakup doctor`."""

import click

from nakup.doctor import examine
from nakup.terminal import printable

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
def command() -> None:
    """Check the settings, disk, database, mail and broker. Exits with 1 if any of them fails."""
    levels = set()
    for subject, level, text in examine():
        click.echo(f"{click.style(level.ljust(8), fg=_COLOURS[level])}{subject:10}{printable(text)}")
        levels.add(level)
    if "failed" in levels:
        raise SystemExit(1)
