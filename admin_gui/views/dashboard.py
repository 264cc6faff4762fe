"""The first page."""

from flask import Blueprint, render_template

blueprint = Blueprint("dashboard", __name__)


@blueprint.get("/")
def show() -> str:
    return render_template("admin/layout.html")
