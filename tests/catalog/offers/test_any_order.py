from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from catalog.offer import Availability
from catalog.offers.presence import retire_pages
from catalog.offers.reading import Reading, Source
from catalog.pricing.holds import accept_held, reject_held
from tests.catalog.offers.ledger_kit import item
from tests.support.marks import sqlite_only


def random_offers(luck, source):
    offers = []
    for size in luck.sample(["S", "L"], luck.randint(1, 2)):
        price = luck.choice(["100", "100", "90", "60", "1", None])
        stock = luck.choice([Availability.IN_STOCK, Availability.OUT_OF_STOCK, Availability.UNKNOWN])
        variant_id = {Source.FEED: f"feed-{size}", Source.PLATFORM: size}.get(source)
        offers.append(
            item(price, f"Tee {size}", f"/tee?variant={size}", availability=stock, variant_id=variant_id)
        )
    return offers


def random_step(kit, luck, pages):
    source, action = luck.choice(list(Source)), luck.random()
    if action < 0.1:
        with kit.database.write() as db:
            luck.choice([accept_held, reject_held])(db, [1, 2])
    elif action < 0.15:
        with kit.database.write() as db:
            retire_pages(db, kit.shop().id, [1])
    elif action < 0.25:
        kit.not_modified(luck.choice([1, 2]))
    elif action < 0.45 and pages:
        old = luck.choice(pages)
        is_current = old is [each for each in pages if each.url_id == old.url_id][-1]
        offers = random_offers(luck, old.source)
        return replace(old, offers=offers, is_reread=True, is_current=is_current)
    elif source in (Source.FEED, Source.PLATFORM):
        return Reading(random_offers(luck, source), source, kit.tick())
    else:
        url_id = 1 if source is Source.PAGE else 2
        pages.append(kit.fetched(*random_offers(luck, source), source=source, url_id=url_id))
        return pages[-1]
    return None


@sqlite_only
@pytest.mark.parametrize("seed", range(6))
def test_after_any_events_each_offer_is_one_row_whose_history_ends_in_its_present(kit, seed):
    luck, pages = Random(seed), []
    kit.shop()
    for _ in range(30):
        if reading := random_step(kit, luck, pages):
            kit.save(reading)
            once = [(row.price, row.held_price, row.status) for row in kit.rows()]
            kit.save(reading)
            assert [(row.price, row.held_price, row.status) for row in kit.rows()] == once
        rows = kit.rows()
        assert len({row.title for row in rows}) == len(rows)
        for place, row in enumerate(rows):
            history = kit.history(place)
            assert all(first.state != second.state for first, second in pairwise(history))
            if row.price is None:
                assert history == []
            elif row.status == "gone":
                assert history[-1].price is None
            else:
                assert history[-1].state == (row.price, row.currency, row.availability)
