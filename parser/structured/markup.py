"""All that a page's markup states, gathered in one place."""

from parser.structured.json_ld import json_ld_things
from parser.structured.main_product import main_product
from parser.structured.meta_tags import MetaTags
from parser.structured.microdata import attribute_things
from parser.structured.product import StatedProduct
from parser.structured.schema_products import loose_offers, schema_products
from site_rules.document import Document


class Markup:
    def __init__(self, document: Document, meta: MetaTags) -> None:
        self.meta = meta
        self.things = json_ld_things(document) + attribute_things(document)
        self.types = {name for thing in self.things for name in thing.types}
        self.products = schema_products(self.things)
        self.product: StatedProduct | None = None
        """The page's own product, once `choose` has found it."""

    def choose(self, titles: list[str], holding_heading: list[StatedProduct]) -> None:
        product = main_product(self.products, titles, self.meta.address, holding_heading)
        if product is None or not product.prices:
            loose = [each for each in loose_offers(self.things) if each.prices]
            if len({each.prices[0] for each in loose}) == 1:
                known = product.facts if product else {}
                product = StatedProduct(loose[0].facts | known, loose[0].offers, product and product.node)
        self.product = product
