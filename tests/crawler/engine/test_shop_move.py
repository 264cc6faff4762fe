"""A shop that changes its address keeps its offers, with their history."""

import ssl

import pytest
from sqlalchemy import func, select

from catalog.ingest.delisting import count_waiting_delistings
from catalog.offers.hiding import hide_offer
from crawler.engine import shop_move
from crawler.http import connections
from storage.shop_moves import open_move
from storage.tables.offers import price_change
from storage.tables.shops import image
from storage.tables.shops import page as stored_page
from tests.crawler.discovery.test_sources import Shopify
from tests.crawler.site import Reply, make_certificate, page, picture, product, redirect
from tests.support.marks import sqlite_only

LIST_RULES = """currency = 'EUR'
[[page]]
url = '^/$'
item = { css = '.tile' }
title = { css = 'a' }
link = { css = 'a', attr = 'href' }
price = { css = 'i' }
"""


def ids(operator):
    offers = operator.offers()
    assert len({row.title for row in offers}) == len(offers)
    return {row.title: row.id for row in offers}


def links(operator):
    return {row.url for row in operator.offers()}


def history(operator):
    return operator.rows(select(price_change.c.offer_id, price_change.c.price).order_by("offer_id", "id"))


def crawled(operator, address, **options):
    operator.add(address, **options)
    operator.crawl()
    return ids(operator), history(operator)


def sell(site, count, path):
    paths = site.stock(count, path)
    site.pages["/"] = page("Shop", *paths)
    return {site.url + path for path in paths}


def test_offers_pictures_and_pages_move_from_a_dead_host(operator, site, new_site):
    new = new_site()
    for each in (site, new):
        paths = each.sell(4)
        each.pages[paths[0]] = product("Item 0", image=f"{each.url}/a.jpg", url=each.url + paths[0])
        each.pages["/a.jpg"] = picture()
        each.list_in_sitemap(dict.fromkeys(paths))
    before, _ = crawled(operator, site)
    with operator.database.write() as db:
        hide_offer(db, before["Item 1"])
    new.pages[paths[2]] = product("Item 2", "11.50")
    del new.pages[paths[3]]
    site.close()

    operator.edit(url=new.url)
    summary = operator.crawl()

    assert (summary.status, summary.gone, summary.errors) == ("ok", 1, 0)
    assert ids(operator) == {title: key for title, key in before.items() if title != "Item 3"}
    assert links(operator) == {new.url + path for path in paths[:3]}
    assert [float(price) for key, price in history(operator) if key == before["Item 2"]] == [12, 11.5]
    assert [row.title for row in operator.offers() if row.is_hidden] == ["Item 1"]
    assert operator.rows(select(image.c.url, image.c.thumbnail.is_not(None))) == [(f"{new.url}/a.jpg", True)]
    assert not new.asked("a.jpg")
    assert all(url.startswith(new.url) for (url,) in operator.rows(select(stored_page.c.url)))

    operator.edit(rules="currency = 'EUR'")
    operator.crawl()
    assert links(operator) == {new.url + path for path in paths[:3]}
    with operator.database.read() as db:
        assert open_move(db, operator.shop.id) is None


@pytest.mark.parametrize("old_paths", ["redirect", "are not found"])
def test_offers_are_found_under_other_paths(operator, site, new_site, old_paths):
    new = new_site()
    site.sell(12)
    wanted = sell(new, 11, "/products/{}.html")
    if old_paths == "redirect":
        new.pages |= {f"/p/item-{n}": redirect(f"/products/{n}.html") for n in range(11)}
    before, entries = crawled(operator, site)
    dropped = before.pop("Item 11")

    operator.edit(url=new.url)
    assert operator.crawl().gone == 1

    assert (ids(operator), links(operator)) == (before, wanted)
    assert set(history(operator)) == {*entries, (dropped, None)}
    assert len(history(operator)) == 13


