import pytest

from common.compression import gzip_body
from common.urls import split_url
from crawler.pages.markup import parse_page
from parser.models import Shopper
from site_rules.model import Rules
from tests.crawler.site import product

URL = "https://fernbox.example/a/b"
SCRIPT = "<script src=/app.js></script>"
MENU = "<nav><a href=/a>Chairs</a><a href=/b>Tables</a><a href=/c>Lamps</a></nav>"
STORY = f"<p>{'We have made furniture by the river for many years. ' * 10}</p>"
UNPRICED = '<script type="application/ld+json">{"@type": "Product", "name": "Oak stool"}</script>'


@pytest.mark.parametrize(
    ("html", "awaits"),
    [
        (f"<div></div>{SCRIPT}", True),
        (f"<p>One moment, please.</p>{SCRIPT}", True),
        (f"{MENU}<main></main>{SCRIPT}", True),
        (f"{MENU}<h1>Chairs</h1><div class=product-grid>Loading…</div>{SCRIPT}", True),
        (f"{MENU}<h1>Oak stool</h1><span class=price></span>{STORY}{SCRIPT}", True),
        (f"{UNPRICED}{MENU}<h1>Oak stool</h1><div id=buy></div><button>Add to cart</button>{SCRIPT}", True),
        ("<div id=shop></div>", False),
        (f"{MENU}<h1>About us</h1>{STORY}<div class=products></div>{SCRIPT}", False),
        (
            f"{MENU}<h1>Contact</h1><div id=map></div><div class=minicart><b class=price></b></div>{SCRIPT}",
            False,
        ),
        (f"<h1>Page not found</h1>{SCRIPT}", False),
        (product("Oak stool", head=SCRIPT) + "<span class=old-price></span>", False),
    ],
    ids=lambda value: str(value)[-60:],
)
def test_tells_a_page_that_waits_for_its_scripts(html, awaits):
    markup = parse_page(URL, split_url(URL), gzip_body(html.encode()), {}, Rules(), Shopper())
    assert markup.readings[split_url(URL)].needs_javascript is awaits
