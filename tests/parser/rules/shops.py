"""Invented page layouts. Each takes a product and gives its page."""

from decimal import Decimal
from typing import NamedTuple

from common.clock import utc_now
from common.compression import gzip_body
from common.html.document import Document
from parser.rules.apply import apply_rules
from site_rules.loader import parse_rules
from storage.pages import FetchedPage


class Product(NamedTuple):
    number: int
    title: str
    price: Decimal
    was: Decimal | None = None

    @property
    def url(self):
        return f"https://fernbox.example/{self.title.lower().replace(' ', '-')}.html"


PRODUCTS = [
    Product(0, "Oak stool", Decimal("70.50")),
    Product(1, "Ash table", Decimal("1249.00"), Decimal("1400.00")),
    Product(2, "Fern mug", Decimal("9.95")),
    Product(3, "Reed lamp", Decimal("42.95"), Decimal("55.00")),
    Product(4, "Moss rug", Decimal("2349.00")),
    Product(5, "Elm shelf", Decimal("18.00")),
]


def german(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


def cards(products, price_class="price"):
    return "".join(
        f'<div class="box"><a href="{each.url}">{each.title}</a> '
        f'<span class="{price_class}">{german(each.price)} €</span></div>'
        for each in products
    )


def neighbours(product, price_class="price"):
    """From none to three, so that nothing after them keeps its position."""
    others = [each for each in PRODUCTS if each.number != product.number]
    return f"<div>{cards(others[: product.number % 4], price_class)}</div>"


def labelled_rows(product):
    price = f"{german(product.price)} €"
    if product.was:
        price = f"<s>{german(product.was)} €</s> <b>{price}</b>"
    rows = [
        f"<tr><td>Cena:&nbsp;<td>{price}",
        f"<tr><td>Brez DDV:<td>{german(product.price / Decimal('1.22'))} €",
        f"<tr><td>Šifra:<td>FB-{product.number}",
    ]
    turn = product.number % 3
    table = "".join(rows[turn:] + rows[:turn])
    return f"{neighbours(product)}<font size=4><b>{product.title}</b></font><table>{table}</table>"


def same_class_as_neighbours(product):
    was = f'<span class="price old">{german(product.was)} €</span>' if product.was else ""
    price = f'<span class="price{" sale" if was else ""}">{german(product.price)} €</span>'
    return f'<main>{neighbours(product)}<div class="buy"><h1>{product.title}</h1>{was}{price}</div></main>'


def another_element_on_sale(product):
    price = f'<span class="regular">{german(product.was or product.price)} €</span>'
    if product.was:
        price += f'<span class="special">{german(product.price)} €</span>'
    return f"<h1>{product.title}</h1><p>{price}</p>{neighbours(product)}"


def generated_names(product):
    name = f"css-{product.number}x7k{product.number}q"
    whole, cents = german(product.price).split(",")
    return f"""{"<div>Banner</div>" * product.number}<h1 class="{name}">{product.title}</h1>
        <div class="{name}a">
        <div class="Price_value__{product.number}aZ9">{whole}<sup>{cents}</sup> €</div></div>
        {neighbours(product, "Tile_value__7bQ1")}"""


def running_text(product):
    was = f"Bisher: {german(product.was)} EUR<br>" if product.was else ""
    return f"""<title>{product.title} | Fernbox</title><table><tr><td>Artikel FB-{product.number}<br>{was}
        Versand: 4,90 EUR<br><b>Unser Preis:</b> {german(product.price)} EUR<br>Ab 50 EUR frei</table>"""


def net_price_first(product):
    net = product.price / Decimal("1.2")
    return f"<h1>{product.title}</h1><p id='cost'>£{net:,.2f} ex VAT (£{product.price:,.2f} inc VAT)</p>"


LAYOUTS = [
    labelled_rows,
    same_class_as_neighbours,
    another_element_on_sale,
    generated_names,
    running_text,
    net_price_first,
]
LIST_PAGE = f"<title>All | Fernbox</title><main><h1>All</h1>{cards(PRODUCTS)}</main>"


def page_of(layout, product):
    return Document(layout(product), product.url)


def offer_on(text, document):
    result = apply_rules(parse_rules(text, "rules"), document)
    return result and result.offers[0]


def fetched_pages(layout, products):
    return [
        FetchedPage(
            url_id=each.number + 1,
            url=each.url,
            headers={},
            gzipped=gzip_body(layout(each).encode()),
            body_hash=f"{hash(layout(each)):x}",
            fetched_at=utc_now(),
        )
        for each in products
    ]
