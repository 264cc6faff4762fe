import asyncio
import json
import threading
from decimal import Decimal
from io import BytesIO

import pytest
from PIL import Image
from sqlalchemy import select

from catalog.search.index import load_index_state
from common.clock import utc_now
from common.compression import gzip_body
from common.settings import load_settings
from crawler.engine.scheduler import crawl
from crawler.plan import CrawlDue
from nakup.app import create_app
from nakup.worker.pipeline import open_pipeline
from parser.feeds.load import load_feed
from parser.stage.reparse import parse_pages
from storage.leases import Worker
from storage.pages import FetchedPage, store_pages
from storage.site_settings import save_choices, settings_now
from storage.tables.offers import offer, product
from tests.admin_gui.client import AdminClient, visible_text
from tests.support.marks import sqlite_only
from tests.support.stock import sell

FORM = "/admin/site"


def png(color="red"):
    file = BytesIO()
    Image.new("RGB", (40, 20), color).save(file, "PNG")
    return file.getvalue()


def stored(database, *columns):
    with database.read() as db:
        return tuple(db.execute(select(*columns)).one())


def operator_with(settings, database):
    app = create_app(settings, database)
    client = AdminClient(app, app.response_class, use_cookies=True)
    client.log_in(database)
    return client


def test_choices_reach_another_running_site_and_the_search_index(operator, settings, database):
    other = create_app(settings, database).test_client()
    assert "· Nakup</title>" in other.get("/").text
    operator.submit(FORM, {"site_name": " Preis  <b> ", "language": "sl", "brand_color": "#A03"})
    page = other.get("/").text
    assert "· Preis &lt;b&gt;</title>" in page
    assert '<html lang="sl">' in page
    assert "/theme/aa0033-1558d6-ffb627.css" in page
    assert "--brand: #aa0033;" in other.get("/theme/aa0033-1558d6-ffb627.css").text
    operator.finish_tasks()
    with database.read() as db:
        assert load_index_state(db).language == "sl"
    operator.submit(FORM, {"site_name": "Nakup"})
    assert '<html lang="sl">' in (page := other.get("/").text)
    assert "· Nakup</title>" in page


@sqlite_only
def test_a_wrong_value_is_named_and_nothing_is_saved_or_lost(operator):
    wrong = {
        "accent_color": "red;}",
        "currency": "EURO",
        "country": "ZZ",
        "language": "../x",
        "site_name": " ",
    }
    for (name, value), label in zip(
        wrong.items(), ["Links", "Currency", "Country", "Language", "Name"], strict=True
    ):
        refused = operator.submit(FORM, {"brand_color": "#123456", name: value})
        assert refused.status_code == 400
        assert f'role="alert">{label}' in refused.text
        assert 'value="#123456"' in refused.text
    assert (
        operator.submit(FORM, {"site_name": "New", "logo": (BytesIO(b"<svg/>"), "a.png")}).status_code == 400
    )
    assert "123456" not in (page := operator.get("/").text)
    assert "· Nakup</title>" in page