@sqlite_only
def test_an_offer_follows_its_product_when_paths_are_swapped_or_titles_repeat(operator, site, new_site):
    new = new_site()
    site.pages = {
        "/1": product("Mug", 5),
        "/2": product("Jug", 9),
        "/3": product("Cup", 3),
        "/4": product("Cup", 4),
    }
    new.pages = {
        "/2": product("Mug", 5),
        "/1": product("Jug", 9),
        "/b": product("Cup", 3),
        "/a": product("Cup", 4),
    }
    for each in (site, new):
        each.pages["/"] = page("Shop", *each.pages)
    operator.add(site)
    operator.crawl()
    before, entries = [(row.id, row.title, row.price) for row in operator.offers()], history(operator)
    operator.edit(url=new.url)
    operator.crawl()
    assert [(row.id, row.title, row.price) for row in operator.offers()] == before
    assert history(operator) == entries


@sqlite_only
def test_a_wrong_address_loses_nothing_once_it_is_put_right(operator, site, new_site):
    wrong = new_site()
    wanted = sell(site, 6, "/p/{}")
    before, _ = crawled(operator, site)
    operator.edit(url=wrong.url)
    assert operator.crawl().status == "failing"
    operator.edit(url=site.url)
    operator.crawl()
    assert (ids(operator), links(operator)) == (before, wanted)


@sqlite_only
def test_a_page_that_fails_at_the_new_address_keeps_its_offer(operator, site, new_site):
    new = new_site()
    site.sell(3)
    new.pages[new.sell(3)[0]] = Reply(status=500)
    before, _ = crawled(operator, site)
    operator.edit(url=new.url)
    operator.crawl()
    assert ids(operator) == before


@sqlite_only
@pytest.mark.parametrize(
    "step", ["_carry_entries", "_carry_pages", "_forget_former_hosts", "close_history_gaps"]
)
def test_a_move_that_is_cut_off_is_finished_by_the_next_crawl(operator, site, new_site, monkeypatch, step):
    new = new_site()
    site.sell(5)
    wanted = sell(new, 5, "/p/item-{}")
    before, entries = crawled(operator, site)
    operator.edit(url=new.url)
    real, calls = getattr(shop_move, step), []

    def cut_off(*arguments, **options):
        calls.append(real(*arguments, **options))
        if len(calls) > 1 or not step.startswith("_carry"):
            raise RuntimeError("cut off")

    with monkeypatch.context() as patch:
        patch.setattr("catalog.ingest.shop_move._BATCH", 2)
        patch.setattr(shop_move, step, cut_off)
        assert "cut off" in operator.crawl().reason
    operator.crawl()
    assert (ids(operator), links(operator), history(operator)) == (before, wanted, entries)


@sqlite_only
def test_list_offers_and_start_urls_move(operator, site, new_site):
    new = new_site()
    for each, folder in ((site, "p"), (new, "q")):
        tiles = (
            f'<p class="tile"><a href="{each.url}/{folder}/{n}">Item {n}</a><i>{n + 5}</i>' for n in range(3)
        )
        each.pages |= {"/": page("Shop", text="".join(tiles)), "/search?q=jug": product("Jug")}
    rules = f"{LIST_RULES}[crawl]\nstart = ['{site.url}/search?q=jug']\ndeny = ['^/[pq]/']"
    before, entries = crawled(operator, site, rules=rules)
    assert len(before) == 4
    site.close()
    operator.edit(url=new.url)
    operator.crawl()
    assert (ids(operator), history(operator)) == (before, entries)
    assert links(operator) == {f"{new.url}/search?q=jug", *(f"{new.url}/q/{n}" for n in range(3))}


@sqlite_only
def test_a_platform_shop_moves(operator, site, new_site):
    new = new_site()
    Shopify(site, 4)
    Shopify(new, 3)
    before, _ = crawled(operator, site)
    site.close()
    operator.edit(url=new.url)
    operator.crawl()
    assert ids(operator) == {title: key for title, key in before.items() if title != "Item 4"}
    assert all(link.startswith(new.url) for link in links(operator))


