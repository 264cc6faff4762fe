"""Keeps what shoppers leave behind from piling up."""

from catalog.db.database import Database
from catalog.settings import Settings
from catalog.visits.clicks import forget_old_clicks
from catalog.visits.missed_searches import forget_old_searches
from catalog.visits.reports import forget_old_reports


def tidy(database: Database, _settings: Settings) -> None:
    for chore in (forget_old_clicks, forget_old_searches, forget_old_reports):
        database.retrying(chore)
