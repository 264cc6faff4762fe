import random
from decimal import Decimal

import pytest
from sqlalchemy import delete, select, update

from catalog import publish
from catalog.search import engine, index, maintenance
from catalog.search.index import IndexState, index_products, load_index_state, save_index_state
from catalog.search.mysql_engine import MysqlEngine
from catalog.search.sqlite_engine import SqliteEngine
from catalog.search.vocabulary import DELETED_TEXTS, Vocabulary
from storage.publish_queue import mark_products
from storage.tables.search import (
    search_label,
    search_product,
    search_segment,
    search_text,
    search_token,
    search_word,
)
from tests.catalog.harness import CatalogHarness
from tests.catalog.search.store import Store, goods
from tests.support.marks import sqlite_only

TABLES = search_product, search_text, search_token, search_word


def contents(database):
    with database.read() as db:
        return [sorted(db.execute(select(table)).all()) for table in TABLES]


def deleted_texts(database):
    with database.read() as db:
        return Vocabulary(db).count(DELETED_TEXTS)


def test_the_index_follows_changes_and_ends_as_a_fresh_one_would(store, database, settings, monkeypatch):
    assert store.search("lamp").total == store.search().total == 0
    lamp, stool, desk = store.add("Norvik lamp", goods("Oak stool", "20"), "Pine desk")

    store.change(stool, price=Decimal(5), shown_price=Decimal(5))
    assert store.titles(sort="price")[0] == "Oak stool"
    assert deleted_texts(database) == 0

    store.change(lamp, title="Norvik lantern")
    store.change(desk, is_listed=False)
    store.change(stool, in_stock=False)
    assert store.titles("lamp") == store.titles("desk") == store.suggest("pin") == []
    assert (store.titles("lantren"), store.titles("stool")) == (["Norvik lantern"], ["Oak stool"])

    monkeypatch.setattr(maintenance, "_LEAST_WASTE", 0)
    maintenance.maintain_index(database, settings)
    tidied, steps = contents(database), []
    assert store.titles("norvik") == ["Norvik lantern"]
    maintenance.reindex(database, settings, steps.append)
    assert (contents(database), steps) == (tidied, [3])
    assert store.titles("norvik") == ["Norvik lantern"]


@sqlite_only
def test_a_new_language_takes_over_when_maintenance_has_rebuilt_the_index(store, database, settings):
    store.add("Pralni stroj", "Oak chairs")
    store.settings = settings.model_copy(update={"language": "sl"})
    assert (store.titles("chair", exact=1), store.titles("pralnega stroja", exact=1)) == (["Oak chairs"], [])
    maintenance.maintain_index(database, store.settings)
    assert (store.titles("chair", exact=1), store.titles("pralnega stroja", exact=1)) == (
        [],
        ["Pralni stroj"],
    )


@sqlite_only
def test_maintenance_rebuilds_an_index_made_by_an_older_analyzer(store, database, settings):
    store.add("Norvik lamp")
    with database.write() as db:
        db.exec_driver_sql("UPDATE product SET title = 'Norvik lantern'")
    maintenance.maintain_index(database, settings)
    assert store.titles("lantern") == []
    with database.write() as db:
        save_index_state(db, IndexState("en", version=0))
    maintenance.maintain_index(database, settings)
    assert store.titles("lantern") == ["Norvik lantern"]


