import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlalchemy import select

from catalog.clock import utc_now
from catalog.db.tables.offers import product
from crawler.net.guard import Guard
from tests.catalog.offers.ledger_kit import kit  # noqa: F401
from tests.support.marks import sqlite_only

pytestmark = sqlite_only

TODAY = utc_now().date().isoformat()
RATES = f"Date,USD,CHF\n{TODAY},2,0.8\n"


def test_refreshing_from_a_file_reprices_the_products(kit, nakup, tmp_path):  # noqa: F811
    kit.sell("Dollar", "120", currency="USD")
    assert kit.publish().price != 60
    (tmp_path / "rates.csv").write_text(RATES)
    assert f"2 rates of {TODAY}" in nakup("rates", "refresh", "--from", tmp_path / "rates.csv").stderr

    [shown] = nakup.json_lines("rates", "--json")
    assert (shown["date"], shown["rates"]) == (TODAY, {"CHF": "0.8", "USD": "2"})
    assert f"ECB, {TODAY}" in nakup("rates").stdout
    with kit.database.read() as db:
        assert db.scalar(select(product.c.price)) == 60
    assert kit.detail().rates_date.isoformat() == TODAY


def test_a_wrong_file_changes_nothing(nakup, tmp_path):
    before = nakup("rates").stdout
    (tmp_path / "page.html").write_text("<html>Not found</html>")
    for name, cause in (("page.html", "holds no exchange rates"), ("missing.csv", "cannot be read")):
        assert cause in nakup("rates", "refresh", "--from", tmp_path / name, exit_code=1).stderr
    assert nakup("rates").stdout == before


class Bank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(RATES.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def bank(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Bank) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(
            "nakup.commands.rates.DAILY_RATES_URL", f"http://127.0.0.1:{server.server_port}/rates"
        )
        yield server
        server.shutdown()


def test_the_download_goes_through_the_guarded_client(nakup, bank):
    assert "127.0.0.1" in nakup("rates", "refresh", exit_code=1).stderr
    assert bank.asked == []


def test_downloaded_rates_come_into_use(nakup, bank, monkeypatch):
    monkeypatch.setattr("crawler.download.Guard", partial(Guard, opened=[("127.0.0.1", bank.server_port)]))
    assert f"2 rates of {TODAY}" in nakup("rates", "refresh").stderr
    assert bank.asked == ["/rates"]
    assert nakup.json_lines("rates", "--json")[0]["rates"] == {"CHF": "0.8", "USD": "2"}
