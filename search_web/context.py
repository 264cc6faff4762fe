"""What a view needs from the running application."""

from dataclasses import dataclass

from flask import current_app

from catalog.db.database import Database
from catalog.settings import Settings
from catalog.visits.tally import Tally

EXTENSION = "nakup"


@dataclass(frozen=True, slots=True)
class Site:
    settings: Settings
    database: Database
    tally: Tally


def _current_site() -> Site:
    site: Site = current_app.extensions[EXTENSION]
    return site


def current_settings() -> Settings:
    return _current_site().settings


def current_database() -> Database:
    return _current_site().database


def current_tally() -> Tally:
    return _current_site().tally
