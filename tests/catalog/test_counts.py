import threading

from sqlalchemy import event

from admin_gui.monitoring.overview import load_overview
from catalog.offers.counts import count_catalogue, count_foreign_offers, count_shop_offers
from catalog.publish import publish_all
from nakup.app import create_app
from tests.support.marks import sqlite_only


def finish_recounts():
    for thread in threading.enumerate():
        if thread.name == "counts":
            thread.join()


@sqlite_only
def test_the_home_page_never_waits_for_a_large_catalogue_to_be_recounted(harness, monkeypatch):
    monkeypatch.setattr("catalog.offers.counts._EXACT_UP_TO", 0)
    monkeypatch.setattr("catalog.offers.counts._CACHE_SECONDS", -1)

    def count_shops_and_products():
        with harness.database.read() as db:
            counts = count_catalogue(db, harness.settings)
        finish_recounts()
        return counts.shops, counts.products

    harness.sell("Fernbox", "5", "Mug")
    assert count_shops_and_products() == (1, 0)
    harness.sell("Tall", "9", "Jug")
    publish_all(harness.database, harness.settings)
    assert [count_shops_and_products(), count_shops_and_products()] == [(1, 0), (2, 2)]


@sqlite_only
def test_no_shoppers_page_recounts_all_shops_of_a_large_catalogue(harness, monkeypatch):
    monkeypatch.setattr("catalog.offers.counts._EXACT_UP_TO", 0)
    monkeypatch.setattr("catalog.offers.counts._CACHE_SECONDS", -1)
    harness.sell("Fernbox", "5", "Mug")
    publish_all(harness.database, harness.settings)
    client = create_app(harness.settings, harness.database).test_client()
    client.get("/")
    waited_for = []

    @event.listens_for(harness.database.engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        is_count = "GROUP BY offer.shop_id" in statement and "offer.shop_id = " not in statement
        if is_count and threading.current_thread().name != "counts":
            waited_for.append(statement)

    for path in "/shops", "/shop/1", "/sitemap-pages.xml":
        response = client.get(path)
        assert response.status_code == 200, path
        assert "Fernbox" in response.text or "/shop/1" in response.text
    finish_recounts()
    assert not waited_for


def test_a_shops_own_counts_leave_out_other_shops(harness, monkeypatch):
    monkeypatch.setattr("catalog.offers.counts._EXACT_UP_TO", 0)
    for shop, title in ("Fernbox", "Mug"), ("Fernbox", "Cup"), ("Tall", "Jug"):
        harness.sell(shop, "5", title)
    with harness.database.read() as db:
        assert [count_shop_offers(db, shop_id, harness.settings).offers for shop_id in (1, 2, 3)] == [2, 1, 0]


@sqlite_only
def test_the_dashboard_finds_a_large_catalogues_missing_rate_in_the_background(harness, monkeypatch):
    monkeypatch.setattr("catalog.offers.counts._EXACT_UP_TO", 0)
    harness.sell("Fernbox", "5", "Mug", currency="MNT")

    def lacks_rate():
        with harness.database.read() as db:
            problems = load_overview(db, harness.settings).site_problems
        finish_recounts()
        return any("MNT" in problem.headline for problem in problems)

    assert [lacks_rate(), lacks_rate()] == [False, True]
    with harness.database.read() as db:
        assert not count_foreign_offers(db, harness.settings.model_copy(update={"currency": "MNT"}))
