"""A flood from one address, against a real waitress whose slow route waits until the test lets it go."""

import json
import select
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from common import limits
from nakup.cli import web_server
from tests.support.marks import sqlite_only

pytestmark = sqlite_only

WAITING = 5


@pytest.fixture
def server(settings, database, monkeypatch):
    """Yields a function that sends a request for a visitor behind the proxy, and the slow route's event."""
    release = threading.Event()

    def answer(environ, start_response):
        if environ["PATH_INFO"] == "/api/slow":
            release.wait(60)
        start_response("200 OK", [("Content-Length", "0")])
        return []

    app = web_server.create_app(settings, database)
    app.wsgi_app = answer
    monkeypatch.setattr(web_server, "create_app", lambda *_: app)
    monkeypatch.setattr(limits, "WAITING_REQUESTS_PER_VISITOR", WAITING)
    listener = web_server.listen(settings, "127.0.0.1", 0)
    proxied = settings.model_copy(update={"trusted_proxy": "127.0.0.1", "web_threads": 4})
    with web_server.serving(proxied, database, listener), ExitStack() as connections:

        def send(path, visitor):
            connection = connections.enter_context(closing(HTTPConnection(*listener.getsockname(), 30)))
            connection.request("GET", path, headers={"X-Forwarded-For": visitor})
            return connection

        yield send, release
        release.set()


@pytest.mark.parametrize("flooder", ["192.0.2.7:{}", "10.0.0.{}, 192.0.2.7", "[2001:db8::{}]:4711"])
def test_others_are_answered_during_a_flood_and_only_its_excess_is_refused(server, flooder):
    send, release = server
    flood = [send("/api/slow", flooder.format(number + 1)) for number in range(3 + WAITING + 1)]
    [answered], _, _ = select.select([each.sock for each in flood], [], [], 30)
    excess = next(each for each in flood if each.sock is answered)
    refusal = excess.getresponse()
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "5")
    assert json.load(refusal)["status"] == 429

    assert send("/search", "192.0.2.8").getresponse().status == 200
    release.set()
    assert {each.getresponse().status for each in flood if each is not excess} == {200}
    assert send("/search", flooder.format(1)).getresponse().status == 200
