"""Specification tables in a page's visible text."""

import pytest

from tests.parser.shop_pages import BUY, first, json_ld, offer, page, product

PRICE = '<p class="price">39,00 €</p>'
TABLE = "<table><tr><th>Farbe:</th><td>rot</td></tr><tr><td>Sitz</td><td>Eiche</td></tr></table>"


def attributes(html):
    return first(page(PRICE + BUY + html))["attributes"]


@pytest.mark.parametrize(
    "html",
    [
        TABLE,
        f"<div hidden>{TABLE}</div>",
        "<dl><dt>Farbe</dt> <dd>rot</dd><dt>Sitz</dt><dd>Eiche</dd></dl>",
        "<dl><div><dt>Farbe</dt><dd>rot</dd></div><div><dt>Sitz</dt><dd>Eiche</dd></div></dl>",
        "<ul><li>Farbe: rot</li><li><b>Sitz:</b> Eiche</li><li>Very sturdy</li></ul>",
        '<div class="specs"><div><span>Farbe</span><span>rot</span></div><p>Sitz: Eiche</p></div>',
        '<article class="specs"><p>Farbe: rot</p><p>Sitz: Eiche</p></article>',
        '<product-specs class="specs"><div>Farbe: rot</div><div>Sitz: Eiche</div></product-specs>',
        TABLE.replace(
            "</table>", "<tr><td>Montage</td><td>9,00 €</td></tr><tr><td>SKU</td><td>7</td></tr></table>"
        ),
    ],
)
def test_a_specification_is_read_in_any_layout(html):
    assert attributes(html) == {"Farbe": "rot", "Sitz": "Eiche"}


@pytest.mark.parametrize(
    "other",
    [
        '<img class="spec-icon">',
        '<div class="aspect-square"></div>',
        '<p class="special"></p>',
        f'<div class="attribute-swatches">{"<div></div>" * 8}</div>',
    ],
)
def test_hundreds_of_elements_with_a_similar_class_do_not_hide_the_specification(other):
    html = other * 300 + '<div class="specs"><p>Farbe: rot</p><p>Sitz: Eiche</p></div>'
    assert attributes(html) == {"Farbe": "rot", "Sitz": "Eiche"}


def test_a_table_in_an_unknown_language_counts_if_its_class_names_it():
    table = "<table{}><tr><td>Anyag</td><td>tölgy</td></tr><tr><td>Lábak</td><td>3</td></tr></table>"
    for name in "product-attributes", "specTable", "spectable", "productSpecText":
        assert attributes(table.format(f' class="{name}"')) == {"Anyag": "tölgy", "Lábak": "3"}
    assert attributes(table.format("")) == {}
    assert attributes(table.format(' class="aspect-video"')) == {}


@pytest.mark.parametrize(
    "html",
    [
        f"<footer>{TABLE}</footer>",
        f"<section><h2>Related products</h2>{TABLE}</section>",
        "<table><tr><td>Colour</td><td><select><option>Red<option>Blue</select></td></tr></table>",
        "<table><tr><th>Size</th><th>Width</th></tr><tr><td>42</td><td>9 cm</td></tr></table>",
        "<table><tr><td>Colour</td><td>red</td><td>blue</td></tr></table>",
    ],
)
def test_other_products_choices_and_charts_are_no_specification(html):
    assert attributes(html) == {}


def test_the_markup_wins_and_the_table_completes_it():
    markup = json_ld(product(offers=offer("39.00"), additionalProperty={"name": "farbe", "value": "blau"}))
    assert attributes(markup + TABLE) == {"farbe": "blau", "Sitz": "Eiche"}
