"""The Flask application: the shopper's site and the admin."""

from flask import Flask

from admin_gui.wiring import register_admin
from catalog import limits
from catalog.db.database import Database
from catalog.settings import Settings
from catalog.site_values import secret_key
from search_web.wiring import register_site


def create_app(settings: Settings, database: Database) -> Flask:
    app = Flask("nakup", static_folder=None, template_folder=None)
    with database.write() as db:
        app.secret_key = secret_key(db)
    app.config["MAX_CONTENT_LENGTH"] = limits.REQUEST_BYTES
    register_site(app, settings, database)
    register_admin(app)
    return app
