import re
import socket
import subprocess
import threading

import httpx
import psutil
import pytest
from waitress.trigger import trigger

from admin_gui.auth import set_password
from common import limits
from nakup.cli.web_server import listen, local_address, serving
from search_web.analytics.counts import list_missed_searches
from storage.rate_limits import count_use
from tests.catalog.search.store import Store
from tests.support.marks import sqlite_only
from tests.support.programs import wait_until


@sqlite_only
@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("GET /search?q=".ljust(limits.REQUEST_HEADER_BYTES, "a"), b"431"),
        (f"POST /admin/login HTTP/1.1\r\nContent-Length: {limits.REQUEST_BYTES + 1}\r\n\r\n", b"413"),
    ],
    ids=["endless address", "huge body"],
)
def test_a_request_past_the_limit_is_refused_before_it_ends(settings, database, head, status):
    listener = listen(settings, "127.0.0.1", 0)
    with (
        serving(settings, database, listener),
        socket.create_connection(listener.getsockname(), 30) as client,
    ):
        client.sendall(head.encode())
        assert client.recv(100).split()[1] == status


@sqlite_only
def test_the_server_stops_cleanly_if_its_loop_ends_before_it_is_woken(settings, database, monkeypatch):
    wake = trigger._physical_pull

    def wake_after_a_request_did(self):
        wake(self)
        loop.join()
        wake(self)

    listener = listen(settings, "127.0.0.1", 0)
    others = set(threading.enumerate())
    with serving(settings, database, listener):
        (loop,) = (thread for thread in set(threading.enumerate()) - others if thread.name == "web")
        monkeypatch.setattr(trigger, "_physical_pull", wake_after_a_request_did)
    assert listener.fileno() == -1


@sqlite_only
def test_a_stop_stores_the_counts_of_the_last_requests(settings, database):
    listener = listen(settings, "127.0.0.1", 0)
    headers = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Firefox/130.0"}
    words = ["chair", "kettle", "lamp"]
    with serving(settings, database, listener), httpx.Client(headers=headers, trust_env=False) as client:
        for word in words:
            client.get(f"{local_address(listener)}/search?q={word}")
    with database.read() as db:
        assert sorted(each.text for each in list_missed_searches(db)) == words


@sqlite_only
def test_visitors_behind_a_dual_stack_proxy_have_a_limit_each(settings, database):
    with database.write() as db:
        set_password(db, "a long password")
        for _ in range(limits.LOGINS_PER_VISITOR_HOUR):
            count_use(db, "login", "192.0.2.7", limits.LOGINS_PER_VISITOR_HOUR)
    listener = listen(settings, "127.0.0.1", 0)
    proxied = settings.model_copy(update={"trusted_proxy": "127.0.0.1"})
    with serving(proxied, database, listener), httpx.Client(trust_env=False) as client:
        url = f"{local_address(listener)}/admin/login"

        def is_limited(visitor):
            token = re.search(r'name="csrf_token" value="(.*?)"', client.get(url).text)[1]
            form = {"csrf_token": token, "password": "a wrong guess"}
            return client.post(url, data=form, headers={"X-Forwarded-For": visitor}).status_code == 429

        for same in ("::ffff:192.0.2.7", "[::ffff:192.0.2.7]:4711", "192.0.2.7:4711", "10.0.0.1, 192.0.2.7"):
            assert is_limited(same), same
        assert not is_limited("::ffff:192.0.2.8")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@sqlite_only
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_further_processes_serve_are_replaced_and_end_with_the_first(nakup, settings, database, ending):
    store = Store(database, settings)
    store.add("Red lamp")
    nakup.env["NAKUP_WEB_PROCESSES"] = "2"
    server = nakup.start("serve", "--port", 0, stderr=subprocess.PIPE)
    site = next(line for line in server.stderr if line.startswith("Site:")).split()[1]
    main = psutil.Process(server.pid)
    (supervisor,) = main.children()
    wait_until(supervisor.children)
    (second,) = supervisor.children()
    if ending == "terminate":
        second.kill()
        wait_until(lambda: set(supervisor.children()) - {second})
        (second,) = supervisor.children()

    store.add("Blue lamp")
    main.suspend()
    wait_until(lambda: main.status() == psutil.STATUS_STOPPED)
    assert httpx.get(f"{site}api/v1/search?q=lamp", trust_env=False, timeout=60).json()["total"] == 2
    main.resume()

    getattr(server, ending)()
    assert server.wait(60) == {"terminate": 0, "kill": -9}[ending]
    wait_until(lambda: has_ended(second) and has_ended(supervisor))
