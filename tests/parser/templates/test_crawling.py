"""Learning as an operator meets it: through `shop add`, `crawl` and `export`, on a shop on loopback."""

import re
from contextlib import closing
from decimal import Decimal

import pytest
from sqlalchemy import delete, func, select, update

from parser.stage import learning
from parser.templates.stored import load_templates
from storage.rule_versions import save_rules
from storage.tables.offers import offer, price_change
from storage.tables.shops import OUTDATED, learned_templates, page
from tests.crawler import site as pages
from tests.crawler.site import Site
from tests.parser.templates.invented_shops import InventedShop
from tests.support.marks import sqlite_only

HARD = {"extras": ["lowest", "member", "net"], "price_place": 1, "is_price_strong": True, "buy": "form"}


@pytest.fixture
def site(nakup):
    with closing(Site()) as site:
        nakup("shop", "add", site.url, "--allow-private", "--delay", "0", "--name", "Invented")
        yield site


def exported(nakup):
    return {
        offer["title"]: (Decimal(offer["price"]), offer["availability"] != "out_of_stock")
        for offer in nakup.json_lines("export")
    }


def truth(shop):
    return {product.title: (product.price, product.in_stock) for product in shop.products}


def history(database):
    with database.read() as db:
        return sorted(db.scalars(select(price_change.c.price)))


def test_a_crawl_ends_with_the_learned_offers_and_a_true_history(nakup, database, site):
    shop = InventedShop(1, **HARD)
    site.pages = shop.pages()
    nakup("crawl")
    assert exported(nakup) == truth(shop)
    assert history(database) == sorted(product.price for product in shop.products)
    assert sorted(site.asked(f"/{shop.folder}/")) == sorted(product.path for product in shop.products)


@sqlite_only
def test_a_redesign_is_learned_again_and_leaves_no_false_price(nakup, database, site):
    shop = InventedShop(2, **HARD, layout="classes")
    site.pages = shop.pages()
    nakup("crawl")
    redesigned = InventedShop(2, design=1, **HARD, layout="table")
    redesigned.products[0].price += 1
    site.pages = redesigned.pages()
    nakup("crawl", "--full")
    assert exported(nakup) == truth(redesigned)
    assert history(database) == sorted(
        [*(each.price for each in shop.products), redesigned.products[0].price]
    )


@sqlite_only
def test_a_shop_larger_than_the_sample_is_read_whole(nakup, site):
    shop = InventedShop(3, size=200, **HARD)
    site.pages = shop.pages()
    nakup("crawl")
    assert exported(nakup) == truth(shop)


@sqlite_only
def test_the_operators_rule_has_the_last_word(nakup, database, site):
    shop = InventedShop(4, **HARD, layout="bare")
    site.pages = shop.pages()
    nakup("crawl")
    with database.write() as db:
        save_rules(db, 1, f"[[page]]\nurl = '/{shop.folder}/'\nprice = '//img/../div/p[1]/span'\n")
    nakup("crawl")
    assert exported(nakup) == {each.title: (each.lowest, each.in_stock) for each in shop.products}


@sqlite_only
@pytest.mark.parametrize("loss", [delete(learned_templates), update(learned_templates).values(format=0)])
def test_missing_templates_are_rebuilt_from_the_stored_pages(nakup, database, site, loss):
    shop = InventedShop(5, **HARD)
    site.pages = shop.pages()
    nakup("crawl")
    with database.write() as db:
        db.execute(loss)
        db.execute(update(page).values(read_with=OUTDATED))
    site.log.clear()
    nakup("crawl")
    with database.read() as db:
        assert load_templates(db, 1).templates
    assert exported(nakup) == truth(shop)
    assert history(database) == sorted(product.price for product in shop.products)
    assert not site.asked(f"/{shop.folder}/")


@sqlite_only
def test_a_shop_with_good_markup_is_not_reread(nakup, database, site):
    shop = InventedShop(6, markup="true", extras=["net"], sale="del", has_stock_label=False, title_suffix="")
    site.pages = shop.pages()
    output = nakup("crawl").output
    with database.read() as db:
        assert load_templates(db, 1).templates[0].direct
        pages = db.scalar(select(func.count()).select_from(page))
    assert exported(nakup) == truth(shop)
    # Only the page of terms, which shows an amount, is read again.
    assert int(re.search(r"(\d+) pages read", output)[1]) <= pages + 1


@sqlite_only
def test_a_shop_with_good_markup_is_learned_once_it_has_enough_products(nakup, database, site):
    shop = InventedShop(6, markup="true", extras=["net"], sale="del", has_stock_label=False, title_suffix="")
    site.pages = shop.pages()
    nakup("crawl", "--max-pages", "2")
    nakup("crawl")
    with database.read() as db:
        assert load_templates(db, 1).templates[0].direct
    assert exported(nakup) == truth(shop)


def plain_shop(count, title="{}"):
    names = [f"{kind}{number}" for number, kind in enumerate(["Mug", "Lamp", "Stool"] * (count // 3))]
    products = {f"/p/{name}": pages.product(title.format(name), 10 + n) for n, name in enumerate(names)}
    return {"/": pages.page("Shop", *products), **products}


@sqlite_only
def test_a_plain_shop_is_learned_only_once_the_fast_path_pays(nakup, database, site, monkeypatch):
    monkeypatch.setattr(learning, "_FAST_PATH_PAGES", 15)
    for count, has_template in (12, False), (18, True):
        site.pages = plain_shop(count)
        nakup("crawl", "--full")
        assert len(exported(nakup)) == count
        with database.read() as db:
            assert bool(load_templates(db, 1).templates) is has_template
            assert not learning.shops_to_learn(db, lambda _: False)


@sqlite_only
def test_a_plain_shop_is_learned_if_its_titles_repeat_words(nakup, site):
    site.pages = plain_shop(12, "Bargain | {}")
    nakup("crawl")
    assert "Mug0" in exported(nakup)


@sqlite_only
def test_a_plain_shop_is_learned_if_only_most_of_its_stored_titles_repeat_words(nakup, database, site):
    site.pages = plain_shop(12)
    nakup("crawl")
    with database.write() as db:
        assert not learning._needs_templates(db, 1)
        db.execute(update(offer).where(offer.c.id > 3).values(title="Bargain " + offer.c.title))
        assert learning._needs_templates(db, 1)
