"""The markup of a generated shop: pages of about 120 KB with 150 links, a third of it scripts and styles."""

import json
import random
import re
from collections.abc import Sequence
from enum import Enum

from benchmarks.goods import Good
from benchmarks.search.catalogue import words

TILES = 16
_INFO = ["about-us", "delivery", "returns", "payment", "terms", "privacy", "contact", "careers"]
_ACCOUNT = ["/account/login", "/account/register", "/account/wishlist", "/cart"]


class Markup(Enum):
    """How a shop states its products for machines."""

    JSON_LD = "json-ld"
    MICRODATA = "microdata"
    NONE = "none"


def path_of(good: Good) -> str:
    return f"/product/{re.sub(r'[^a-z0-9]+', '-', good.title.lower()).strip('-')}-{good.sku[1:]}.html"


class Theme:
    """What all pages of one shop share. `elsewhere` is the origin of its outward links."""

    def __init__(
        self, origin: str, elsewhere: str, markup: Markup, departments: dict[str, list[Good]]
    ) -> None:
        self._origin, self._markup = origin, markup
        self._rng = rng = random.Random(origin.rpartition(":")[0])
        self._name = words().brands.one(rng)
        self._vocabulary = words().plain.many(rng, 300)
        # Half of the shops write their links in full.
        self._base = rng.choice([origin, ""])
        self._icons = [self._icon() for _ in range(8)]
        self._assets = self._style(130) + self._script(75)
        self._header = self._menus(departments)
        self._footer = self._foot(elsewhere) + self._script(75)
        self._reviews = [self._review() for _ in range(60)]
        self._tiles = {good: self._tile(good) for goods in departments.values() for good in goods}

    def product_page(self, good: Good, department: str, related: Sequence[Good]) -> str:
        path = path_of(good)
        crumbs = self._link("/", "Home") + self._link(f"/category/{department}.html", department.title())
        rows = "".join(
            f'<tr class="spec-row"><th scope="row">{self._text(2)}</th><td>{self._text(2)}</td></tr>\n'
            for _ in range(12)
        )
        pictures = "".join(
            f'<div class="gallery__slide"><img src="/media/{good.sku}-{view}.jpg" alt="{good.title}" '
            f'width="800" height="800"{self._property("image")}></div>\n'
            for view in range(4)
        )
        scope = ' itemscope itemtype="https://schema.org/Product"' * (self._markup is Markup.MICRODATA)
        main = f"""<nav class="breadcrumb">{crumbs}<span>{good.title}</span></nav>
<div class="product-view"{scope}><div class="gallery">{pictures}</div><div class="product-info">
<h1 class="product-title"{self._property("name")}>{good.title}</h1>{self._buy_box(good)}</div>
<div class="tabs"><a href="#description">Description</a><a href="#reviews">Reviews</a></div>
<div id="description" class="description"{self._property("description")}>
<p>{good.description}</p><p>{self._text(90)}</p></div><table class="specs">{rows}</table></div>
{self._review_list()}<section class="related"><h2>You may also like</h2>{self._grid(related)}</section>"""
        head = self._json_ld(good, department) if self._markup is Markup.JSON_LD else ""
        return self._page(path, good.title, main, head)

    def list_page(self, path: str, title: str, goods: Sequence[Good], neighbours: Sequence[str]) -> str:
        paging = "".join(self._link(other, "More") for other in neighbours)
        main = (
            f'<h1>{title}</h1><p>{self._text(120)}</p>{self._grid(goods)}<nav class="paging">{paging}</nav>'
        )
        return self._page(path, title, main + self._review_list())

    def info_pages(self, goods: Sequence[Good]) -> dict[str, str]:
        pages = {}
        for name in _INFO:
            path, text = f"/info/{name}.html", "".join(f"<p>{self._text(90)}</p>\n" for _ in range(14))
            aside = f"<aside><h2>Bestsellers</h2>{self._grid(goods)}</aside>"
            pages[path] = self._page(path, name, f"<article><h1>{name.title()}</h1>{text}</article>{aside}")
        return pages

    def _page(self, path: str, title: str, main: str, head: str = "") -> str:
        return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title} | {self._name}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="index,follow">
