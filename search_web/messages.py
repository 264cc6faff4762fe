"""A page that says one thing."""

from flask import Response, make_response, render_template


def message_page(
    symbol: str, heading: str, text: str, *, product_id: int | None = None, status: int = 200
) -> Response:
    """`symbol` names an icon. The page leads back to the product, if one is given, else home."""
    page = render_template(
        "site/message.html", symbol=symbol, heading=heading, text=text, product_id=product_id
    )
    return make_response(page, status)