def serve_feed(site, count, has_ids=True):
    rows = [f"{n},Item {n},{site.url}/p/item-{n},{10 + n}.00 EUR" for n in range(count)]
    lines = [line if has_ids else line.partition(",")[2] for line in ["id,title,link,price", *rows]]
    site.pages["/feed.csv"] = Reply("\n".join(lines) + "\n", type="text/csv")
    return f"{site.url}/feed.csv"


@sqlite_only
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_feed_moves_with_its_shop(operator, site, new_site, has_ids):
    new = new_site()
    feed_url = serve_feed(new, 6, has_ids)
    before, entries = crawled(operator, site, feed_url=serve_feed(site, 6, has_ids))
    site.close()
    operator.edit(url=new.url)
    operator.crawl()
    assert (operator.shop.feed_url, ids(operator), history(operator)) == (feed_url, before, entries)
    assert all(link.startswith(new.url) for link in links(operator))


@sqlite_only
def test_without_its_feed_a_shop_keeps_the_offers_that_its_pages_show(operator, site):
    site.sell(2)
    site.pages |= {"/": page("Shop", "/p/item-0", "/other"), "/other": site.pages.pop("/p/item-1")}
    before, _ = crawled(operator, site, feed_url=serve_feed(site, 8))
    operator.edit(feed_url=None)
    operator.crawl()
    assert ids(operator) == {title: before[title] for title in ("Item 0", "Item 1")}
    assert links(operator) == {f"{site.url}/p/item-0", f"{site.url}/other"}


@sqlite_only
@pytest.mark.usefixtures("public_loopback")
class TestRedirect:
    @pytest.mark.parametrize("keeps_paths", [True, False])
    def test_a_lasting_one_changes_the_address(self, operator, site, new_site, keeps_paths):
        new = new_site()
        site.sell(5)
        wanted = sell(new, 5, "/p/item-{}" if keeps_paths else "/products/{}")
        before, entries = crawled(operator, site)
        site.override = lambda request: redirect(
            new.url + ("/" if keeps_paths else request.target.replace("/p/item-", "/products/"))
        )
        summary = operator.crawl()
        assert (summary.status, operator.shop.url, operator.shop.allow_private) == (
            "ok",
            f"{new.url}/",
            False,
        )
        assert any("has moved" in problem for problem in summary.problems)
        assert (ids(operator), links(operator), history(operator)) == (before, wanted, entries)

    @pytest.mark.parametrize(("status", "name"), [(302, "Item 0"), (301, "Something else")])
    def test_a_passing_one_or_one_to_a_stranger_does_not(self, operator, site, new_site, status, name):
        new = new_site()
        wanted = sell(site, 1, "/p/{}")
        new.pages = {"/": page("Shop", "/p/0"), "/p/0": product(name)}
        crawled(operator, site)
        site.override = lambda request: redirect(new.url + request.target, status)
        assert "edit its address" in operator.crawl().reason
        assert (operator.shop.url, links(operator)) == (f"{site.url}/", wanted)

    @pytest.mark.parametrize("host", ["www.shop.test", "store.shop.test"])
    def test_one_within_the_domain_moves_the_links(self, operator, site, host):
        paths = site.sell(3)
        before, entries = crawled(operator, f"http://shop.test:{site.port}")
        new = f"http://{host}:{site.port}"
        site.override = lambda request: (
            None if request.headers["Host"].startswith(host) else redirect(new + request.target)
        )
        operator.crawl()
        assert (ids(operator), history(operator)) == (before, entries)
        assert links(operator) == {new + path for path in paths}
        assert operator.rows(select(func.count()).where(stored_page.c.url.like("http://shop.%"))) == [(0,)]


@sqlite_only
def test_a_redirect_opens_no_other_private_host(operator, site, new_site):
    new = new_site()
    site.sell(2)
    new.sell(2)
    crawled(operator, site)
    site.override = lambda request: None if "robots" in request.path else redirect(new.url + request.target)
    assert operator.crawl().status == "failing"
    assert (operator.shop.url, new.log) == (f"{site.url}/", [])