def test_the_first_command_after_an_upgrade_finds_offers_by_filter(
    store, database, settings, nakup, monkeypatch
):
    store.add(goods("Red lamp", condition="used"), goods("Blue lamp", condition="used"))
    with database.write() as db:
        db.execute(delete(search_segment))
        db.execute(update(search_product).values(digest=0))
        save_index_state(db, IndexState("en", version=1))

    def index_one_and_stop(db, ids, settings):
        if ids != [1]:
            raise KeyboardInterrupt
        index_products(db, ids, settings)

    monkeypatch.setattr(maintenance, "BATCH", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(maintenance, "index_products", index_one_and_stop)
        maintenance.upgrade_index(database, settings)
    assert store.search(condition="used").total == 1
    assert nakup.json_lines("search", "lamp", "--condition", "used", "--json")[0]["total"] == 2
    with database.read() as db:
        assert load_index_state(db) == IndexState("en")


@sqlite_only
def test_maintenance_finishes_a_rebuild_that_was_interrupted(store, database, settings, monkeypatch):
    store.add("Red lamp", "Green lamp", "Blue lamp")
    monkeypatch.setattr(maintenance, "BATCH", 1)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        maintenance.reindex(database, settings, interrupt)
    assert store.search("lamp").total == 1
    maintenance.maintain_index(database, settings)
    assert store.search("lamp").total == 3
    with database.read() as db:
        assert load_index_state(db) == IndexState("en")


@sqlite_only
def test_maintenance_fills_an_index_that_a_dump_left_out(store, database, settings):
    store.add("Norvik lamp")
    with database.write() as db:
        for table in *TABLES, search_segment, search_label:
            db.execute(delete(table))
        db.exec_driver_sql("INSERT INTO search_fts (search_fts) VALUES ('delete-all')")
    maintenance.maintain_index(database, settings)
    assert store.titles("lamp") == ["Norvik lamp"]


def test_a_rebuild_in_several_processes_gives_the_same_index(store, database, settings, monkeypatch):
    store.add(
        *(goods(f"Lamp {n}", brand=f"Make {n % 3}", specs={"Weight": f"{n % 4 + 1} kg"}) for n in range(9))
    )
    before = contents(database), store.search("lamp", brand="Make 1").facets
    for name, value in {"_WORTH_PROCESSES": 0, "PIECE": 4, "indexing_cores": lambda: 2}.items():
        monkeypatch.setattr(maintenance, name, value)
    monkeypatch.setattr(index, "build_entries", None)
    maintenance.reindex(database, settings)
    assert (contents(database), store.search("lamp", brand="Make 1").facets) == before


def test_a_long_queue_is_published_in_several_processes_with_the_same_result(database, settings, monkeypatch):
    catalog = CatalogHarness(database, settings)
    for number in range(9):
        catalog.sell("Fernbox", f"{10 + number}", f"Lamp {number} of {number * 111} cm")
    publish.publish_all(database, settings)
    catalog.sell("Fernbox", "9", "Lamp 0 of 0 cm")
    catalog.sell("Fernbox", "30", "Oak stool")
    with database.write() as db:
        mark_products(db, range(1, 10))
    with monkeypatch.context() as patch:
        for name, value in {"_WORTH_PROCESSES": 0, "PIECE": 4, "indexing_cores": lambda: 2}.items():
            patch.setattr(publish, name, value)
        patch.setattr(index, "build_entries", None)
        publish.publish_all(database, settings)
    assert not catalog.marked()
    assert Store(database, settings).titles(sort="price")[::9] == ["Lamp 0 of 0 cm", "Oak stool"]
    published = contents(database)[:2]
    maintenance.reindex(database, settings)
    assert contents(database)[:2] == published


def test_an_unlisted_attribute_keeps_the_shops_wording(store):
    store.add(*(goods(f"Lamp {n}", specs={"Širina senčnika": f"{n % 3 + 1} cm"}) for n in range(9)))
    assert [each.label for each in store.search("lamp").facets.attributes] == ["Širina senčnika"]


def test_cached_matches_follow_every_change(store, monkeypatch):
    monkeypatch.setattr(engine, "_WORTH_CACHING", 0)
    monkeypatch.setattr(SqliteEngine, "_RETESTS_PER_MATCH", 1000)
    monkeypatch.setattr(MysqlEngine, "_RETESTS_PER_MATCH", 1000)
    rng, titles = random.Random(3), ["Red lamp", "Blue lamp", "Red stool", "Blue stool"]
    listed = dict(zip(store.add(*titles * 3), titles * 3, strict=True))
    for _ in range(12):
        for words in ["lamp"], ["Red"], ["Red", "lamp"]:
            found = store.search(" ".join(words), sort="price", limit=100)
            expected = {key for key, title in listed.items() if set(words) <= set(title.split())}
            assert ({card.id for card in found.cards}, found.total) == (expected, len(expected))
        changed, title, is_listed = rng.randrange(5, 13), rng.choice(titles), rng.random() < 0.7
        store.change(changed, title=title, is_listed=is_listed)
        listed[changed] = title if is_listed else ""
        listed[store.add(title)[0]] = title
