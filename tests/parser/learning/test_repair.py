from decimal import Decimal

import pytest
from sqlalchemy import update

from common import limits
from common.clock import utc_now
from common.compression import gzip_body
from common.html.document import Document
from parser.learning.backtest import run_backtest
from parser.learning.repair import RedesignedPage, propose_repair, repair_rule_text
from parser.rules.apply import apply_rules
from parser.rules.breakage import find_broken_rules
from site_rules.loader import parse_rules
from storage.pages import FetchedPage, store_pages
from storage.rule_versions import rule_text, save_rules
from storage.shops import get_shop
from storage.tables.shops import page
from tests.parser.rules import shops
from tests.parser.rules.shops import (
    LAYOUTS,
    LIST_PAGE,
    PRODUCTS,
    cards,
    fetched_pages,
    german,
    offer_on,
    page_of,
)
from tests.support.marks import sqlite_only
from tests.support.parsing import parse_waiting

RULES = """currency = "EUR"
[[page]]  # every product
url = '\\.html$'
title = { css = "#name" }
price = { css = "#sum" }
"""
REPRICED = [each._replace(price=each.price - 1) if each.number % 2 == 0 else each for each in PRODUCTS]


def old_layout(product):
    return f"<p id='name'>{product.title}</p><p id='sum'>{german(product.price)} €</p><p>Ships at 4,90 €</p>"


