"""The full form by default; `run()` without arguments is the short one."""

import json

import click

from benchmarks.search.run import FULL, run


@click.command()
@click.option("--products", type=click.IntRange(2000), default=FULL, show_default=True)
@click.option("--meilisearch/--no-meilisearch", default=True, help="Time it too, if it is on PATH.")
@click.option("--load-seconds", type=click.FloatRange(0), default=15, show_default=True)
def main(products: int, meilisearch: bool, load_seconds: float) -> None:
    """Time searches on SQLite and MariaDB, and print the figures as one line of JSON."""
    print(json.dumps(run(products, with_meilisearch=meilisearch, load_seconds=load_seconds)))


if __name__ == "__main__":
    main()
