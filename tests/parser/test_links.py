import pytest
from ada_url import URL
from hypothesis import given
from hypothesis import strategies as st

from parser.links import absolute_url


@pytest.mark.parametrize(
    ("text", "base", "address"),
    [
        ("/p/1", "https://shop.example/a/", "https://shop.example/p/1"),
        ("www.shop.example/čaj", None, "https://www.shop.example/%C4%8Daj"),
        ("https://shop.example/l?v=1&amp;copy=2", None, "https://shop.example/l?v=1&copy=2"),
        ("/p/1", None, None),
        ("javascript:go()", "https://shop.example/", None),
        (" ", "https://shop.example/", None),
    ],
)
def test_only_web_addresses_come_out(text, base, address):
    assert absolute_url(text, base) == address


@given(st.lists(st.sampled_from(["a", "/", ".", "..", "%2e", "?", "=", "~", " "]), max_size=6).map("".join))
def test_the_quick_path_agrees_with_the_url_standard(path):
    text = f"https://shop.example/{path}"
    assert absolute_url(text) == URL(text).href