def redesigned(layout, products=PRODUCTS):
    return [
        RedesignedPage(page_of(old_layout, old), page_of(layout, new))
        for old, new in zip(PRODUCTS, products, strict=True)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_repair_reads_the_new_layout_although_half_the_prices_changed(layout):
    text, repaired = repair_rule_text(RULES, redesigned(layout, REPRICED))
    assert repaired == ["title", "price"]
    offers = [offer_on(text, page_of(layout, product)) for product in REPRICED]
    assert [(offer.title, offer.price) for offer in offers] == [
        (each.title, each.price) for each in REPRICED
    ], text
    assert offer_on(text, page_of(old_layout, PRODUCTS[0])).price == PRODUCTS[0].price
    assert "# every product" in text


@pytest.mark.parametrize(
    "decoy",
    [
        '<div><a href="/twin.html">Twin</a><span class="price">{} €</span></div>',
        '<a href="/twin.html">Twin <span class="price">{} €</span></a>',
        '<div class="related"><span class="price">{} €</span></div>',
        '<del class="price">{} €</del>',
        '<p><span>RRP:</span><span class="price">{} €</span></p>',
        '<script>var seen = {{"price": "{}"}}</script>',
    ],
)
def test_no_repair_moves_to_another_amount_that_equals_the_old_price(decoy):
    def layout(product):
        return f"<h1>{product.title}</h1><b>{german(product.price - 2)} €</b>{decoy.format(product.price)}"

    text, _ = repair_rule_text(RULES, redesigned(layout))
    assert [offer_on(text, page_of(layout, each)).price for each in PRODUCTS] == [
        each.price - 2 for each in PRODUCTS
    ]

    def unpriced(product):
        return f"<h1>{product.title}</h1><b>Ask us</b>{decoy.format(product.price)}"

    assert repair_rule_text(RULES, redesigned(unpriced)) == (RULES, [])


@pytest.mark.parametrize(
    "layout",
    [shops.labelled_rows, shops.same_class_as_neighbours, shops.generated_names, shops.net_price_first],
)
def test_a_repair_finds_the_price_although_every_one_changed(layout):
    dearer = [each._replace(price=each.price + Decimal("1.30")) for each in PRODUCTS]
    text, _ = repair_rule_text(RULES, redesigned(layout, dearer))
    assert [offer_on(text, page_of(layout, each)).price for each in dearer] == [each.price for each in dearer]


@pytest.mark.parametrize(
    "shown",
    [
        lambda price: f"<b>{price + 1} €</b><i>{price - 1} €</i>",
        lambda price: f"<b>{price / 12:.2f} €</b> a month",
        lambda price: f"Without VAT: <b>{price / Decimal('1.22'):.2f} €</b>",
        lambda price: f"{price / Decimal('1.22'):.2f} € excl. VAT",
        lambda price: "Free delivery from <b>50 €</b>",
    ],
)
def test_no_new_price_is_guessed_among_similar_or_other_kinds_of_amount(shown):
    pages = redesigned(lambda product: f"<h1>{product.title}</h1><p>{shown(product.price)}</p>")
    assert repair_rule_text(RULES, pages) == (RULES, [])


BUY = "<button>Add to cart</button>"
# Each shows the known price as `{known}`, where it is not the one to pay.
MISLEADING = [
    ("0.8", '<span class="price-regular">{known}</span> <span class="price-sale">{pay}</span>'),
    ("0.2", '<span class="price-sale">{pay}</span> <span class="price-regular">{known}</span>'),
    ("0.8", "<p>Normalpreis: <b>{known}</b></p><p>Aktionspreis: <b>{pay}</b></p>"),
    ("0.8", "<table><tr><td>Redna cena<td>{known}<tr><td>Akcijska cena<td>{pay}</table>"),
    ("0.8", "<p>Prix normal {known}</p><p>Prix soldé {pay}</p>"),
    (
        "0.8",
        '<style>.a{{text-decoration:line-through}}</style><b class="a">{known}</b> <b class="b">{pay}</b>',
    ),
    ("1.1", '<p class="price">{pay}</p><p>Club price: <b>{known}</b></p>'),
    ("1.1", '<p class="price-member">{known}</p><p class="price">{pay}</p>'),
    ("1.19", '<p class="first">{known} zzgl. MwSt.</p><p class="second">{pay} inkl. MwSt.</p>'),
]


def changed(factor, products=PRODUCTS):
    return {each.title: round(each.price * Decimal(factor), 2) for each in products}


def amounts(markup, product, prices):
    if product.title not in prices:
        return f'<span class="price-regular">{german(product.price)} €</span>'
    return markup.format(known=f"{german(product.price)} €", pay=f"{german(prices[product.title])} €")


@pytest.mark.parametrize("reduced", [PRODUCTS, PRODUCTS[2:3]], ids=["all", "one"])
@pytest.mark.parametrize(("factor", "markup"), MISLEADING)
def test_a_repair_reads_the_price_to_pay_and_not_the_one_that_it_knew(factor, markup, reduced):
    prices = changed(factor, reduced)

    def layout(product):
        return f"<h1>{product.title}</h1><div>{amounts(markup, product, prices)}</div>{BUY}"

    text, _ = repair_rule_text(RULES, redesigned(layout))
    assert [offer_on(text, page_of(layout, each)).price for each in PRODUCTS] == [
        prices.get(each.title, each.price) for each in PRODUCTS
    ], text
    assert [offer_on(text, page_of(old_layout, each)).price for each in PRODUCTS] == [
        each.price for each in PRODUCTS
    ]


@pytest.mark.parametrize(("factor", "markup"), [MISLEADING[0], MISLEADING[2], MISLEADING[7]])
def test_a_list_is_repaired_to_the_prices_to_pay(factor, markup):
    prices = changed(factor)
    rules = "[[page]]\nurl = '^/all'\nitem = '//li'\ntitle = './i'\nprice = './u'\n"
    old = "".join(f"<li><i>{each.title}</i><u>{each.price}</u>" for each in PRODUCTS)
    new = "".join(f"<li><i>{each.title}</i>{amounts(markup, each, prices)}" for each in PRODUCTS)
    before, after = (Document(html, "https://fernbox.example/all") for html in (old, new))
    text, _ = repair_rule_text(rules, [RedesignedPage(before, after)])
    assert {
        each.title: each.price for each in apply_rules(parse_rules(text, "rules"), after).offers
    } == prices


def test_a_repair_made_during_a_sale_outlasts_it():
    def layout(prices):
        return lambda product: (
            f"<h1>{product.title}</h1><p>{amounts(MISLEADING[0][1], product, prices)}</p>{BUY}"
        )

    text, _ = repair_rule_text(RULES, redesigned(layout(changed("0.8"))))
    assert offer_on(text, page_of(layout({}), PRODUCTS[0])).price == PRODUCTS[0].price


def test_a_selector_that_survived_but_now_reads_the_former_price_is_replaced():
    prices = changed("0.8")

    def layout(product):
        markup = '<p id="sum">Normalpreis {known}</p><p class="deal">Aktionspreis {pay}</p>'
        return f"<h1>{product.title}</h1>{amounts(markup, product, prices)}{BUY}"

    text, _ = repair_rule_text(RULES, redesigned(layout))
    assert {each.title: offer_on(text, page_of(layout, each)).price for each in PRODUCTS} == prices


def test_a_rule_that_overruled_the_automatic_reader_goes_on_doing_so():
    def layout(name):
        return lambda product: (
            f"<h1 id=name>{product.title}</h1><p class=price>{german(product.price * 2)} €</p>{BUY}"
            f"<p>Half a crate: <b id={name}>{german(product.price)} €</b></p>"
        )

    pages = [RedesignedPage(page_of(layout("sum"), each), page_of(layout("half"), each)) for each in PRODUCTS]
    text, _ = repair_rule_text(RULES, pages)
    assert [offer_on(text, page.after).price for page in pages] == [each.price for each in PRODUCTS]


def test_stock_is_not_read_from_a_label_that_every_page_has():
    def before(product):
        return old_layout(product) + "<p id=stock>In stock</p>"

    def after(product):
        state, button = ("Sold out", "") if product.number == 2 else ("In stock", BUY)
        return (
            f"<ul class=filter><li class=stock>In stock</ul><h1>{product.title}</h1>"
            f"<p class=price>{german(product.price)} €</p><p class=state>{state}</p>{button}"
        )

    pages = [RedesignedPage(page_of(before, each), page_of(after, each)) for each in PRODUCTS]
    text, _ = repair_rule_text(RULES + 'availability = { css = "#stock" }\n', pages)
    assert [offer_on(text, page.after).availability for page in pages] == [
        "out_of_stock" if each.number == 2 else "in_stock" for each in PRODUCTS
    ]


def test_a_condition_that_no_longer_holds_is_repaired_too():
    rules = RULES.replace("url = '\\.html$'", "when = { css = '#sum' }")
    text, repaired = repair_rule_text(rules, redesigned(shops.same_class_as_neighbours))
    assert "when" in repaired
    assert offer_on(text, page_of(shops.same_class_as_neighbours, PRODUCTS[3])).price == PRODUCTS[3].price
    assert offer_on(text, Document(LIST_PAGE)) is None


def test_a_list_is_repaired_from_its_items():
    rules = "[[page]]\nurl = '^/all'\nitem = '//li'\ntitle = './i'\nprice = './b'\n"
    old = "".join(f"<li><i>{each.title}</i><b>{each.price}</b>" for each in PRODUCTS)
    before, after = (Document(html, "https://fernbox.example/all") for html in (old, cards(REPRICED[::-1])))
    text, _ = repair_rule_text(rules, [RedesignedPage(before, after)])
    offers = apply_rules(parse_rules(text, "rules"), after).offers
    assert [(offer.title, offer.price) for offer in offers] == [
        (each.title, each.price) for each in REPRICED[::-1]
    ]


def crawl(database, settings, shop, layout, products=PRODUCTS):
    with database.write() as db:
        save_rules(db, shop.id, RULES)
        store_pages(db, shop.id, fetched_pages(layout, products))
    parse_waiting(database, settings)
    with database.read() as db:
        return get_shop(db, shop.id)


def test_a_redesign_is_noticed_and_its_repair_waits_for_the_operator(database, settings, shop):
    shop = crawl(database, settings, shop, old_layout)
    shop = crawl(database, settings, shop, shops.labelled_rows, REPRICED[:1])
    assert propose_repair(database, shop) is None

    shop = crawl(database, settings, shop, shops.labelled_rows, REPRICED)
    repair = propose_repair(database, shop)
    assert str(repair.breakages[0]) == "The price rule finds nothing on 6 of 6 pages that it used to read."
    assert (repair.backtest.gained, repair.backtest.lost) == (6, 0)
    with database.write() as db:
        assert rule_text(db, shop.id, get_shop(db, shop.id).rules_version) == RULES
        save_rules(db, shop.id, repair.text)
    parse_waiting(database, settings)
    with database.read() as db:
        assert find_broken_rules(db, get_shop(db, shop.id)) == []


@sqlite_only
def test_a_backtest_counts_what_would_be_lost_and_changed(database, settings, shop):
    shop = crawl(database, settings, shop, old_layout)
    progress = []
    draft = RULES.replace(
        '{ css = "#sum" }', r"""[{ css = "#sum", regex = '^\d\d,\d+' }, { regex = '(?s)mug.*(4,90)' }]"""
    )
    result = run_backtest(database, shop, parse_rules(draft, "draft"), lambda *step: progress.append(step))
    assert (result.pages, result.gained, result.lost, result.changed, result.unchanged) == (6, 0, 2, 1, 3)
    (changed,) = [each for each in result.differences if each.change == "changed"]
    assert (changed.url, changed.fields, changed.after.price) == (
        PRODUCTS[2].url,
        ("price",),
        Decimal("4.90"),
    )
    assert progress[-1] == (6, 6)


@sqlite_only
def test_a_page_that_stalls_the_parser_does_not_stop_a_backtest(database, settings, shop, monkeypatch):
    shop = crawl(database, settings, shop, old_layout)
    body = gzip_body(("<p " + " ".join(f"a{number}" for number in range(900_000)) + ">").encode())
    stalling = FetchedPage(
        url_id=99, url=f"{shop.url}x.html", headers={}, gzipped=body, body_hash="0", fetched_at=utc_now()
    )
    with database.write() as db:
        (page_id,) = store_pages(db, shop.id, [stalling])
        db.execute(update(page).where(page.c.id == page_id).values(kind="other", error="Too slow."))
    monkeypatch.setattr(limits, "PAGE_SECONDS", 0.3)
    result = run_backtest(database, shop, parse_rules(RULES, "draft"))
    assert (result.pages, result.unchanged) == (7, 6)
