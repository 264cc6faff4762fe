from decimal import Decimal

import pytest

from catalog.errors import InputError
from catalog.settings import load_settings

FILE = 'site_name = "Cenik Žabica čšž"\nlanguage = "sl"\ncurrency = "eur"\n[rates]\nRSD = 117.2\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("NAKUP_DATA_DIR", str(tmp_path))
    return tmp_path / "nakup.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "windows-1250"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_file_reads_the_same_however_it_was_saved(file, encoding, line_end):
    file.write_bytes(FILE.replace("\n", line_end).encode(encoding))
    settings = load_settings()
    assert (settings.site_name, settings.currency) == ("Cenik Žabica čšž", "EUR")
    assert settings.rates == {"RSD": Decimal("117.2")}


def test_keys_may_be_spelt_as_variables_are(file):
    file.write_text('NAKUP_SITE_NAME = "A"\nLog-Format = "JSON"\n')
    assert (load_settings().site_name, load_settings().log_format) == ("A", "json")


def test_a_variable_outranks_the_file(file, monkeypatch):
    file.write_text("port = 9000\ndelay = 3\n")
    monkeypatch.setenv("NAKUP_PORT", "9001")
    assert (load_settings().port, load_settings().delay) == (9001, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('curency = "EUR"', "no setting named curency. Did you mean currency"),
        ('currency = "euro"', "nakup.toml: currency is wrong: 'euro' is not an ISO currency"),
        ("port = ", "not valid TOML"),
        ("stale_after_days = 3", "stale_after_days must be longer than longest_revisit_days"),
        ('smtp_host = "localhost"', "needs mail_from"),
        ('base_url = "prices.example"', "http:// or https://"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_names_the_cause(file, text, message):
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_a_wrong_variable_is_named(file, monkeypatch):
    monkeypatch.setenv("NAKUP_DELAY", "soon")
    with pytest.raises(InputError, match="NAKUP_DELAY is wrong"):
        load_settings()
