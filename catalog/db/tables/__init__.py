"""The tables, one module a concern. Importing the package completes `metadata`."""

from catalog.db.tables import (
    admin,
    alerts,
    categories,
    crawl,
    jobs,
    matching,
    offers,
    pages,
    search,
    shops,
    visits,
)
from catalog.db.tables.base import metadata

__all__ = [
    "admin",
    "alerts",
    "categories",
    "crawl",
    "jobs",
    "matching",
    "metadata",
    "offers",
    "pages",
    "search",
    "shops",
    "visits",
]
