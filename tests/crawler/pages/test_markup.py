import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import limits
from common.compression import gzip_body
from common.urls import split_url
from crawler.pages.markup import parse_page
from site_rules.model import Rules
from tests.crawler.site import page, product

URL = "https://shop.example/cat/list"
MENU = '<a href="/menu">Menu</a>' * 30


def opened(html, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return parse_page(URL, split_url(URL), gzip_body(html.encode()), headers, Rules(), None)


@pytest.mark.parametrize("menu", ["", MENU])
def test_links_are_read_as_a_browser_reads_them(menu):
    found = opened(f"""<base href="/shop/"><base href="/not/"><link rel=stylesheet href=a.css>
        <LINK REL=next HREF=2>
        {menu}<a href="/l?v=1&copy=2&region=si&amp;x=1">a</a><A title='a > b' HREF=bare>b</A><a name=top>
        <!-- <a href="/comment"> --><script>x = '<a href="/script">'</script><img src=a.png><abbr href=/no>
        <a href="/sponsor" rel="noopener NOFOLLOW"><map><area href=/area></map>
        <meta http-equiv=refresh content="0; URL='/moved'">""")
    assert [href for href in found.hrefs if href != "/menu"] == [
        *("2", "/l?v=1&copy=2&region=si&x=1", "bare", "/area", "/moved")
    ]
    assert found.nofollow_hrefs == ["/sponsor"]
    assert found.base_url == "https://shop.example/shop/"


def test_frames_are_followed():
    assert opened('<frameset><frame src="menu.html"></frameset>').hrefs == ["menu.html"]


def test_a_menu_in_a_template_is_followed():
    assert opened('<a href="/a">a</a><template><a href="/b">b</a></template>').hrefs == ["/a", "/b"]


PIECES = [
    "<a href=/x>",
    '<a href="/y" title="',
    "'",
    '"',
    ">",
    "<",
    "<!--",
    "-->",
    "<script>",
    "</script>",
    "=",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=15).map("".join))
def test_broken_markup_never_costs_the_links_before_it(rest):
    assert opened(MENU + rest).hrefs[:30] == ["/menu"] * 30


@pytest.mark.parametrize(
    ("meta", "header", "expected"),
    [
        ('name="ROBOTS" content="NoIndex, follow"', "", (True, False)),
        ('name="robots" content="none"', "", (True, True)),
        ('name="nakup" content="nofollow"', "", (False, True)),
        ('name="googlebot" content="noindex"', "", (False, False)),
        ('name="robots" content="index, max-image-preview: none"', "", (False, False)),
        ("", "noindex, nofollow", (True, True)),
        ("", "googlebot: noindex, nofollow", (False, False)),
        ("", "googlebot: nofollow\nNakup: noindex", (True, False)),
        ("", "max-snippet: 20, noindex", (True, False)),
    ],
)
def test_robots_directives_count_when_they_are_for_all_or_for_us(meta, header, expected):
    found = opened(f"<meta {meta}>", x_robots_tag=header)
    assert (found.is_noindex, found.is_nofollow) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Checking your browser before accessing the shop", True),
        ("<title>Attention Required! | Cloudflare</title>", True),
        ("<script>window._cf_chl_opt = {}</script>", True),
        (product("Just a moment"), False),
        (page("Just a Moment mug"), False),
        (page("Book", text="Checking your browser: a guide. 19,90 €"), False),
        (page("Contact", text=f"Prove you are human {MENU}"), False),
    ],
)
def test_a_challenge_is_told_from_a_page_that_uses_its_words(html, expected):
    assert opened(html).is_challenge is expected


def test_links_past_the_limit_leave_a_note_and_repeats_do_not_count(monkeypatch):
    monkeypatch.setattr(limits, "LINKS_PER_PAGE", 2)
    repeated = opened(MENU + '<a href="/mug">')
    assert (repeated.hrefs, repeated.notes) == (["/menu", "/mug"], [])
    cut = opened(MENU + '<a href="/mug"><a href="/jug">')
    assert (cut.hrefs, cut.notes) == (["/menu", "/mug"], ["Only the first 2 links were read."])
