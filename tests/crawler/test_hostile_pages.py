"""Pages that would take the HTML parser minutes or gigabytes."""

import sys
import threading

import pytest
from sqlalchemy import select

from common import limits, processes
from common.errors import NakupError
from common.html import document
from common.process_pool import ProcessPool
from common.processes import ProcessStartError
from crawler.engine.one_off import fetch_one
from crawler.pages.markup import parse_page
from crawler.plan import CrawlNow
from nakup.cli.foreground import crawl_now
from storage.tables.shops import page as pages
from tests.crawler.site import Reply, page, product
from tests.support.marks import sqlite_only

MANY_ATTRIBUTES = f"<div {' '.join(f'a{number}' for number in range(900_000))}>"
UNCLOSED_TAGS = "<p>" + "".join(f"<b id={number}>" for number in range(3000)) + "<p>x" * 8000


@pytest.fixture
def little_time(monkeypatch):
    monkeypatch.setattr(limits, "HTML_SECONDS", 0.3)


@pytest.fixture
def parsed(monkeypatch):
    """The function and first argument of each call to a parser process."""
    calls, submit = [], ProcessPool.submit

    def note_and_submit(pool, function, *arguments, seconds):
        calls.append((function, arguments[0]))
        return submit(pool, function, *arguments, seconds=seconds)

    monkeypatch.setattr(ProcessPool, "submit", note_and_submit)
    return calls


@sqlite_only
@pytest.mark.parametrize(
    ("html", "seconds", "cause"),
    [(MANY_ATTRIBUTES, 0.3, "takes too long"), (UNCLOSED_TAGS, 60, "MB of memory")],
    ids=["time", "memory"],
)
def test_a_hostile_page_fails_alone_by_name_and_is_not_tried_again(
    operator, site, monkeypatch, html, seconds, cause
):
    monkeypatch.setattr(limits, "HTML_SECONDS", seconds)
    site.pages = {"/": page("Shop", "/bad", "/mug"), "/bad": html, "/mug": product("Mug", 5)}
    operator.add(site)
    summary = operator.crawl()
    assert (summary.status, summary.errors, operator.prices()) == ("ok", 1, {"Mug": 5})
    (problem,) = summary.problems
    assert problem.startswith(f"{site.url}/bad cannot be read")
    assert cause in problem
    assert "limits of time and memory" in operator.explain("/bad")
    assert operator.recrawl(site, full=True).errors == 0
    assert not site.asked("/bad")


@sqlite_only
def test_a_hostile_front_page_is_parsed_once_and_the_sitemap_is_still_read(
    operator, site, little_time, parsed
):
    site.pages = {"/": MANY_ATTRIBUTES, "/sitemap.xml": f"{site.url}/mug\n", "/mug": product("Mug", 5)}
    operator.add(site)
    for summary in (operator.crawl(), operator.crawl()):
        assert f"{site.url}/ cannot be read: it takes too long to parse." in summary.problems
    assert operator.prices() == {"Mug": 5}
    assert parsed.count((parse_page, f"{site.url}/")) == 1


@sqlite_only
def test_a_product_whose_page_turns_hostile_keeps_its_offer_and_recovers(operator, site, little_time):
    site.pages = {"/": page("Shop", "/mug"), "/mug": product("Mug", 5)}
    shop_id = operator.add(site)
    operator.crawl()
    site.pages["/mug"] = MANY_ATTRIBUTES
    with pytest.raises(NakupError, match=r"/mug was not stored.*too long"):
        fetch_one(operator.database, operator.settings, operator.worker, shop_id, "/mug")
    assert operator.prices() == {"Mug": 5}
    site.pages["/mug"] = product("Mug", 6)
    operator.let_pass(days=2)
    operator.crawl()
    assert operator.prices() == {"Mug": 6}


def test_each_page_is_parsed_once_and_never_in_the_crawlers_process(operator, site, parsed, monkeypatch):
    monkeypatch.setattr(document, "LexborHTMLParser", None)
    site.sell(4)
    operator.add(site)
    assert operator.crawl().errors == 0
    assert len(operator.prices()) == 4
    stored = [row.url for row in operator.rows(select(pages.c.url))]
    assert sorted(parsed, key=lambda call: call[1]) == [(parse_page, url) for url in sorted(stored)]


@sqlite_only
def test_a_crawl_ends_with_the_cause_when_no_parser_can_start(operator, site, monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "_idle", [])
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    site.sell(1)
    operator.add(site)
    with pytest.raises(ProcessStartError, match=r"could not start.*No such file"):
        operator.crawl()


@sqlite_only
def test_the_command_ends_when_no_parser_can_start_for_a_reread(operator, site, monkeypatch, tmp_path):
    site.sell(1)
    shop_id = operator.add(site)
    operator.crawl()
    operator.edit(rules='locale = "en_IE"')
    monkeypatch.setattr(processes, "_idle", [])
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(ProcessStartError):
        crawl_now(operator.database, operator.settings, CrawlNow(shop_ids=[shop_id]), threading.Event())


@sqlite_only
def test_a_page_that_cannot_be_decoded_stops_no_other(operator, site):
    odd = Reply("<p>Odd<meta", type="text/html")
    site.pages = {"/": page("Shop", "/odd", "/mug"), "/odd": odd, "/mug": product("Mug", 5)}
    operator.add(site)
    summary = operator.crawl()
    assert (summary.status, summary.reason, operator.prices()) == ("ok", None, {"Mug": 5})
