"""The form on which a shopper reports a wrong price or match."""

from flask import Blueprint, Response, abort, render_template, request

from catalog.money import amount_text
from catalog.products.detail import ProductDetail
from catalog.visits.reports import Complaint, ReportKind, file_report
from search_web.addresses import ID
from search_web.context import current_database
from search_web.language import gettext as _
from search_web.messages import message_page
from search_web.security import is_from_another_site
from search_web.views.product import load_product
from search_web.wording import report_kinds

blueprint = Blueprint("reports", __name__, url_prefix=f"/report/<{ID}:product_id>")


@blueprint.get("")
def form(product_id: int) -> str:
    return render_template("site/report.html", product=load_product(product_id), kinds=report_kinds())


@blueprint.post("")
def send(product_id: int) -> Response:
    if is_from_another_site():
        abort(403)
    product = load_product(product_id)
    if request.form.get("kind") not in report_kinds():
        abort(400, _("Choose what is wrong."))
    complaint, visitor = _complaint(product), request.remote_addr or ""
    if not current_database().retrying(lambda db: file_report(db, complaint, visitor)):
        abort(429)
    return message_page(
        "check", _("Thank you"), _("We have your report and will look into it."), product_id=product.id
    )


def _complaint(product: ProductDetail) -> Complaint:
    offer = next((each for each in product.offers if str(each.id) == request.form.get("offer")), None)
    price = offer and amount_text(offer.price, offer.currency)
    return Complaint(
        kind=ReportKind(request.form["kind"]).value,
        product_id=product.id,
        title=product.title,
        message=request.form.get("message", ""),
        offer_id=offer.id if offer else None,
        shop=offer.shop if offer else None,
        shown_price=f"{price} {offer.currency or ''}".strip() if offer and price else None,
    )
