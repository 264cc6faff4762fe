import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.decoding import decode_chunks, decode_page, decode_text, resolve_encoding
from common.process_pool import ProcessPool
from common.processes import ProcessLimitError

LATIN2 = "<p>puška</p>".encode("iso-8859-2")
CP1250 = "<p>puška</p>".encode("cp1250")
UTF8 = "<p>puška</p>".encode()


@pytest.mark.parametrize(
    ("body", "options"),
    [
        pytest.param(b"\xef\xbb\xbf" + UTF8, {"encoding": "windows-1250"}, id="BOM over rule file"),
        pytest.param(
            "<p>puška</p>".encode("utf-16"), {"content_type": "text/html; charset=utf-8"}, id="UTF-16"
        ),
        pytest.param(
            LATIN2, {"encoding": "latin2", "content_type": "a; charset=cp1250"}, id="rule over header"
        ),
        pytest.param(b"<meta charset=cp1250>" + LATIN2, {"content_type": 'a; Charset="latin2"'}, id="header"),
        pytest.param(b"<!-- <meta charset=cp1251> --><META CHARSET='latin2'>" + LATIN2, {}, id="meta"),
        pytest.param(
            b'<meta content="a; charset=latin2" http-equiv=Content-Type>' + LATIN2, {}, id="http-equiv"
        ),
        pytest.param(b" " * 5000 + b"<meta charset=latin2>" + LATIN2, {}, id="late meta"),
        pytest.param(b"<meta charset=nonsense>" + UTF8, {}, id="unknown label"),
        pytest.param(CP1250, {"url": "https://trgovina.si/"}, id="undeclared, by domain"),
    ],
)
def test_the_text_comes_out_right(body, options):
    assert "<p>puška</p>" in decode_page(body, **options)


def test_the_domain_decides_between_code_pages_that_share_letters():
    assert "čaj" in decode_page("<p>čaj</p>".encode("cp1250"), url="https://trgovina.si/")
    assert "crème" in decode_page("<p>crème</p>".encode("cp1252"), url="https://boutique.fr/")


def test_a_page_that_ends_in_a_meta_tag_fails_alone():
    pool, url = ProcessPool(1), "https://shop.example/mug"
    cut, whole = (
        pool.submit(decode_page, body, None, None, url, seconds=10) for body in (b"<p>Mug<meta", b"<p>Mug")
    )
    with pytest.raises(ProcessLimitError, match="encoding"):
        cut.result()
    assert whole.result() == "<p>Mug"


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_html_inside_a_file_does_not_choose_its_encoding(saved):
    text = "<meta charset=koi8-r>Puška za žogice\nČajnik z ročajem <meta"
    assert decode_text(text.replace("\n", "\r\n").encode(saved)) == text


@pytest.mark.parametrize("saved", ["utf-8", "utf-16", "cp1250"])
def test_a_named_encoding_applies_only_to_a_file_that_is_not_unicode(saved):
    assert decode_text("č".encode(saved), "windows-1250") == "č"


@pytest.mark.parametrize("saved", ["utf-8", "utf-16", "windows-1250"])
def test_a_stream_is_decoded_as_its_first_chunk_declares(saved):
    text = f'<?xml version="1.0" encoding="{saved}"?>' + " " * 100 + "čaj" * 20
    body = text.encode(saved)
    assert "".join(decode_chunks([body[:101], *(bytes([byte]) for byte in body[101:])])) == text


@pytest.mark.parametrize(
    ("label", "name"),
    [
        (" CP1250", "windows-1250"),
        ("iso_ir_101", "iso-8859-2"),
        ("idna", None),
        ("iso-2022-kr", None),
        ("\0", None),
    ],
)
def test_a_label_resolves_to_the_webs_name(label, name):
    assert resolve_encoding(label) == name


def test_latin_1_means_what_browsers_take_it_for():
    assert decode_page(b"5 \x80", "text/html; charset=iso-8859-1") == "5 €"


@given(st.binary(), st.sampled_from([None, "text/html; charset=utf-16", "a; charset=gbk", "a; charset=idna"]))
def test_any_bytes_give_text_that_can_be_stored(body, content_type):
    text = decode_page(body, content_type)
    assert text.encode().decode() == text
