"""Puts the admin on a Flask application that has the shopper's site."""

from flask import Blueprint, Flask
from flask_wtf.csrf import generate_csrf
from werkzeug.routing import IntegerConverter

from admin_gui import assets, wording
from admin_gui.errors import register_error_pages
from admin_gui.guard import PAGES, install_guard
from admin_gui.tasks.runner import EXTENSION, TaskRunner
from admin_gui.views import dashboard, login, tasks
from catalog import limits
from search_web.context import current_database, current_settings

_PAGES = (
    dashboard.blueprint,
    login.blueprint,
    tasks.blueprint,
)


class _RowId(IntegerConverter):
    """`<id:…>`: a number that the database can hold."""

    regex = r"[0-9]{1,18}"


def register_admin(app: Flask) -> None:
    with app.app_context():
        app.extensions[EXTENSION] = TaskRunner(current_database(), current_settings())
    app.config["MAX_FORM_MEMORY_SIZE"] = limits.REQUEST_BYTES
    app.url_map.converters["id"] = _RowId
    install_guard(app)
    app.jinja_env.globals.update(admin_asset=assets.admin_asset, csrf_token=generate_csrf, limits=limits)
    app.jinja_env.filters.update(
        counted=wording.counted,
        duration=wording.duration,
        figure=wording.figure,
        size=wording.size,
        when=wording.when,
    )
    pages = Blueprint("admin", __name__, url_prefix=PAGES, template_folder="templates")
    register_error_pages(pages)
    for blueprint in _PAGES:
        pages.register_blueprint(blueprint)
    app.register_blueprint(pages)
    app.register_blueprint(assets.blueprint)
