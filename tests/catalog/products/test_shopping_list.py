from decimal import Decimal
from random import Random

import pytest

from catalog import limits
from catalog.errors import InputError
from catalog.offer import Availability
from catalog.products.shopping_list import price_list
from tests.support.marks import sqlite_only

pytestmark = sqlite_only


def stock(kit, shop, fee=None, free_from=None, **prices):
    kit.shop(shop, shipping_fee=fee and Decimal(fee), free_shipping_from=free_from and Decimal(free_from))
    for title, price in prices.items():
        kit.sell(shop, str(price), title)


def priced(kit, quantities):
    kit.publish(lambda row: row.title)
    with kit.database.read() as db:
        return price_list(db, quantities, kit.settings)


def parcels(plan):
    return {parcel.shop: (parcel.subtotal, parcel.shipping) for parcel in plan.parcels}


def test_a_split_wins_only_when_it_saves_more_than_its_shipping(kit):
    stock(kit, "Fernbox", fee=5, Mug=10, Lamp=50)
    stock(kit, "Norvik", fee=4, Mug=14, Lamp=47)
    result = priced(kit, {1: 1, 2: 1})
    assert [plan.total for plan in result.single_shops] == [65, 65]
    assert len(result.split.parcels) == 1
    assert parcels(priced(kit, {1: 3, 2: 2}).split) == {"Fernbox": (30, 5), "Norvik": (94, 4)}


def test_a_dearer_item_is_chosen_when_it_earns_free_shipping(kit):
    stock(kit, "Fernbox", fee=9, free_from=60, Mug=12, Lamp=50)
    stock(kit, "Norvik", fee=2, Mug=10, Vase=20)
    result = priced(kit, {1: 1, 2: 1, 3: 1})
    assert (result.single_shops, parcels(result.split)) == ([], {"Fernbox": (62, 0), "Norvik": (20, 2)})


def test_unknown_shipping_is_never_free_and_what_is_sold_out_is_left_out(kit):
    stock(kit, "Silent", Mug=10)
    stock(kit, "Fernbox", fee=5, Mug=11)
    kit.sell("Fernbox", "50", "Lamp", availability=Availability.OUT_OF_STOCK)
    result = priced(kit, {1: 1, 2: 1, 99: 1})
    assert [(plan.total, plan.is_shipping_known) for plan in result.single_shops] == [(16, True), (10, False)]
    assert (result.split.total, [each.can_be_bought for each in result.items]) == (16, [True, False])
    assert priced(kit, {2: 1}).split is None


def test_unknown_shipping_does_not_hide_a_far_cheaper_shop(kit):
    stock(kit, "Silent", Lamp=200)
    stock(kit, "Fernbox", fee=5, Lamp=400)
    assert parcels(priced(kit, {1: 1}).split) == {"Silent": (200, None)}


def test_a_threshold_is_met_in_the_shops_own_currency(kit):
    kit.settings = kit.settings.model_copy(update={"rates": {"USD": Decimal(2)}})
    stock(kit, "Dollar", fee=8, free_from=50)
    kit.sell("Dollar", "30", "Mug", currency="USD", shipping="6")
    assert [parcels(priced(kit, {1: n}).split)["Dollar"] for n in (1, 2)] == [(15, 3), (30, 0)]


def test_a_long_list_is_split_no_worse_than_any_single_shop_or_item_by_item(kit):
    luck = Random(1)
    for shop in ("Alder", "Birch", "Cedar", "Fir", "Larch"):
        stock(kit, shop, 6, 150, **{f"Item{n}": luck.randint(20, 30) for n in range(12)})
    result = priced(kit, dict.fromkeys(range(1, 13), 1))
    best_offers = [each.card.best_offer for each in result.items]
    naive = sum(each.price for each in best_offers) + 6 * len({each.shop for each in best_offers})
    assert result.split.total < min(naive, result.single_shops[0].total)
    assert sum(len(parcel.lines) for parcel in result.split.parcels) == 12


def test_a_list_past_the_limit_is_refused(kit):
    with pytest.raises(InputError, match="at most"):
        priced(kit, dict.fromkeys(range(limits.SHOPPING_LIST_ITEMS + 1), 1))
