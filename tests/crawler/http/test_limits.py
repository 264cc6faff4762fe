"""The guarded client: where it may connect, and how much it reads for how long."""

import gzip
import ssl
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from common import limits
from common.errors import NakupError
from common.settings import Settings
from crawler.http import address_policy, connections
from crawler.http.client import Inflater
from crawler.http.downloads import download
from crawler.http.errors import FetchError, TooLargeError
from storage.tables.shops import image
from tests.crawler.site import Reply, make_certificate, page, product, redirect
from tests.support.marks import sqlite_only


def test_only_addresses_on_the_internet_are_public():
    private = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
        240.0.0.1 192.0.0.9 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1
        ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: ::127.0.0.1"""
    assert not list(filter(address_policy.is_public, private.split()))
    assert all(map(address_policy.is_public, ["93.184.216.34", "2a00:1450:4001::1", "::ffff:93.184.216.34"]))


def inflate(packed, encoding, limit, step):
    inflater = Inflater(encoding, limit)
    body = b"".join(
        piece for at in range(0, len(packed), step) for piece in inflater.feed(packed[at : at + step])
    )
    inflater.finish()
    return body


@given(st.binary(min_size=1, max_size=50), st.integers(1, 20_000), st.integers(1, 5000))
def test_a_body_unpacks_whole_in_pieces_of_any_size(seed, times, step):
    body = seed * times
    half = gzip.compress(body[:7], 1) + gzip.compress(body[7:], 1)
    for encoding, packed in (
        ("gzip", half),
        ("deflate", zlib.compress(body, 1)),
        ("deflate", zlib.compress(body, 1, -15)),
    ):
        assert inflate(packed, encoding, len(body), step) == body
        with pytest.raises(TooLargeError):
            inflate(packed, encoding, len(body) - 1, step)


def test_a_cut_off_or_damaged_body_is_refused():
    packed = gzip.compress(b"price " * 100)
    for broken in (packed[:-9], packed[:12] + b"\xff" * 40):
        with pytest.raises(FetchError):
            inflate(broken, "gzip", 1000, 10)


@sqlite_only
class TestGuard:
    @pytest.mark.parametrize("host", ["127.0.0.1", "shop.test", "2130706433"])
    def test_a_private_shop_needs_allow_private(self, operator, site, host):
        operator.add(f"http://{host}:{site.port}", allow_private=False)
        summary = operator.crawl()
        assert (summary.status, site.log) == ("failing", [])
        assert "not set to allow a private network" in summary.reason

    def test_allow_private_opens_no_other_port(self, operator, site, new_site):
        other = new_site()
        site.pages = {
            "/robots.txt": Reply(f"Sitemap: {other.url}/map.xml"),
            "/": page("Shop", "/a", "/b", "/away"),
            "/a": product("A", image=f"{other.url}/a.jpg"),
            "/b": product("B", image="/b.jpg"),
            "/b.jpg": redirect(f"{other.url}/b.jpg"),
            "/away": redirect(other.url),
        }
        operator.add(site, f"hosts = ['127.0.0.1:{other.port}']")
        operator.crawl()
        assert len(operator.prices()) == 2
        assert ["private address" in error for (error,) in operator.rows(select(image.c.error))] == [
            True,
            True,
        ]
        operator.edit(feed_url=f"{other.url}/feed.xml")
        assert "private address" in operator.crawl().reason
        assert not other.log

    def test_the_address_is_checked_again_when_connecting(self, operator, site, monkeypatch):
        verdicts = iter([True])
        monkeypatch.setattr(address_policy, "_REMEMBERED_SECONDS", -1)
        monkeypatch.setattr(address_policy, "is_public", lambda address: next(verdicts, False))
        operator.add(f"http://shop.test:{site.port}", allow_private=False)
        assert "private address" in operator.crawl().reason
        assert not site.log

    def test_a_proxy_is_allowed_and_the_target_checked_before_sending(self, operator, site, new_site):
        proxy = new_site()
        proxy.pages = {"/": page("Shop", "/mug"), "/mug": product("Mug", image=f"{site.url}/mug.jpg")}
        operator.set(proxy=proxy.url.replace("//", "//user:secret@"))
        operator.add("http://fernbox.example", allow_private=False)
        operator.crawl()
        assert list(operator.prices()) == ["Mug"]
        assert all(target.startswith("http://fernbox.example/") for target in proxy.asked())
        assert proxy.log[0].headers["Proxy-Authorization"] == "Basic dXNlcjpzZWNyZXQ="
        assert not site.log

    def test_a_certificate_must_be_trusted_and_name_the_host(self, operator, new_site, tmp_path, monkeypatch):
        tls, certificate = make_certificate(tmp_path, "shop.test")
        site = new_site(tls=tls)
        site.sell(2)
        operator.add(f"https://shop.test:{site.port}")
        operator.add(f"https://other.test:{site.port}")
        assert all("certificate is not valid" in summary.reason for summary in operator.crawl_all())

        monkeypatch.setattr(
            connections, "tls_context", lambda: ssl.create_default_context(cafile=certificate)
        )
        assert [summary.status for summary in operator.crawl_all()] == ["ok", "failing"]
        assert len(operator.prices()) == 2


@sqlite_only
def test_a_giant_a_drip_and_a_loop_cost_little_and_stop_nothing_else(operator, site, monkeypatch):
    def drip():
        while not site.is_closed.wait(0.05):
            yield b" "

    monkeypatch.setattr(limits, "FETCH_SECONDS", 2)
    giant = gzip.compress(b" " * limits.MB) * 1000
    causes = {"/giant": "larger than 10 MB", "/drip": "within 2 seconds", "/loop": "more than 10 times"}
    site.pages = {
        "/": page("Shop", *causes, "/mug"),
        "/giant": Reply(giant, headers={"Content-Encoding": "gzip"}),
        "/drip": lambda request: Reply(drip()),
        "/loop": redirect("/loop"),
        "/mug": product("Mug"),
    }
    operator.add(site)
    summary = operator.crawl()
    assert (summary.status, summary.errors, list(operator.prices())) == ("ok", 3, ["Mug"])
    assert summary.bytes < len(giant) / 4
    assert all(cause in operator.explain(path) for path, cause in causes.items())
    assert (len(site.asked("/giant")), len(site.asked("/drip"))) == (1, 1)


def test_a_single_download_is_guarded_and_limited(site, tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path)
    site.pages = {"/old": redirect("/rates"), "/rates": Reply(b"x" * 2048)}
    with pytest.raises(NakupError, match="private address"):
        download(settings, f"{site.url}/old", 4096)
    assert not site.log

    monkeypatch.setattr(address_policy, "is_public", lambda address: address == "127.0.0.1")
    assert download(settings, f"{site.url}/old", 4096) == b"x" * 2048
    for path, cause in (("/rates", "larger than 1 KB"), ("/missing", "answers 404")):
        with pytest.raises(NakupError, match=cause):
            download(settings, site.url + path, 1024)
