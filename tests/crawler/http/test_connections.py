"""The client against servers with scripted answers: reuse, odd answers, cookies and tunnels."""

import asyncio
import ssl

import pytest

from common.settings import Settings
from crawler.http import connections
from crawler.http.address_policy import AddressPolicy, DnsCache
from crawler.http.client import HttpClient, RequestOptions, Response
from crawler.http.errors import FetchError, TransientError
from tests.crawler.site import make_certificate

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
STRAY = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray"
CLOSE, START_TLS, ONCE_READ = object(), object(), object()


def exchange(script, paths, headers={}, proxy=None, origin=None, tls=None):  # noqa: B006
    """Return each path's body or error, and the requests of each connection.

    The server answers a request with the next entry of `script`: bytes, or a list of bytes and actions.
    """
    script, seen, is_read = iter(script), [], asyncio.Event()

    async def serve(reader, writer):
        seen.append(requests := [])
        try:
            while True:
                requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
                is_read.clear()
                for step in steps if isinstance(steps := next(script), list) else [steps]:
                    if step is CLOSE:
                        return
                    if step is ONCE_READ:
                        await is_read.wait()
                    elif step is START_TLS:
                        await writer.start_tls(tls)
                    else:
                        writer.write(step)
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            writer.close()

    async def run():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            port, dns = server.sockets[0].getsockname()[1], DnsCache()
            settings = Settings(proxy=proxy and proxy.format(f"127.0.0.1:{port}"))
            client, results = HttpClient(settings, AddressPolicy(dns, [("127.0.0.1", port)])), []
            for path in paths:
                response = Response(url=(origin or f"http://127.0.0.1:{port}") + path)
                try:
                    await client.request(response, RequestOptions(limit=100, seconds=5), headers, 5)
                    results.append(response.body)
                except FetchError as error:
                    results.append(error)
                is_read.set()
                for _ in range(10):  # Turns of the loop, in which what follows the answer arrives.
                    await asyncio.sleep(0.002)
            client.close()
            dns.close()
            return results

    return asyncio.run(run()), seen


@pytest.mark.parametrize(
    ("answer", "is_reused"),
    [
        (OK, True),
        (b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + OK, True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n", True),
        (b"HTTP/1.1 200\nContent-Length: 2\nContent-Length: 2\n\nok", True),
        ([b"HTTP/1.0 200 OK\r\n\r\nok", CLOSE], False),
        (OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), False),
        ([OK, CLOSE], False),
        (OK + STRAY, False),
        ([OK, ONCE_READ, STRAY], False),
        ([OK, ONCE_READ, b"\r\n"], False),
        ([OK, ONCE_READ, b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n", CLOSE], False),
    ],
)
def test_a_connection_is_reused_only_after_a_clean_answer(answer, is_reused):
    bodies, seen = exchange([answer, OK], ["/a", "/b"])
    assert bodies == [b"ok", b"ok"]
    assert list(map(len, seen)) == ([2] if is_reused else [1, 1])


@pytest.mark.parametrize(
    "answer",
    [
        [CLOSE],
        [OK[:-1], CLOSE],
        b"SSH-2.0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n" + b"Filler: text\r\n" * 20_000,
    ],
    ids=["silent", "cut", "other protocol", "endless headers"],
)
def test_a_broken_answer_fails_once_and_spoils_no_later_one(answer):
    (error, body), seen = exchange([answer, OK], ["/a", "/b"])
    assert isinstance(error, TransientError)
    assert body == b"ok"
    assert list(map(len, seen)) == [1, 1]


def test_the_rest_of_a_refused_body_is_not_taken_for_the_next_answer():
    (error, body), _ = exchange([b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n", OK], ["/a", "/b"])
    assert "larger than" in str(error)
    assert body == b"ok"


def test_a_typed_url_is_escaped_and_a_line_break_in_a_header_is_refused():
    _, [[request]] = exchange([OK], ["/cenik č.csv?a=b c#top"])
    assert request.startswith("GET /cenik%20%C4%8D.csv?a=b%20c HTTP/1.1\r\n")
    [error], seen = exchange([OK], ["/"], {"X-Key": "a\r\nX-Other: b"})
    assert "cannot be put into a request" in str(error)
    assert not seen


def test_cookies_go_back_to_their_paths_unless_they_are_oversized_or_expired():
    def setting(*cookies):
        return OK.replace(b"\r\n", b"\r\n" + b"".join(b"Set-Cookie: %s\r\n" % each for each in cookies), 1)

    first = setting(b"a=1; Path=/", b"b=2; Path=/shop", b"long=" + b"x" * 5000, "c=č".encode())
    _, [requests] = exchange([first, OK, setting(b"a=; Max-Age=0; Path=/"), OK], ["/", "/shop/1", "/x", "/"])
    cookies = [request.partition("Cookie: ")[2].partition("\r")[0] for request in requests]
    assert cookies == ["", "b=2; a=1", "a=1", ""]


def test_https_goes_through_a_tunnel_that_alone_gets_the_proxys_login(tmp_path, monkeypatch):
    tls, certificate = make_certificate(tmp_path, "shop.test")
    monkeypatch.setattr(connections, "tls_context", lambda: ssl.create_default_context(cafile=certificate))
    script = [b"HTTP/1.1 407 Log in\r\n\r\n", [b"HTTP/1.1 200 Connected\r\n\r\n", START_TLS], OK, OK]
    (refusal, *bodies), [_, [connect, *requests]] = exchange(
        script, ["/a", "/b", "/c"], proxy="http://us%40er:secret@{}", origin="https://shop.test", tls=tls
    )
    assert str(refusal) == "the proxy answered 407 Log in"
    assert bodies == [b"ok", b"ok"]
    assert connect.startswith("CONNECT shop.test:443 ")
    assert "Proxy-Authorization: Basic dXNAZXI6c2VjcmV0" in connect
    assert requests[0].startswith("GET /b HTTP/1.1\r\nHost: shop.test\r\n")
    assert "Proxy-" not in "".join(requests)


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), ("text", "holds no certificate")])
def test_an_unusable_certificate_file_is_named_and_not_taken_for_an_outage(
    tmp_path, monkeypatch, content, cause
):
    file = tmp_path / "trusted.pem"
    if content:
        file.write_text(content)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    connections.tls_context.cache_clear()
    [error], _ = exchange([b"HTTP/1.1 200 OK\r\n\r\n"], ["/"], proxy="http://{}", origin="https://shop.test")
    assert str(error).startswith(f"SSL_CERT_FILE names {file}, which {cause}")
    assert not isinstance(error, TransientError)
