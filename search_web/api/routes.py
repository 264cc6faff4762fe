"""The routes under /api/v1. They read only, so any site may call them."""

from flask import Blueprint, Response, jsonify, request

from catalog.search.query import SearchQuery
from search_web.context import current_database, current_settings

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.get("/search")
def search_products() -> Response:
    from catalog.search.service import search

    with current_database().read() as db:
        return jsonify(search(db, SearchQuery.from_arguments(request.args), current_settings()).as_json())
