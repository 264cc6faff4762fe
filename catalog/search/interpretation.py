"""From the text that a shopper typed to the terms to search for."""

import re
from collections.abc import Mapping

from sqlalchemy import Connection

from catalog import limits
from catalog.db.statements import is_sqlite
from catalog.gtin import valid_gtin
from catalog.search.analyzer import Kind, Word, analyzer_for
from catalog.search.language import fold
from catalog.search.mysql_engine import MysqlEngine
from catalog.search.query import clean_text
from catalog.search.spelling import Speller
from catalog.search.sqlite_engine import SqliteEngine
from catalog.search.state import index_language
from catalog.search.synonyms import load_synonyms
from catalog.search.terms import Term, build_terms
from catalog.search.vocabulary import Vocabulary
from catalog.settings import Settings

_WRITTEN_WORD = re.compile(r"[^\W_]+")


class Interpreter:
    """Serves one search, on one connection."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self.analyzer = analyzer_for(index_language(db, settings))
        self.vocabulary = Vocabulary(db)
        self.engine = (SqliteEngine if is_sqlite(db) else MysqlEngine)(db, self.vocabulary)
        self._synonyms = load_synonyms(db, self.analyzer)
        self._speller = Speller(db, self.analyzer, self.vocabulary, self.engine)

    def words(self, text: str) -> list[Word]:
        # A barcode is printed in groups of digits.
        words = self.analyzer.words(valid_gtin(text) or clean_text(text))
        kept = [word for word in words if word.term][: limits.QUERY_WORDS]
        # Signs alone must find nothing, where no text at all finds everything.
        return kept if kept or not text.strip() else [Word(text, Kind.PAUSE, "")]

    def terms(self, text: str) -> list[Term]:
        return build_terms(self.words(text), self.analyzer, self._synonyms, self.vocabulary)

    def corrected(self, text: str, terms: list[Term]) -> str | None:
        """The text with its misspelt words replaced, if it has any."""
        corrected = _replaced(text, self._speller.corrections(terms))
        return None if corrected == text else corrected


def as_typed(text: str, word: Word) -> str:
    return next((typed for typed in _WRITTEN_WORD.findall(text) if fold(typed) == word.text), word.text)


def _replaced(text: str, corrections: Mapping[str, str]) -> str:
    def replacement(typed: re.Match[str]) -> str:
        correction = corrections.get(fold(typed[0]))
        if correction is None:
            return typed[0]
        return correction.capitalize() if typed[0].istitle() else correction

    return _WRITTEN_WORD.sub(replacement, text)