@sqlite_only
def test_a_variable_or_the_file_fixes_a_setting_and_own_rates_fix_the_currency(
    operator, settings, database, monkeypatch, tmp_path
):
    operator.submit(FORM, {"site_name": "Chosen", "country": "DE", "currency": "USD"})
    (tmp_path / "nakup.toml").write_text('country = "SI"\n[rates]\nRSD = 100')
    monkeypatch.setenv("NAKUP_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("NAKUP_SITE_NAME", "Nakup")
    now = settings_now(database, load_settings())
    assert (now.site_name, now.country, now.currency) == ("Nakup", "SI", "USD")
    fixed = operator_with(load_settings(), database)
    text = visible_text(fixed.get(FORM))
    assert "Fixed by the variable NAKUP_SITE_NAME." in text
    assert "Fixed by country in nakup.toml." in text
    assert "Fixed by rates in nakup.toml, whose rates are for one USD." in text
    assert fixed.submit(FORM, {"currency": "EUR"}).status_code == 400


@sqlite_only
def test_the_logo_is_set_and_removed(operator):
    operator.submit(FORM, {"logo": (BytesIO(png()), "logo.png")})
    assert "/logo/" in operator.get("/").text
    assert "Nothing was changed" in operator.submit(FORM, {"logo": (BytesIO(), "")}).text
    operator.submit(FORM, {"remove_logo": "on"})
    assert "/logo/" not in operator.get("/").text


@sqlite_only
def test_a_new_currency_shows_at_once_and_a_running_worker_converts_the_summaries(
    operator, settings, database, shop
):
    sell(database, settings, shop, "Oak stool", "100")
    with open_pipeline(database, settings, "worker") as pipeline:
        pipeline.maintain()
        with database.write() as db:
            save_choices(db, {"currency": "BGN"})
        assert "195.58" in operator.get("/search?q=stool").text
        assert "changing over to BGN" in operator.get("/search?q=stool").text
        pipeline.maintain()
        assert "changing over to BGN" in operator.get("/search?q=stool").text
        pipeline.publish()
    assert "changing over" not in operator.get("/search?q=stool").text
    assert stored(database, product.c.price) == (Decimal("195.58"),)
    assert operator.get("/api/v1/search?q=stool&min_price=190").json["total"] == 1


@sqlite_only
@pytest.mark.parametrize(("answer", "currency"), [({}, "EUR"), ({"feeds_follow": "on"}, "USD")])
def test_a_feed_without_a_currency_keeps_its_own_unless_told(
    operator, settings, database, shop, tmp_path, answer, currency
):
    feed = tmp_path / "feed.csv"
    feed.write_text("id,title,link,price\n1,Oak stool,https://shop.example/1,10.00\n")
    load_feed(database, settings, shop, feed)
    operator.submit(FORM, {"currency": "USD", **answer})
    operator.finish_tasks()
    feed.write_text("id,title,link,price\n2,Pine bench,https://shop.example/2,10.00\n")
    load_feed(database, settings_now(database, settings), shop, feed)
    with database.read() as db:
        assert db.scalar(select(offer.c.currency).where(offer.c.title == "Pine bench")) == currency


def store_page_with_fees(database, shop, fees):
    details = [
        {
            "@type": "OfferShippingDetails",
            "shippingRate": {"@type": "MonetaryAmount", "value": fee, "currency": "EUR"},
            "shippingDestination": {"@type": "DefinedRegion", "addressCountry": country},
        }
        for country, fee in fees.items()
    ]
    terms = {"@type": "Offer", "price": "70.00", "priceCurrency": "EUR", "shippingDetails": details}
    data = json.dumps({"@type": "Product", "name": "Oak stool", "offers": terms})
    body = f'<script type="application/ld+json">{data}</script><h1>Oak stool</h1><p class="price">70.00 €</p>'
    page = FetchedPage(
        url_id=1,
        url=f"{shop.url}stool",
        headers={},
        gzipped=gzip_body(body.encode()),
        body_hash="0" * 32,
        fetched_at=utc_now(),
    )
    with database.write() as db:
        return store_pages(db, shop.id, [page])


def test_shipping_fees_follow_the_country(operator, settings, database, shop):
    store_page_with_fees(database, shop, {"SI": 3, "DE": 9})
    operator.submit(FORM, {"country": "si", "site_name": "Cenik"})
    operator.finish_tasks()
    assert stored(database, offer.c.shipping) == (3,)
    for country, fee in (("DE", 9), ("FR", None)):
        operator.submit(FORM, {"country": country})
        operator.finish_tasks()
        assert stored(database, offer.c.shipping) == (fee,)


@sqlite_only
def test_an_imported_fee_to_the_former_country_is_forgotten(operator, settings, database, shop, tmp_path):
    feed = tmp_path / "feed.csv"
    feed.write_text("id,title,link,price,shipping\n1,Oak stool,https://shop.example/1,10 EUR,SI:::3 EUR\n")
    load_feed(database, settings, shop, feed)
    assert stored(database, offer.c.shipping) == (3,)
    operator.submit(FORM, {"country": "DE"})
    operator.finish_tasks()
    assert stored(database, offer.c.shipping) == (None,)


@sqlite_only
def test_work_begun_for_the_former_country_is_not_saved_and_its_crawl_ends(settings, database, shop):
    page_ids = store_page_with_fees(database, shop, {"SI": 3})
    with database.write() as db:
        save_choices(db, {"country": "DE"})
    parse_pages(database, settings, shop.id, page_ids)
    with database.read() as db:
        assert db.scalar(select(offer.c.id)) is None
    with Worker(database, "worker") as worker:
        assert asyncio.run(crawl(database, settings, worker, CrawlDue(), threading.Event())) == []


@sqlite_only
def test_the_preview_is_the_site_with_the_unsaved_values(admin_page):
    def look(page):
        page.locator(".brand .logo").wait_for()
        grounds = "each => getComputedStyle(each).backgroundColor"
        return [page.locator(part).evaluate(grounds) for part in (".masthead", ".logo", ".search-box button")]

    admin_page.goto(FORM)
    admin_page.get_by_label("Header").fill("#ffeecc")
    admin_page.get_by_label("Language").select_option("sl")
    admin_page.get_by_label("Logo").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": png()}
    )
    preview = admin_page.frame_locator("iframe:not(.loading)")
    previewed = look(preview)
    assert previewed[0] == "rgb(255, 238, 204)"
    assert preview.locator("html").get_attribute("lang") == "sl"
    assert "ffeecc" not in admin_page.request.get("/").text()
    admin_page.get_by_role("button", name="Save").click()
    admin_page.get_by_text("The settings are saved.").wait_for()
    admin_page.goto("/")
    assert look(admin_page) == previewed
