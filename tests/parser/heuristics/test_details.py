"""Title, codes, picture, breadcrumbs and stock of a page that has no markup."""

import pytest

from tests.parser.shop_pages import BUY, fields, first, json_ld, offer, page, product, tiles

PRICE = '<p class="price">39,00 €</p>'


def test_a_table_layout_with_no_heading_is_read():
    html = """<html><title>Zračna puška Orel 4,5 mm - Fernbox</title><table><tr>
    <td><a href="/">Domov</a><br><a href="/k?id=2">Puške</a><br>Košarica: 12,00 €</td>
    <td><font size=4><b>Zračna puška Orel 4,5 mm</b></font><br><img src="/slike/7.jpg" width=300><br>
    Šifra: ZP-45<br>Proizvajalec: Orel<br>Cena: <b>1.234,50 EUR</b><br>Na zalogi<br>
    <input type=image src="/gumb.gif" alt="V košarico"></td></tr></table>"""
    assert fields(
        first(html, "https://fernbox.example/i.asp?id=7"), "title price sku brand availability image_url"
    ) == (
        "Zračna puška Orel 4,5 mm",
        "1234.50",
        "ZP-45",
        "Orel",
        "in_stock",
        "https://fernbox.example/slike/7.jpg",
    )


@pytest.mark.parametrize(
    "heading",
    [
        "<h1>Fernbox</h1><h2>Oak stool</h2>",
        "<h1>Shop by department</h1><h1>Oak stool</h1>",
        '<div class="product-name">Oak stool</div>',
        '<h1>Oak stool <span class="price">39,00 €</span></h1>',
        "",
    ],
)
def test_the_title_is_the_products_and_not_the_shops(heading):
    assert first(page(PRICE + BUY, heading=heading))["title"] == "Oak stool"


@pytest.mark.parametrize(
    ("html", "field", "value"),
    [
        ("<p>SKU: OS-17</p>", "sku", "OS-17"),
        ("<p>Item #101095 | Model # QX-500B</p>", "sku", "101095"),
        ("<p>Item #101095 | Model # QX-500B</p>", "mpn", "QX-500B"),
        ("<p><b>Art.-Nr.</b> <span>20.481</span></p>", "sku", "20.481"),
        ("<dl><dt>Šifra izdelka</dt><dd>77123</dd></dl>", "sku", "77123"),
        ('<span class="sku">OS-17</span>', "sku", "OS-17"),
        ("<p>Use code: SAVE10</p>", "sku", None),
        ("<p>SKU: N/A</p>", "sku", None),
        ("<table><tr><th>EAN</th><td>4006381333931</td></tr></table>", "gtin", "4006381333931"),
        ("<p>ISBN-13: 978-0-306-40615-7</p>", "gtin", "9780306406157"),
        ("<p>EAN: 4006381333932</p>", "gtin", None),
        ('<p>Marke: <a href="/norvik">Norvik</a></p>', "brand", "Norvik"),
        ("<p>Condition: Used - good</p>", "condition", "used"),
        (
            '<div class="description">Turned from one piece of oak.</div>',
            "description",
            "Turned from one piece of oak.",
        ),
    ],
)
def test_labelled_values_are_read(html, field, value):
    assert first(page(PRICE + html + BUY))[field] == value


@pytest.mark.parametrize(
    ("url", "sku"),
    [
        ("https://fernbox.example/oak-stool-p4781720.html", "4781720"),
        ("https://fernbox.example/Oak-stool/dp/B07Q9XK2LM/ref=sr_1", "B07Q9XK2LM"),
        ("https://fernbox.example/view?product_id=88123", "88123"),
        ("https://fernbox.example/p/12", None),
        ("https://fernbox.example/power-bank-20000-mah", None),
    ],
)
def test_the_address_gives_the_code_when_the_page_does_not(url, sku):
    assert first(page(PRICE + BUY), url)["sku"] == sku


