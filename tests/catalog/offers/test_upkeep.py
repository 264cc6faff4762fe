import pytest
from sqlalchemy import func, select

from catalog.db.tables import metadata
from catalog.db.tables.offers import product
from catalog.errors import NotFoundError
from catalog.matching.products import add_products
from catalog.matching.review import merge_products
from catalog.offers.counts import catalogue_counts, counts_of_shop, shop_counts
from catalog.offers.hiding import hidden_offers, hidden_products, hide_offer, hide_product
from catalog.offers.links import outbound
from catalog.offers.removal import remove_shop
from catalog.offers.upkeep import tidy
from catalog.products.cards import product_cards
from tests.catalog.offers.ledger_kit import SITE, item
from tests.support.marks import sqlite_only


def by_title(row):
    return row.title


def test_history_past_its_retention_goes_but_the_price_then_in_force_stays(kit):
    for days, price in ((900, "80"), (800, "75"), (100, "70"), (1, "70")):
        kit.days_ago(days)
        kit.feed(
            item(price, variant_id="1"), *([item("5", "Mug", "/mug", variant_id="2")] if days == 900 else [])
        )
    kit.publish(by_title)
    tidy(kit.database, kit.settings)
    assert (kit.only().title, kit.prices()) == ("Oak stool", [75, 70])
    with kit.database.read() as db:
        assert db.scalars(select(product.c.title)).all() == ["Oak stool"]


def test_removing_a_shop_leaves_nothing_of_it_and_the_others_whole(kit):
    kit.page(item("60", image_url=f"{SITE}/a.jpg"))
    kit.sell("Norvik", "70")
    kit.publish()
    remove_shop(kit.database, kit.shop().id)
    assert kit.marked() == {1}
    assert kit.publish().price == 70
    with kit.database.read() as db:
        names = ("shop", "offer", "price_change", "page", "page_body", "image")
        left = [db.scalar(select(func.count()).select_from(metadata.tables[name])) for name in names]
    assert left == [1, 1, 1, 0, 0, 0]
    with pytest.raises(NotFoundError):
        remove_shop(kit.database, kit.shop().id)


def test_hiding_lasts_through_later_readings_and_can_be_undone(kit):
    kit.sell("Fernbox", "60")
    kit.sell("Norvik", "70")
    kit.publish()
    with kit.database.write() as db:
        assert outbound(db, 1) == (f"{SITE}/Oak stool", kit.shop().id)
        hide_offer(db, 1)
        hide_offer(db, 1)
        assert product_cards(db, [1], kit.settings)[0].price == 70, "even before it is published"
        assert [outbound(db, offer_id) for offer_id in (1, 99, 10**30)] == [None] * 3
        assert [each.id for each in hidden_offers(db, kit.settings)] == [1]
    kit.sell("Fernbox", "55")
    assert kit.publish().price == kit.detail().lowest_30_days == 70

    with kit.database.write() as db:
        hide_product(db, 1)
        assert (hidden_products(db), outbound(db, 2)) == ([(1, "Oak stool")], None)
    assert (kit.publish().is_listed, kit.publish().price) == (False, None)
    with pytest.raises(NotFoundError):
        kit.detail()

    with kit.database.write() as db:
        hide_product(db, 1, False)
        hide_offer(db, 1, False)
    assert kit.publish().price == 55


def test_products_that_were_merged_away_take_no_place_in_the_list_of_hidden_ones(database):
    with database.write() as db:
        older, newer = add_products(db, [None, None])
        hide_product(db, newer)
        merge_products(db, older, newer)
        assert [each.id for each in hidden_products(db, limit=1)] == [older]


def test_counts_tell_shown_stale_and_held_offers_by_shop(kit):
    kit.days_ago(11)
    kit.sell("Fernbox", "5", "Mug")
    oldest = kit.now
    kit.days_ago(0)
    kit.sell("Norvik", "70")
    kit.sell("Fernbox", "60")
    newest = kit.now
    kit.sell("Fernbox", "6")
    kit.shop("Empty")
    kit.publish(by_title)
    with kit.database.read() as db:
        assert shop_counts(db, kit.settings)[kit.shop().id] == (2, 1, 1, newest, oldest)
        assert counts_of_shop(db, kit.shop("Empty").id, kit.settings).offers == 0
        assert catalogue_counts(db, kit.settings)[:3] == (2, 3, 2)


@sqlite_only
def test_a_large_catalogues_counts_are_reused_unless_asked_exactly(kit, monkeypatch):
    monkeypatch.setattr("catalog.offers.counts._EXACT_UP_TO", 0)
    for title in ("Mug", "Cup"):
        kit.sell("Fernbox", "5", title)
        with kit.database.read() as db:
            assert shop_counts(db, kit.settings)[1].offers == 1
            assert shop_counts(db, kit.settings, exact=True)[1].offers == len(kit.rows())
