from dataclasses import replace
from decimal import Decimal

from catalog import limits
from catalog.offer import Availability, Receipt
from catalog.offers.reading import Reading, Source
from tests.catalog.offers.ledger_kit import SITE, item
from tests.support.marks import sqlite_only

GTIN = "4006381333931"


def test_one_offer_met_in_four_places_is_one_row_with_the_best_of_each(kit):
    kit.listing(item("70", "Oak sto…", "/collections/all/products/stool", image_url=f"{SITE}/small.jpg"))
    json_offer = item("70", path="/products/stool", currency=None, variant_id="11", brand="Fern")
    kit.feed(json_offer, source=Source.PLATFORM)
    receipt = Receipt("json-ld", "offers.price", "70.00", 0.9)
    seen = kit.page(
        item(
            "70", path="/products/stool/", gtin=GTIN, image_url=f"{SITE}/big.jpg", receipts={"price": receipt}
        )
    )
    assert kit.only().receipts == {"price": list(receipt)}
    kit.feed(item("68", path="/products/stool?utm_source=x&ref=google", variant_id="shopify_SI_1_11"))
    kit.feed(replace(json_offer, price=Decimal(66)), source=Source.PLATFORM)
    last = kit.listing(item("65", "Oak sto…", "/products/stool", image_url=f"{SITE}/small.jpg"))

    row = kit.only()
    assert (row.title, row.price, row.currency, row.gtin, row.brand) == ("Oak stool", 65, "EUR", GTIN, "Fern")
    assert row.image_url == f"{SITE}/big.jpg"
    assert row.image_id
    assert kit.prices() == [70, 68, 66, 65]
    assert kit.history()[-1].page_id == last.page_id != seen.page_id
    assert kit.publish().price == kit.detail().price == 65


def test_replays_and_unchanged_readings_change_nothing(kit):
    first, second = kit.page(item("70")), kit.page(item("60"))
    kit.publish()
    before = kit.rows(), kit.history()
    assert kit.save(first, second, first, second) == [(1, 0, 0)] * 4
    assert (kit.rows(), kit.history()) == before

    kit.page(item("60"))
    assert kit.only().checked_at == kit.now
    assert kit.prices() == [70, 60]
    assert not kit.marked()


def test_text_is_cut_and_cleaned_and_only_web_links_are_kept(kit):
    wild = item(
        "5", "Mug\x00\ud83d 🙂" + "x" * 900, sku="s" * 400, gtin="123", attributes={"a\x00": "b", "": "c"}
    )
    kit.page(replace(wild, url="javascript:alert(1)", image_url="data:image/png;base64,AA", currency="euro"))
    row = kit.only()
    assert row.title.startswith("Mug 🙂x")
    assert len(row.title) <= limits.TITLE_LENGTH
    assert len(row.sku) == limits.NAME_LENGTH
    assert (row.url, row.image_url, row.gtin, row.currency, row.attributes) == (
        None,
        None,
        None,
        None,
        {"a": "b"},
    )


@sqlite_only
def test_versions_of_a_page_in_one_batch_each_leave_their_entry(kit):
    readings = [kit.fetched(item(price)) for price in ("70", "60", "60", "65")]
    assert kit.save(*readings) == [(1, 1, 0), (1, 0, 1), (1, 0, 0), (1, 0, 1)]
    assert kit.prices() == [70, 60, 65]


@sqlite_only
def test_a_late_reading_fills_gaps_and_history_but_the_freshest_price_stands(kit):
    kit.page(item("70"))
    late = kit.fetched(item("65", gtin=GTIN))
    kit.feed(item("60", variant_id="1"))
    kit.save(late)
    assert (kit.only().price, kit.only().gtin) == (60, GTIN)
    assert kit.prices() == [70, 65, 60]


@sqlite_only
def test_the_currency_that_a_page_gives_names_the_earlier_history_too(kit):
    kit.feed(item("70", currency=None, variant_id="11"), source=Source.PLATFORM)
    kit.page(item("70", currency="CHF"))
    kit.feed(item("72", currency=None, variant_id="11"), source=Source.PLATFORM)
    assert [(entry.price, entry.currency) for entry in kit.history()] == [(70, "CHF"), (72, "CHF")]


@sqlite_only
def test_a_reading_without_a_price_neither_erases_nor_confirms_it(kit):
    good = kit.page(item("70", brand="Fern"))
    kit.page(item(None))
    kit.not_modified()
    kit.page()
    row = kit.only()
    assert (row.price, row.brand, row.status, row.checked_at) == (70, "Fern", "active", good.read_at)

    kit.page(item(None, availability=Availability.OUT_OF_STOCK))
    assert [entry.state for entry in kit.history()] == [(70, "EUR", "unknown"), (70, "EUR", "out_of_stock")]


@sqlite_only
def test_a_source_erases_only_what_it_gave_itself(kit):
    kit.page(item("70", old_price="90", availability=Availability.OUT_OF_STOCK, brand="Fern"))
    kit.feed(item("70", variant_id="1", mpn="F-1", shipping="0"))
    kit.listing(item("70"))
    row = kit.only()
    assert (row.old_price, row.availability, row.mpn, row.shipping) == (90, "out_of_stock", "F-1", 0)

    kit.feed(item("70", variant_id="1"))
    kit.page(item("70"))
    row = kit.only()
    assert (row.old_price, row.availability, row.mpn, row.shipping) == (None, "unknown", None, None)
    assert row.brand == "Fern"


@sqlite_only
def test_only_a_change_of_identity_asks_for_matching_again(kit):
    kit.page(item("70"))
    kit.publish()
    kit.page(item("60", description="Sturdy."))
    assert (kit.only().needs_match, kit.marked()) == (False, {1})
    kit.page(item("60", "Oak stool, 45 cm"))
    assert kit.only().needs_match


@sqlite_only
def test_the_first_of_a_feeds_repeated_ids_stands_across_batches(kit):
    for _ in range(2):
        at = kit.tick()
        for price in ("70", "50"):
            kit.save(Reading([item(price, variant_id="1")], Source.FEED, at))
    assert kit.prices() == [70]
