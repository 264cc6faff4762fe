"""The first page."""

from flask import Blueprint, render_template, request

from admin_gui.care.overview import overview
from admin_gui.care.table import shop_table
from admin_gui.forms import number_argument
from search_web.context import current_database, current_settings

blueprint = Blueprint("dashboard", __name__)

_ROWS = 10


@blueprint.get("/")
def show() -> str:
    with current_database().read() as db:
        state = overview(db, current_settings())
    table = shop_table(state.reports, request.args, number_argument("page"), _ROWS)
    return render_template("admin/dashboard.html", state=state, table=table)