<meta name="description" content="{self._text(20)}"><meta property="og:title" content="{title}">
<meta property="og:site_name" content="{self._name}"><meta property="og:url" content="{self._origin}{path}">
<link rel="canonical" href="{self._origin}{path}"><link rel="stylesheet" href="/media/theme.css">
{self._assets}{head}</head><body>{self._header}<main id="content">{main}</main>{self._footer}</body></html>"""

    def _buy_box(self, good: Good) -> str:
        stock = "In stock" if good.in_stock else "Out of stock"
        offer = f'<div class="price-box">{_prices(good)}</div><p class="stock">{stock}</p>'
        if self._markup is Markup.MICRODATA:
            offer = f"""<div itemprop="offers" itemscope itemtype="https://schema.org/Offer">{offer}
<meta itemprop="price" content="{good.price}"><meta itemprop="priceCurrency" content="EUR">
<link itemprop="availability" href="{_availability(good)}"></div>"""
        codes = [("Brand", "brand", good.brand), ("SKU", "sku", good.sku), ("EAN", "gtin13", good.gtin)]
        facts = "".join(
            f'<li>{label}: <span class="{name}"{self._property(name)}>{value}</span></li>'
            for label, name, value in codes
            if value
        )
        return f"""{offer}<form action="/cart/add" method="post">
