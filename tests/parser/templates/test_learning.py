"""What is learned from invented shops, in this process."""

import pickle
from dataclasses import replace
from decimal import Decimal
from zlib import crc32

import pytest

from common.html.document import Document
from parser import extract
from parser.parsed_page import ParsedPage
from parser.templates.description import describe_template
from parser.templates.matching import match_template
from parser.templates.model import NO_TEMPLATES, MarkupTrust
from tests.parser.templates import unusual_shops as unusual
from tests.parser.templates.invented_shops import InventedShop, ThemedShop
from tests.parser.templates.learning import ORIGIN, count_faults, learn, read
from tests.parser.templates.unusual_shops import UnusualShop


@pytest.mark.parametrize(
    ("kind", "seed"), [(InventedShop, n) for n in range(6)] + [(ThemedShop, n) for n in (0, 604)]
)
def test_a_shop_in_nonsense_words_has_no_wrong_price_and_the_right_stock(kind, seed):
    shop = kind(seed, size=30)
    faults = count_faults(shop, learn(shop.pages()))
    assert faults.pop("unread", 0) <= 0.05 * 30
    assert not faults


@pytest.mark.parametrize("layout", unusual.LAYOUTS, ids=lambda layout: layout.__name__)
def test_an_unusual_shop_is_read_whole_and_its_articles_are_no_products(layout):
    # Only its lists can tell this shop's reductions from a member's price.
    shop = UnusualShop(layout, size=14, has_lists=layout is unusual.sale_added_below)
    assert not count_faults(shop, learn(shop.pages()))


def test_a_feed_decides_what_the_pages_cannot():
    shop = UnusualShop(unusual.sale_added_below, size=14, has_lists=False)
    templates = learn(shop.pages(), {product.path: product.price for product in shop.products})
    assert not count_faults(shop, templates)
    assert "agrees with the shop’s feed" in describe_template(templates.templates[0])[0].sentence


@pytest.mark.parametrize(
    ("markup", "trust"),
    [("net", MarkupTrust.SCALED), ("cents", MarkupTrust.SCALED), ("former", MarkupTrust.FORMER)],
)
def test_markup_that_differs_from_the_page_in_a_regular_way_is_distrusted(markup, trust):
    shop = InventedShop(1, size=16, markup=markup, has_lists=True)
    templates = learn(shop.pages())
    assert templates.templates[0].markup is trust
    assert not count_faults(shop, templates)


@pytest.fixture(scope="module")
def ordinary():
    shop = UnusualShop(unusual.ordinary_markup, size=40)
    sample = list(shop.pages().items())
    return shop, pickle.loads(pickle.dumps(learn(dict(sample[:20] + sample[40:]))))


def test_pages_outside_the_sample_skip_the_general_reader_and_give_the_same_offers(ordinary, monkeypatch):
    shop, templates = ordinary
    pages = {product.path: shop.product_page(product) for product in shop.products[20:]}
    general = [read(html, path, NO_TEMPLATES).offers[0].as_json() for path, html in pages.items()]
    searched, parsed_page = [], extract.ParsedPage
    monkeypatch.setattr(extract, "ParsedPage", lambda *each: searched.append(each) or parsed_page(*each))
    assert [read(html, path, templates).offers[0].as_json() for path, html in pages.items()] == general
    assert len(searched) <= 3


def test_a_page_read_both_ways_keeps_the_general_result_and_asks_for_learning(ordinary):
    shop, templates = ordinary
    product, (template,) = shop.products[0], templates.templates
    sources = tuple(each for each in template.direct.sources if each.field != "category")
    faulty = replace(
        templates, templates=(replace(template, direct=replace(template.direct, sources=sources)),)
    )
    html = shop.product_page(product)
    html += " " * (-(crc32((ORIGIN + product.path).encode()) + len(html)) % 32)
    assert read(html + " ", product.path, faulty).offers[0].category is None
    checked = read(html, product.path, faulty)
    assert (checked.offers[0].category, checked.fits_template) == ("Lamps", False)


