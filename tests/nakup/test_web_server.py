import socket

import pytest

from catalog import limits
from nakup.web_server import listen, serving
from tests.support.marks import sqlite_only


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
