from dataclasses import replace

from catalog.offers.presence import retire_pages, retire_unlisted
from catalog.offers.reading import Source
from catalog.pages import forget_pages
from parser.stage.backlog import count_waiting
from tests.catalog.offers.ledger_kit import item
from tests.support.marks import sqlite_only

MUG, CUP, JUG = (item("5", name, f"/{name}", variant_id=name) for name in ("Mug", "Cup", "Jug"))


def active(kit):
    return [row.title for row in kit.rows() if row.status == "active"]


def lose_page(kit, url_id):
    with kit.database.write() as db:
        gone = retire_pages(db, kit.shop().id, [url_id])
        forget_pages(db, [url_id])
    return gone


def test_a_stale_offer_drops_out_a_304_brings_it_back_and_a_404_retires_it(kit):
    kit.days_ago(11)
    kit.page(item("70"))
    assert kit.publish().price is None

    kit.days_ago(0)
    kit.not_modified()
    assert kit.marked() == {1}
    assert kit.publish().price == 70
    kit.not_modified()
    assert (kit.only().checked_at, kit.marked()) == (kit.now, set())

    assert [lose_page(kit, 1), lose_page(kit, 1)] == [1, 0]
    assert kit.marked() == {1}
    assert not kit.publish().is_listed
    kit.page(item("65"))
    assert kit.prices() == [70, None, 65]


def test_offers_missing_from_a_complete_feed_go_unless_spared_or_from_elsewhere(kit):
    kit.page(item("70"))
    kit.feed(MUG, CUP, JUG)
    kit.feed(MUG, CUP, JUG, shop="Norvik")
    assert kit.feed(MUG, spare_ids=["Cup"]) == 1
    assert active(kit) == ["Oak stool", "Mug", "Cup", "Mug", "Cup", "Jug"]
    assert kit.feed(MUG, CUP, JUG) == 0
    assert (kit.outcome, kit.prices(3)) == ((3, 0, 1), [5, None, 5])


@sqlite_only
def test_a_platform_list_retires_only_its_own(kit):
    kit.feed(MUG, CUP, source=Source.PLATFORM)
    kit.feed(JUG)
    assert kit.feed(MUG, source=Source.PLATFORM) == 1
    assert active(kit) == ["Mug", "Jug"]


def test_an_item_that_moves_between_lists_stays_and_one_that_leaves_them_all_goes(kit):
    kit.days_ago(2)
    kit.listing(MUG, CUP, JUG, url_id=1)
    kit.listing(item("70"), url_id=2)
    kit.days_ago(1)
    kit.listing(MUG, url_id=1)
    assert retire_unlisted(kit.database, kit.shop().id) == 0, "the other list has not been looked at"

    kit.listing(CUP, item("70"), url_id=2)
    assert retire_unlisted(kit.database, kit.shop().id) == 1
    assert active(kit) == ["Mug", "Cup", "Oak stool"]
    assert kit.prices(1) == [5]


@sqlite_only
def test_a_lost_list_page_takes_only_items_that_no_other_list_has(kit):
    kit.days_ago(2)
    kit.listing(MUG, url_id=1)
    kit.listing(CUP, JUG, url_id=2)
    kit.days_ago(0)
    kit.listing(MUG, CUP, url_id=1)
    assert lose_page(kit, 2) == 1
    assert active(kit) == ["Mug", "Cup"]


@sqlite_only
def test_both_a_list_and_the_own_page_confirm_while_they_agree(kit):
    kit.page(item("70"))
    kit.listing(item("70"))
    for url_id in (1, 90):
        kit.not_modified(url_id)
        assert kit.only().checked_at == kit.now


def test_an_overruled_page_confirms_nothing_until_the_other_source_falls_silent(kit):
    kit.days_ago(5)
    own = kit.page(item("70"))
    sale = kit.listing(item("60"))
    kit.not_modified()
    with kit.database.read() as db:
        assert (kit.only().checked_at, sum(count_waiting(db).values())) == (sale.read_at, 0)

    kit.days_ago(0)
    kit.not_modified()
    with kit.database.read() as db:
        assert sum(count_waiting(db).values()) == 1
    kit.save(replace(own, confirmed_at=kit.now))
    assert kit.prices() == [70, 60, 70]
    assert kit.history()[-1].changed_at == kit.now
