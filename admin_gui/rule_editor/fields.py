"""The fields as the editor names them, in the order in which it leads through them."""

from typing import NamedTuple


class Field(NamedTuple):
    key: str
    label: str
    prompt: str
    """Follows “Click”."""
    is_main: bool = False
    is_for_lists: bool = False
    """It means nothing on a product's page."""


EDITED_FIELDS = (
    Field("item", "Each product", "any one product of the list", is_main=True, is_for_lists=True),
    Field("title", "Title", "the product’s name", is_main=True),
    Field("link", "Link", "the link to the product’s page", is_main=True, is_for_lists=True),
    Field("price", "Price", "the price that the shopper pays", is_main=True),
    Field("old_price", "Old price", "the crossed-out price, on a product that is on sale", is_main=True),
    Field("availability", "Stock", "the words that say whether it is in stock", is_main=True),
    Field("image_url", "Picture", "the product’s picture", is_main=True),
    Field("brand", "Brand", "the brand’s name", is_main=True),
    Field("next", "Next page", "the link to the list’s next page", is_main=True, is_for_lists=True),
    Field("gtin", "Barcode", "the EAN or UPC"),
    Field("mpn", "Part number", "the maker’s code for the product"),
    Field("sku", "Shop’s code", "the shop’s own code for the product"),
    Field("category", "Category", "the category in the breadcrumbs"),
    Field("description", "Description", "the description"),
    Field("variant", "Variant", "the chosen size or colour"),
    Field("condition", "Condition", "the words that say new, used or refurbished"),
    Field("shipping", "Shipping", "the shipping fee"),
    Field("currency", "Currency", "the currency’s sign or code"),
)

_LABELS = {field.key: field.label for field in EDITED_FIELDS} | {"url": "Link", "when": "Page condition"}


def label_of(key: str) -> str:
    """For a rule's key or an offer's field."""
    return _LABELS.get(key) or key.replace("_", " ").capitalize()


def attribute_field(name: str) -> Field:
    return Field(f"attributes.{name}", name, f"the value of “{name}”")
