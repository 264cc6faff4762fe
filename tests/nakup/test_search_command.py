import json

from catalog.publish import publish_all
from nakup.app import create_app
from tests.catalog.offers.ledger_kit import Kit
from tests.support.marks import sqlite_only


@sqlite_only
def test_the_command_gives_the_routes_answer_and_says_what_it_changed(nakup, database, settings):
    kit = Kit(database, settings)
    kit.sell("Fernbox", "70.50", "Oak stool")
    kit.sell("Oakly", "30", "Pine stool")
    publish_all(database, settings)

    answer = json.loads(nakup("search", "stool", "--sort", "price", "--max-price", "80", "--json").stdout)
    client = create_app(settings, database).test_client()
    assert answer == client.get("/api/v1/search?q=stool&sort=price&max_price=80").get_json()
    assert [result["title"] for result in answer["results"]] == ["Pine stool", "Oak stool"]

    shown = nakup("search", "oak", "stoool", "zebrano")
    assert "70.50 EUR" in shown.stdout
    assert 'Showing results for "oak stool zebrano"' in shown.stderr
    assert "Left out: zebrano." in shown.stderr