def test_after_a_redesign_a_doubtful_price_is_withheld_and_a_lone_one_is_not():
    templates = learn(UnusualShop(unusual.rare_sale, size=8).pages())
    page = f"<section><h2>Oak stool</h2><ul><li><b>39,00 €</b>{{}}</ul>{unusual.FORM}</section>"
    lone, doubtful = (read(page.format(more), "/p/1", templates) for more in ("", "<li>Zorp 45,30 €"))
    assert (lone.offers[0].price, lone.fits_template) == (Decimal(39), False)
    assert (doubtful.offers[0].price, doubtful.fits_template) == (None, False)


def test_a_price_that_changed_places_with_the_net_price_is_withheld():
    def layout(product, _, order=1):
        amounts = (unusual.euros(product.price), unusual.net(product))[::order]
        return f"<div><h1>{product.title}</h1><p>{'<p>'.join(amounts)}</p>{unusual.FORM}</div>"

    templates = learn(UnusualShop(layout, size=8).pages())
    swapped = UnusualShop(lambda *each: layout(*each, -1), size=8)
    for product in swapped.products:
        result = read(swapped.product_page(product), product.path, templates)
        assert (result.offers[0].price, result.fits_template) == (None, False)


def test_variants_from_markup_that_is_net_get_their_names_and_gross_prices():
    def layout(product, _):
        prices = {"S": product.price, "L": product.price + Decimal("12.10")}
        offers = [
            {"@type": "Offer", "sku": product.sku + size, "price": f"{price / Decimal('1.21'):.2f}"}
            for size, price in prices.items()
        ]
        options = "".join(f"<option value={product.sku}{size}>{size}" for size in prices)
        shown = f"<p>{unusual.euros(product.price)}</p><select>{options}</select>{unusual.FORM}"
        return f"{unusual.stated(product, offers=offers)}<div><h1>{product.title}</h1>{shown}</div>"

    shop = UnusualShop(layout, size=8)
    templates = learn(shop.pages())
    for product in shop.products:
        small, large = read(shop.product_page(product), product.path, templates).offers
        assert (small.title, large.title) == (f"{product.title} - S", f"{product.title} - L")
        assert small.price == product.price
        assert abs(large.price - product.price - Decimal("12.10")) <= Decimal("0.01")


def test_a_button_that_waits_for_a_choice_is_not_taken_for_sold_out():
    shop = UnusualShop(unusual.constant_stock_label, size=14)
    product = next(each for each in shop.products if each.in_stock)
    waiting = "<select name=size><option>S<option>L</select><button disabled>"
    match = match_template(
        document := Document(shop.product_page(product).replace("<button>", waiting), ORIGIN),
        learn(shop.pages()).templates,
        ParsedPage(document, None, None).locale,
    )
    assert match.can_be_bought is None


@pytest.mark.parametrize(
    ("shown", "button", "is_plain"),
    [
        ("{price}", "Add to cart", True),
        ("<del>990,00 €</del> {price}<p>Free delivery on orders over 950,00 €", "Add to cart", True),
        ("{price}<p>Zorp 945,30 €", "Add to cart", False),
        ("<p>Zorp: {price}<p>Was 945,30 €", "Add to cart", False),
        ("{price}", "Zorp blik", False),
        ("{price}<p>Zorp: 4006381333931", "Add to cart", False),
        ("{price}<p>Zorp: 96385074", "Add to cart", False),
        ("{price}<p>Zorp: 4006381-333931", "Add to cart", False),
        ("{price}<p>Zorp: 96385075", "Add to cart", True),
    ],
)
def test_a_page_asks_for_no_learning_only_if_all_around_its_markup_is_understood(shown, button, is_plain):
    product = next(each for each in UnusualShop(unusual.ordinary_markup, size=8).products if each.in_stock)
    amounts = shown.format(price=f"<b class=price>{unusual.euros(product.price)}</b>")
    form = f"<form method=post action=/cart/add><button>{button}</button></form>"
    html = f"{unusual.stated(product)}<div><h1>{product.title}</h1><div>{amounts}</div>{form}</div>"
    result = read(html, product.path, NO_TEMPLATES)
    assert result.offers[0].price == product.price
    assert result.fits_template is (None if is_plain else False)
