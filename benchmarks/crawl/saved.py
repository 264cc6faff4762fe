"""The race on real pages that were saved as files, served on loopback with a front page that lists them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.crawl.contenders import add_shops, data_folder, nakup_offers, run_peer
from benchmarks.crawl.nginx import Mall, serve_shops
from benchmarks.crawl.race import compare, describe_shops, describe_usage
from benchmarks.crawl.shops import Found, Shop, host_of
from benchmarks.usage import Usage, compile_nakup, run_module
from common.compression import gzip_body
from common.errors import NakupError
from nakup.cli.terminal import say
from parser.saved_pages import SavedPage

_ENDINGS = (".html", ".htm", ".html.gz", ".htm.gz")
# The pages' own links are read, and lead to nothing that may be fetched.
_ROBOTS = "User-agent: *\nAllow: /$\nAllow: /saved/*-page.html$\nDisallow: /\n"
# Nakup gives up on a run of pages without products, or of challenge pages.
_LEAST_FETCHED = 0.9


def run(folder: Path, copies: int, peers: Collection[str]) -> dict[str, Any]:
    """The right offers are unknown, so the pages on which each contender finds a price are only counted."""
    results = {}
    with serve_shops(partial(write_saved_shops, find_pages(folder) * copies)) as mall:
        size = describe_shops(mall)
        for name in "nakup", *peers:
            say(f"Crawling {size['pages']:,} pages with {name}.")
            usage, offers = _run_nakup(mall) if name == "nakup" else run_peer(name, mall, "saved")
            fetched = len({(hit.host, hit.path) for hit in mall.take_hits() if hit.is_page})
            if fetched < _LEAST_FETCHED * size["pages"]:
                raise NakupError(f"{name} fetched only {fetched} of the {size['pages']} pages.")
            priced = {offer.url.partition("?")[0].partition("#")[0] for offer in offers if offer.price}
            results[name] = describe_usage(usage, fetched) | {"pages_with_a_price": len(priced)}
    return size | results | compare("saved", results)


def find_pages(folder: Path) -> list[list[Path]]:
    """Return the files of each shop: of each subfolder, and those in the folder itself."""
    shops = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        if file.name.lower().endswith(_ENDINGS) and file.is_file():
            shops[file.parent.relative_to(folder).parts[:1]].append(file)
    if not shops:
        raise NakupError(f"{folder} holds no saved page: no file's name ends in {', '.join(_ENDINGS)}.")
    return list(shops.values())


def write_saved_shops(shops: Sequence[Sequence[Path]], folder: Path, port: int) -> list[Shop]:
    written = []
    for number, files in enumerate(shops):
        host = host_of(number)
        bodies = {
            f"saved/{place}-page.html": SavedPage(str(file), file).body() for place, file in enumerate(files)
        }
        links = "".join(f'<li><a href="/{path}">{path}</a></li>' for path in bodies)
        bodies["index.html"] = f"<!DOCTYPE html><title>Shop</title><h1>Shop</h1><ul>{links}</ul>".encode()
        (folder / host / "saved").mkdir(parents=True)
        (folder / host / "robots.txt").write_text(_ROBOTS)
        for path, body in bodies.items():
            (folder / host / f"{path}.gz").write_bytes(gzip_body(body))
        written.append(Shop(host, f"http://{host}:{port}/", len(bodies), sum(map(len, bodies.values())), []))
    return written


def _run_nakup(mall: Mall) -> tuple[Usage, set[Found]]:
    """Without a browser, which the peers lack too, and which would ask the pages' real hosts for scripts."""
    add_shops(mall)
    compile_nakup()
    variables = {"NAKUP_DATA_DIR": str(data_folder(mall)), "NAKUP_BROWSER_PROCESSES": "0"}
    return run_module(["benchmarks.crawl.loopback_only", "crawl"], variables), nakup_offers(mall)
