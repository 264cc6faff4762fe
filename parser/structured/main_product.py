"""Choosing the page's own product from among all that its markup describes."""

from parser.facts import only, value_of, without
from parser.likeness import likeness, same_page
from parser.structured.product import StatedProduct

_OF_ONE_VARIANT = (
    "title",
    "url",
    "sku",
    "gtin",
    "mpn",
    "image_url",
    "attributes",
    "condition",
    "availability",
)
_SAME_NAME = 0.55


def main_product(
    products: list[StatedProduct], titles: list[str], url: str | None, holding_heading: list[StatedProduct]
) -> StatedProduct | None:
    """The product that the page is about, joined with the other blocks that describe it.

    `titles` are the heading and the page's titles; `holding_heading` are those marked up round the heading.
    """
    if not products:
        return None
    holders = {id(product) for product in holding_heading}

    def fit(product: StatedProduct) -> float:
        alike = [likeness(product.title, title) for title in titles] or [0.0]
        address = _address(product)
        here = bool(url and address and same_page(address, url))
        return 0.7 * max(alike) + 0.3 * alike[0] + 0.35 * here + 0.6 * (id(product) in holders)

    fits = [fit(product) for product in products]
    best = products[fits.index(max(fits))]
    names = {product.title for product in products}
    if max(fits) < (0.3 if len(names) == 1 else _SAME_NAME) and titles:
        # A lone product with no name, or on a page whose own name is in doubt, is still the page's.
        elsewhere = url and _address(best) and not same_page(_address(best), url)
        is_named_clearly = best.node is not None or (len(titles) > 1 and likeness(*titles[:2]) >= _SAME_NAME)
        if len(names) > 1 or elsewhere or (best.title and is_named_clearly):
            return None
    return _joined(best, [each for each in products if each is best or _is_same(each, best, holders)])


def with_loose_offers(product: StatedProduct | None, loose: list[StatedProduct]) -> StatedProduct | None:
    """Gives a product with no price the offer that stands outside it, if the page has only one such."""
    priced = [each for each in loose if each.prices]
    if len({each.prices[0] for each in priced}) != 1:
        return product
    return StatedProduct(priced[0].facts | (product.facts if product else {}), priced[0].offers)


def _address(product: StatedProduct) -> str | None:
    address: str | None = value_of(product.facts, "url")
    return address or (value_of(product.offers[0], "url") if product.offers else None)


def _is_same(product: StatedProduct, best: StatedProduct, holders: set[int]) -> bool:
    mine, theirs = _address(product), _address(best)
    if mine and theirs and not same_page(mine.partition("?")[0], theirs.partition("?")[0]):
        return False
    if id(product) in holders:
        return True
    if product.node is not None and best.node is not None:
        return bool(product.title) and product.title == best.title
    if mine and theirs and "?" not in mine + theirs:
        return likeness(product.title, best.title) >= _SAME_NAME or not product.title
    return likeness(product.title, best.title) >= (0.7 if mine and theirs else 0.99)


def _joined(best: StatedProduct, alike: list[StatedProduct]) -> StatedProduct:
    """Blocks with a code each are variants of one product; any others repeat and complete each other."""
    facts = best.facts
    for product in alike:
        facts = product.facts | facts
    priced = [product for product in alike if product.prices]
    if not priced:
        return StatedProduct(facts, best.offers, best.node)
    peers = [each for each in priced if (each.node is None) == (priced[0].node is None)]
    codes = {value_of(each.facts, "sku") or value_of(each.facts, "gtin") for each in peers}
    if len(codes) > 1 and None not in codes and all(len(each.offers) == 1 for each in peers):
        offers = [only(each.facts, *_OF_ONE_VARIANT) | each.offers[0] for each in peers]
        return StatedProduct(without(facts, "sku", "gtin", "mpn"), offers, best.node)
    fullest = max(priced, key=lambda product: (len(product.prices), product is best))
    offers = fullest.offers
    for other in priced:
        if len(offers) == 1 and other.prices == fullest.prices:
            offers = [without(other.offers[0], "is_from_price") | offers[0]]
    return StatedProduct(facts, offers, best.node)
