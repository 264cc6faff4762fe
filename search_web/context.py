"""Gives views the running application's settings, database and count buffer."""

from dataclasses import dataclass

from flask import Flask, current_app, g, request

from common.errors import StorageError
from common.settings import Settings
from search_web.analytics.counts import CountBuffer
from storage.database import Database
from storage.site_settings import settings_now

EXTENSION = "nakup"

# These serve files, or look at the database themselves.
_NEED_NO_SETTINGS = ("asset_url", "admin_asset", "images.", "theme.", "health.")


@dataclass(slots=True)
class SiteContext:
    """What `init_app` stores on the application."""

    settings: Settings
    """As last read, which serves while the database is away."""
    database: Database
    counts: CountBuffer


def _current_site() -> SiteContext:
    site: SiteContext = current_app.extensions[EXTENSION]
    return site


def load_request_settings() -> None:
    """Read the settings once for this request, so that a change in any process shows at once."""
    site = _current_site()
    if not (request.endpoint or "").startswith(_NEED_NO_SETTINGS):
        try:
            g.settings = site.settings = settings_now(site.database, site.settings)
        except StorageError:
            g.is_database_down = True


def current_settings() -> Settings:
    settings: Settings = g.get("settings") or _current_site().settings
    return settings


def current_database() -> Database:
    return _current_site().database


def current_counts() -> CountBuffer:
    return _current_site().counts


def flush_counts(app: Flask) -> None:
    """Store the clicks and searches that this process has yet to store."""
    site: SiteContext = app.extensions[EXTENSION]
    site.counts.flush()
