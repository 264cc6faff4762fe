from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.xml_records import XmlRecordReader, find_record_name, local_name, tag_prefix


def read(*pieces):
    return list(XmlRecordReader(("url", "item")).read(pieces))


def test_a_bare_ampersand_stays_in_a_url():
    (record,) = read("<urlset><url><loc>/a?b=1&copy=2&amp;c=&#269;&#xd800;</loc></url></urlset>")
    assert (record.element[0].text, record.problem) == ("/a?b=1&copy=2&c=č\ufffd", None)


def test_any_number_of_broken_records_spoil_no_other():
    records = read("<rss>" + "<item><t><b>x</t></item>\n<item><t>y</t></item>\n" * 600 + "</rss>")
    assert [bool(record.problem) for record in records] == [True, False] * 600
    assert [record.line for record in records] == list(range(1, 1201))


def test_unclosed_records_end_at_the_next_and_a_cut_value_is_left_out():
    records = read("<urlset><URL><loc>/a</loc><url><loc>/b</loc><url><loc>/c")
    assert [record.element[0].text for record in records] == ["/a", "/b", None]


def test_a_child_with_another_records_name_stays_a_child():
    (record,) = read("<rss><item><image><url>/a.jpg</url></image><link>/a</link></item></rss>")
    assert [local_name(child) for child in record.element] == ["image", "link"]


def test_prefixes_are_told_apart_declared_or_not():
    (record,) = read('<urlset xmlns:a="urn:a"><url><a:loc/><b:LOC/><loc/></url></urlset>')
    assert [(tag_prefix(child), local_name(child)) for child in record.element] == [
        ("a", "loc"),
        ("b", "loc"),
        ("", "loc"),
    ]


def test_padding_between_records_has_no_limit():
    records = read("<rss><item>a</item>", "\n" * 2_000_000 + "<it", "em>b</item></rss>")
    assert [(record.line, record.element.text) for record in records] == [(1, "a"), (2_000_001, "b")]


@given(st.lists(st.text("ač<&> ]-", min_size=1), max_size=4), st.integers(1, 40))
def test_records_are_the_same_however_the_text_is_split(values, size):
    text = "<rss>" + "".join(f"<!-- <item> --><item>{escape(value)}</item>" for value in values) + "</rss>"
    records = read(*(text[start : start + size] for start in range(0, len(text), size)))
    assert [record.element.text for record in records] == values


@pytest.mark.parametrize("damage", ["&#xd800;", "&#57343;", "&#x110000;", "&#0;", "&", "&nbsp;", "\x00"])
def test_the_record_is_found_despite_a_damaged_namespace(damage):
    record = "<g:thing><g:id>1</g:id><g:name>Mug</g:name></g:thing>"
    assert find_record_name(f'<list xmlns:g="{damage}urn:shop">{record * 2}</list>', ()) == "thing"
