from datetime import timedelta

from catalog.clock import utc_now
from catalog.products.listings import price_drops
from nakup.demo.history import invent_history
from tests.catalog.offers.ledger_kit import item, kit  # noqa: F401
from tests.support.marks import sqlite_only


@sqlite_only
def test_the_invented_past_is_marked_leads_to_the_real_prices_and_holds_some_deals(kit):  # noqa: F811
    kit.days_ago(0)
    for shop, cents in (("Fernbox", "49"), ("Norvik", "99")):
        kit.feed(
            *(item(f"{20 + n}.{cents}", f"Lamp {n}", f"/{n}", variant_id=str(n)) for n in range(40)),
            shop=shop,
        )
    kit.publish(lambda row: row.title)
    prices = [row.price for row in kit.rows()]

    invent_history(kit.database, kit.settings)
    history = kit.history()
    assert len(kit.marked()) == 40
    kit.publish(lambda row: row.title)
    invent_history(kit.database, kit.settings)

    assert (kit.history(), kit.marked()) == (history, set())
    assert [row.price for row in kit.rows()] == prices
    assert history[-1].price == prices[0]
    assert utc_now() - history[0].changed_at >= timedelta(days=90)
    assert kit.detail().has_invented_history
    with kit.database.read() as db:
        assert 2 <= len(price_drops(db, kit.settings, 40)) <= 10
