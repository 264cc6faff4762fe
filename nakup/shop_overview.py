"""The lines of `nakup shop list`."""

from typing import Any

from catalog.db.database import Database
from catalog.offers.counts import ShopCounts, shop_counts
from catalog.settings import Settings
from catalog.shops import all_shops
from crawler.net.meter import Traffic
from crawler.traffic import traffic_totals


def shop_overview(database: Database, settings: Settings) -> list[dict[str, Any]]:
    with database.read() as db:
        shops, counts, traffic = all_shops(db), shop_counts(db, settings, exact=True), traffic_totals(db)
    return [
        {
            "name": shop.name,
            "url": shop.url,
            "status": shop.status,
            "offers": counts.get(shop.id, ShopCounts()).offers,
            "requests": traffic.get(shop.id, Traffic()).requests,
            "bytes": traffic.get(shop.id, Traffic()).bytes,
            "platform": shop.platform,
            "note": shop.health_reason,
        }
        for shop in shops
    ]