@pytest.mark.parametrize("is_found_first", [True, False])
def test_an_offer_follows_its_page_to_a_new_path_but_not_to_another_product(operator, site, is_found_first):
    paths = site.sell(3)
    before, _ = crawled(operator, site)
    with operator.database.write() as db:
        hide_offer(db, before["Item 0"])
    site.pages |= {
        paths[0]: redirect("/new/first"),
        "/new/first": product("Item 0", "9.50"),
        paths[1]: redirect("/new/other"),
        "/new/other": product("Its successor", "11.00"),
    }
    if is_found_first:
        site.pages["/"] = page("Shop", "/new/first", "/new/other", paths[2])
        operator.crawl()
    assert operator.crawl(full=True).gone == 1

    moved, _, successor = operator.offers()
    assert (moved.id, moved.url, moved.is_hidden) == (before["Item 0"], f"{site.url}/new/first", True)
    assert [float(price) for key, price in history(operator) if key == moved.id] == [10, 9.5]
    assert successor.id not in before.values()
    operator.crawl(full=True)
    assert [row.id for row in operator.offers()] == [moved.id, before["Item 2"], successor.id]


@sqlite_only
def test_another_language_of_the_shop_replaces_the_former(operator, site):
    head = "".join(f'<link rel="alternate" hreflang="{code}" href="/{code}/">' for code in ("de", "en"))
    for code, name in (("de", "Becher"), ("en", "Mug")):
        site.pages[f"/{code}/"] = page("Shop", f"/{code}/{name}", head=head)
        site.pages[f"/{code}/{name}"] = product(name, sku="M-1")
    before, _ = crawled(operator, f"{site.url}/de/")
    operator.edit(url=f"{site.url}/en/")
    operator.crawl()
    assert ids(operator) == {"Mug": before["Becher"]}


@sqlite_only
@pytest.mark.parametrize("host", ["shop.test", "www.shop.test"])
def test_a_move_to_https_keeps_offers_and_history(operator, site, new_site, tmp_path, monkeypatch, host):
    tls, certificate = make_certificate(tmp_path, host)
    monkeypatch.setattr(connections, "tls_context", lambda: ssl.create_default_context(cafile=certificate))
    secure = new_site(tls=tls)
    site.sell(3)
    paths = secure.sell(3)
    before = crawled(operator, f"http://shop.test:{site.port}")
    address = f"https://{host}:{secure.port}"
    site.override = lambda request: redirect(address + request.target)

    operator.edit(url=address)
    summary = operator.crawl()

    assert (summary.status, summary.gone, summary.errors) == ("ok", 0, 0)
    assert (ids(operator), history(operator)) == before
    assert links(operator) == {address + path for path in paths}
    assert set(secure.asked("/p/")) == set(paths)


@sqlite_only
def test_a_move_to_a_site_that_lacks_most_products_waits(operator, site, new_site):
    new = new_site()
    site.sell(12)
    new.sell(1)
    before = crawled(operator, site)

    operator.edit(url=new.url)
    assert operator.crawl().gone == 0
    with operator.database.read() as db:
        assert count_waiting_delistings(db) == {operator.shop.id: 11}

    new.sell(12)
    operator.let_pass(hours=2)
    operator.crawl()
    assert (ids(operator), history(operator)) == before


@sqlite_only
def test_a_move_to_a_placeholder_waits_until_the_products_are_there(operator, site, new_site):
    new = new_site()
    site.sell(12)
    new.fallback = lambda request: None if "." in request.path else page("Coming soon")
    before = crawled(operator, site)

    operator.edit(url=new.url)
    assert operator.crawl().gone == 0
    with operator.database.read() as db:
        assert count_waiting_delistings(db) == {operator.shop.id: 12}

    new.fallback = lambda request: None
    wanted = sell(new, 12, "/products/{}.html")
    operator.crawl(full=True)
    assert ((ids(operator), history(operator)), links(operator)) == (before, wanted)
    with operator.database.read() as db:
        assert open_move(db, operator.shop.id) is None
