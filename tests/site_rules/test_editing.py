import pytest
from hypothesis import given
from hypothesis import strategies as st

from site_rules.editing import set_crawl_list, set_field, set_setting
from site_rules.loader import RuleError, parse_rules
from site_rules.model import Selector

FILE = """# Ask Fernbox before changing the pace.
[[page]]  # products
title = { css = "h1" }
price = { css = ".old" }  # moved in March
attributes.size = { css = ".size" }

[[page]]
item = "//tr"
"""
NEW = Selector(xpath="//td[@class='cena']", regex=r"Cena: (\d+)")


def test_a_field_is_replaced_and_the_comments_stay():
    assert set_field(FILE, 0, "price", [NEW]) == FILE.replace(
        '{ css = ".old" }', r"""{ xpath = "//td[@class='cena']", regex = 'Cena: (\d+)' }"""
    )


def test_fields_attributes_and_blocks_are_added_and_removed():
    text = set_field(FILE, 0, "attributes.net weight", [NEW])
    text = set_field(set_field(text, 0, "title", []), 2, "price", [NEW, Selector(css="b")])
    text = set_field(set_field(text, 1, "attributes.size", [NEW]), 0, "sku", [NEW])
    first, second, third = parse_rules(text, "shop.toml").page
    assert (first.title, first.sku, list(first.attributes)) == ((), (NEW,), ["size", "net weight"])
    assert second.attributes == {"size": (NEW,)}
    assert third.price == (NEW, Selector(css="b"))


def test_settings_and_crawl_lists_go_where_they_belong():
    text = set_crawl_list(set_setting(FILE, "locale", "sl_SI"), "deny", [r"/tisk\b"])
    rules = parse_rules(text, "shop.toml")
    assert (rules.locale, rules.crawl.deny) == ("sl_SI", (r"/tisk\b",))
    assert "# Ask Fernbox" in text
    cleared = set_crawl_list(set_setting(text, "locale", ""), "deny", [])
    assert parse_rules(cleared, "shop.toml") == parse_rules(FILE, "shop.toml")


def test_an_edit_that_makes_the_file_wrong_is_refused():
    with pytest.raises(RuleError, match=r"crawl\.allow\[1\]: not a valid regular expression"):
        set_crawl_list(FILE, "allow", ["("])
    with pytest.raises(RuleError, match="no page block 8"):
        set_field(FILE, 7, "price", [NEW])


@given(st.text("'\"\\\n\t#= aé\x1b", min_size=1))
def test_any_text_survives_being_written(text):
    selector = Selector(css="b", format=text)
    assert parse_rules(set_field("", 0, "brand", [selector]), "shop.toml").page[0].brand == (selector,)