@pytest.mark.parametrize(
    ("attributes", "address"),
    [
        ('src="/m/7f3a"', "https://fernbox.example/m/7f3a"),
        ('src="//cdn.example/a.jpg"', "https://cdn.example/a.jpg"),
        ('src="data:image/gif;base64,R0lG" data-src="a.jpg"', "https://fernbox.example/a.jpg"),
        ('srcset="/a-400.jpg 400w, /a-800.jpg 800w"', "https://fernbox.example/a-400.jpg"),
    ],
)
def test_the_real_picture_gets_an_absolute_address(attributes, address):
    html = f'<img src="/icons/star.png" width=16><img {attributes}>{PRICE}{BUY}'
    head = '<meta property="og:image" content="/img/logo.png">'
    assert first(page(html, head, after=f"<ul>{tiles(4)}</ul>"))["image_url"] == address


def test_breadcrumbs_lose_the_home_page_and_the_product():
    trail = '<p class="breadcrumbs"><a>Domov</a> › <a>Dom</a> › <a>Stoli</a> › Oak stool</p>'
    assert first(page(PRICE + BUY, heading=f"{trail}<h1>Oak stool</h1>"))["category"] == "Dom > Stoli"


@pytest.mark.parametrize(
    ("html", "state"),
    [
        (BUY, "unknown"),
        ("<p>Only 3 in stock</p>" + BUY, "in_stock"),
        ('<p class="stock">Ni na zalogi</p>' + BUY, "out_of_stock"),
        ("<button disabled>Sold out</button>", "out_of_stock"),
        ("<button>Notify me when available</button>", "out_of_stock"),
        ("<button>Pre-order</button>", "preorder"),
        ("<button disabled>Add to cart</button><p>Choose a size</p>", "unknown"),
        ("<button disabled>XL sold out</button><span>Sold out</span>" + BUY, "unknown"),
        ("<p>Also available in red</p>" + BUY, "unknown"),
        ('<span class="badge">Sold out</span>', "unknown"),
        ('<button>Add to cart<span class="hidden">Sold out</span></button>', "unknown"),
    ],
)
def test_stock_is_read_from_notices_and_the_buy_button(html, state):
    assert first(page(PRICE + html))["availability"] == state


@pytest.mark.parametrize(
    ("html", "state"),
    [
        ("<p>This item is currently out of stock</p>", "out_of_stock"),
        ("<p>This product is no longer available.</p>", "discontinued"),
        ('<span class="badge">Sold out</span>', "in_stock"),
        ("<p>Sold out</p>" + BUY, "in_stock"),
        ("<p>Gift wrap not available</p>", "in_stock"),
    ],
)
def test_a_notice_overrules_the_markup_where_nothing_sells(html, state):
    head = json_ld(product(offer("39.00", "USD", availability="https://schema.org/InStock")))
    assert first(page(PRICE + html, head))["availability"] == state


def test_a_label_for_stock_is_not_itself_the_stock():
    rows = "<table><tr><td>Dobavljivost:</td><td>Ni na zalogi</td></tr></table>"
    assert first(page(PRICE + rows + BUY))["availability"] == "out_of_stock"


def test_a_bold_line_is_the_title_where_the_window_shows_only_the_shops_name():
    menu = "".join(f'<a href="/k{n}">Oddelek {n}</a><br>' for n in range(12))
    html = f"""<title>Trgovina Praprot</title><b>Trgovina Praprot</b>{menu}<p><b>Hrastov stol Orel</b></p>
    <img src="/slike/7.jpg"><p>Šifra: 78010</p><p>Naša cena: <b>39,00 €</b></p>
    <a href="/k?dodaj=7">V košarico</a>"""
    assert fields(first(html), "title image_url") == (
        "Hrastov stol Orel",
        "https://fernbox.example/slike/7.jpg",
    )


@pytest.mark.parametrize(
    ("title", "condition"),
    [
        ("Edge 7 phone (refurbished)", "refurbished"),
        ("Oak stool - rabljeno", "used"),
        ("Oil for damaged hair", "new"),
    ],
)
def test_a_condition_set_apart_in_the_title_counts(title, condition):
    assert first(page(PRICE + BUY, title=title))["condition"] == condition