<input type="hidden" name="id" value="{good.sku}">
<label>Quantity <input type="number" name="qty" value="1"></label>
<button type="submit" class="btn btn-primary"{"" if good.in_stock else " disabled"}>Add to cart</button>
</form><p class="delivery-note">Free delivery on orders over €49.00</p>
<ul class="product-meta">{facts}</ul>"""

    def _json_ld(self, good: Good, department: str) -> str:
        offer = {"price": str(good.price), "priceCurrency": "EUR", "availability": _availability(good)}
        product = {
            "@type": "Product",
            "name": good.title,
            "image": f"{self._origin}/media/{good.sku}-0.jpg",
            "description": good.description,
            "brand": {"@type": "Brand", "name": good.brand},
            "offers": {"@type": "Offer", "url": self._origin + path_of(good), **offer},
        } | {
            name: code for name, code in [("sku", good.sku), ("mpn", good.mpn), ("gtin13", good.gtin)] if code
        }
        steps = enumerate(["Home", department.title(), good.title], 1)
        crumbs = [{"@type": "ListItem", "position": place, "name": name} for place, name in steps]
        context = {"@context": "https://schema.org"}
        return "".join(
            f'<script type="application/ld+json">{json.dumps(context | data)}</script>'
            for data in ({"@type": "BreadcrumbList", "itemListElement": crumbs}, product)
        )

    def _menus(self, departments: dict[str, list[Good]]) -> str:
        wide = narrow = ""
        for name, goods in departments.items():
            link = self._link(f"/category/{name}.html", name.title())
            picks = "".join(self._item(self._link(path_of(good), good.title)) for good in goods[:3])
            wide += self._item(f'{link}<div class="dropdown"><ul class="dropdown__list">{picks}</ul></div>')
            narrow += self._item(link + self._rng.choice(self._icons))
        account = "".join(self._item(self._link(path, path.rpartition("/")[2].title())) for path in _ACCOUNT)
        return f"""<a class="skip" href="#content">Skip to content</a><header class="site-header">
{self._link("/", self._name)}<form action="/search"><input name="q"><button>Search</button></form>
<ul class="account">{account}</ul><span class="minicart">0 items, €0.00</span>
<nav class="menu"><ul>{wide}</ul></nav><nav class="drawer" hidden><ul>{narrow}</ul></nav></header>"""

    def _foot(self, elsewhere: str) -> str:
        info = "".join(self._item(self._link(f"/info/{name}.html", name.title())) for name in _INFO)
        social = "".join(
            f'<a href="{elsewhere}/{number}/{self._name}" rel="noopener">{icon}</a>'
            for number, icon in enumerate(self._icons[:4])
        )
        return f'<footer class="site-footer"><ul>{info}</ul>{social}<p>© {self._text(60)}</p></footer>'

    def _tile(self, good: Good) -> str:
        href, picture = self._base + path_of(good), f"/media/{good.sku}-0"
        sizes = ", ".join(f"{picture}-{width}.jpg {width}w" for width in (180, 360, 540, 720))
        return f"""<li class="grid__item col-6 col-md-4 col-lg-3"><div class="card" data-id="{good.sku}">
    <div class="card__media"><a href="{href}" class="card__picture" tabindex="-1">
        <img src="{picture}.jpg" srcset="{sizes}" alt="{good.title}" loading="lazy" width="360" height="360">
    </a></div>
    <div class="card__body"><span class="card__brand">{good.brand}</span>
        <h3 class="card__title"><a href="{href}" title="{good.title}">{good.title}</a></h3>
        {self._stars()}<div class="card__price">{_prices(good)}</div>
        <a class="btn btn-sm" href="/cart/add?id={good.sku}" rel="nofollow">
            {self._icons[0]}<span>Buy</span></a>
    </div></div></li>\n"""

    def _grid(self, goods: Sequence[Good]) -> str:
        return f'<ul class="grid">{"".join(self._tiles[good] for good in goods)}</ul>'

    def _review_list(self) -> str:
        return (
            f'<section id="reviews"><h2>Reviews</h2>{"".join(self._rng.sample(self._reviews, 15))}</section>'
        )

    def _review(self) -> str:
        return f"""<div class="review"><div class="review__head"><strong>{self._text(2)}</strong>
{self._stars()}</div><div class="review__body"><p>{self._text(45)}</p></div></div>\n"""

    def _stars(self) -> str:
        stars = '<i class="icon icon-star" aria-hidden="true"></i>' * 5
        return (
            f'<div class="rating">{stars}<span class="rating__count">({self._rng.randrange(90)})</span></div>'
        )

    def _link(self, path: str, text: str) -> str:
        return f'<a class="nav-link" href="{self._base}{path}"><span class="nav-label">{text}</span></a>'

    def _item(self, inside: str) -> str:
        look = f"nav-item nav-item--{self._text(1)} d-flex align-items-center"
        return f'\n        <li class="{look}" role="none" data-track="{self._text(2)}">\n{inside}</li>'

    def _property(self, name: str) -> str:
        return f' itemprop="{name}"' if self._markup is Markup.MICRODATA else ""

    def _icon(self) -> str:
        line = "l".join(f"{self._rng.uniform(-9, 9):.2f} {self._rng.uniform(0, 9):.2f}" for _ in range(14))
        return f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M{line}z"/></svg>'

    def _style(self, rules: int) -> str:
        body = "".join(
            f".{self._text(1)} .{self._text(1)}{{display:flex;margin:0 {self._rng.randrange(32)}px;"
            f"color:#{self._rng.randrange(4096):03x};font-size:{self._rng.randrange(10, 24)}px}}\n"
            for _ in range(rules)
        )
        return f"<style>{body}</style>"

    def _script(self, functions: int) -> str:
        parts = [
            f"function {self._text(1)}{number}(e){{var t=document.querySelector('.{self._text(1)}');"
            f"if(t&&e.length<{number}){{t.dataset.{self._text(1)}=e}}window.dataLayer.push("
            f"{json.dumps({'event': self._text(1), 'label': self._text(5), 'currency': 'EUR'})})}}\n"
            for number in range(functions)
        ]
        return "".join(f"<script>{''.join(parts[start::8])}</script>\n" for start in range(8))

    def _text(self, length: int) -> str:
        return " ".join(self._rng.choices(self._vocabulary, k=length))


def _prices(good: Good) -> str:
    old = f'<del class="old-price">€{good.old_price:,}</del> ' if good.old_price else ""
    return f'{old}<span class="price">€{good.price:,}</span>'


def _availability(good: Good) -> str:
    return f"https://schema.org/{'InStock' if good.in_stock else 'OutOfStock'}"
