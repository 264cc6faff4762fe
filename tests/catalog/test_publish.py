"""The publishing queue."""

from sqlalchemy import select

from catalog import publish
from nakup.cli.foreground import match_and_publish
from storage.publish_queue import mark_products
from storage.tables.jobs import stale_product
from tests.catalog.matching.market import Market


def test_publishing_clears_a_products_later_marks_but_no_new_one(database, settings, monkeypatch):
    market = Market(database, settings)
    lamp, stool = market.sell("a:1", "Norvik desk lamp"), market.sell("a:2", "Zelmo oak stool")
    with database.write() as db:
        for product_id in lamp, stool, lamp, stool, lamp:
            mark_products(db, [product_id])
    monkeypatch.setattr(publish, "BATCH", 1)
    monkeypatch.setattr(publish, "fire_alerts", lambda db, ids, _: mark_products(db, ids))
    assert publish.publish_batch(database, settings) == 3
    with database.read() as db:
        queue = db.scalars(select(stale_product.c.product_id).order_by(stale_product.c.id)).all()
    assert queue == [stool, stool, lamp]


def test_a_command_also_publishes_the_products_that_a_new_variant_links(database, settings):
    market = Market(database, settings)
    market.sell("a:1", "Norvik Arc 5 phone 128 GB")
    market.sell("b:1", "Mobilnik Norvik Arc 5 z zaslonom 512 GB")
    match_and_publish(database, settings)
    market.store("a:2", "Norvik Arc 5 phone 256 GB", gtin="4006381333931")
    market.store("b:2", "Mobilnik Norvik Arc 5 z zaslonom 256 GB", gtin="4006381333931")
    match_and_publish(database, settings)
    with database.read() as db:
        assert publish.count_unpublished(db) == 0
