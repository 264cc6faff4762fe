"""A shop with stored pages, and the editor's page in a browser."""

import re

from playwright.sync_api import expect

from common.clock import utc_now
from common.compression import gzip_body
from common.text import digest_of
from storage.pages import FetchedPage, store_pages
from storage.rule_versions import rule_text, save_rules
from storage.shops import get_shop
from tests.parser.rules.shops import PRODUCTS
from tests.support.parsing import parse_waiting

PATIENCE = 90_000
RULES = """currency = "EUR"

[[page]]  # every product
url = '\\.html$'
title = { css = "#name" }
price = { css = "#sum" }
"""


def plain_layout(product):
    return f"<p id='name'>{product.title}</p><p id='sum'>{product.price} €</p><p id='fee'>4.90 €</p>"


class EditorShop:
    def __init__(self, database, settings, shop):
        self.database, self.settings, self.shop = database, settings, shop
        self.url = f"/admin/shops/{shop.id}/rules"
        self._url_ids = {}

    def store(self, pages):
        """From addresses and their markup. Returns the page ids."""
        fetched = [
            FetchedPage(
                url_id=self._url_ids.setdefault(url, len(self._url_ids) + 1),
                url=url,
                headers={"content-type": "text/html; charset=utf-8"},
                gzipped=gzip_body(html.encode()),
                body_hash=digest_of(html),
                fetched_at=utc_now(),
            )
            for url, html in pages.items()
        ]
        with self.database.write() as db:
            ids = store_pages(db, self.shop.id, fetched)
        parse_waiting(self.database, self.settings)
        return ids

    def stock(self, layout, products=PRODUCTS):
        return self.store({product.url: layout(product) for product in products})

    def save(self, text):
        with self.database.write() as db:
            return save_rules(db, self.shop.id, text)

    @property
    def saved(self):
        with self.database.read() as db:
            return rule_text(db, self.shop.id, get_shop(db, self.shop.id).rules_version)


def counts(html):
    return {name: int(count) for name, count in re.findall(r'data-count="(\w+)">(\d+)', html)}


class Editor:
    """Drives the editor as its operator does."""

    def __init__(self, page):
        self.page = page
        self.frame = page.frame_locator(".stage iframe")
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)

    def settled(self):
        expect(self.page.locator("#rule-editor")).to_have_attribute("aria-busy", "false")

    def row(self, field):
        return self.page.locator(f"[data-field='{field}']")

    def value(self, field):
        return self.row(field).locator(".value")

    def hover(self, target):
        target.first.scroll_into_view_if_needed()
        box = target.first.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def click(self, target):
        self.hover(target)
        self.page.mouse.down()
        self.page.mouse.up()
        self.settled()

    def point(self, field, target):
        self.settled()
        self.page.get_by_label("Point at").select_option(field)
        self.click(self.frame.get_by_text(target) if isinstance(target, str) else target)
        expect(self.row(field).locator(".badge")).to_have_text("Rule")
