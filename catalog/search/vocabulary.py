"""Counts of the catalogue's tokens and words. They weigh terms, plan queries, and correct spelling."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from catalog.db.statements import chunks, is_sqlite, upsert
from catalog.db.tables.search import TOKEN_LENGTH, search_token, search_word
from catalog.search.document import tokens_in
from catalog.search.entries import Text
from catalog.search.language import fold

# Two rows that no product holds: how many products there are, and how many texts were ever deleted.
ALL_PRODUCTS = "all"
DELETED_TEXTS = "deleted"

_COUNTS = select(search_token).where(
    search_token.c.token.in_(bindparam("tokens")), search_token.c.products > 0
)
_ADD_ON_SQLITE = (
    "INSERT INTO search_token VALUES (?, ?) ON CONFLICT DO UPDATE SET products = products + excluded.products"
)
_ADD_ON_MYSQL = (
    "INSERT INTO search_token VALUES (%s, %s) ON DUPLICATE KEY UPDATE products = products + VALUES(products)"
)


def count_changes(db: Connection, old: Sequence[Text], new: Sequence[Text]) -> None:
    tokens, words = _counted(new)
    old_tokens, old_words = _counted(old)
    tokens.subtract(old_tokens)
    words.subtract(old_words)
    tokens.update({ALL_PRODUCTS: len(new) - len(old), DELETED_TEXTS: len(old)})
    # The busiest statement of an import, so it goes to the driver as it is.
    if changes := sorted(item for item in tokens.items() if item[1]):
        db.exec_driver_sql(_ADD_ON_SQLITE if is_sqlite(db) else _ADD_ON_MYSQL, changes)
    rows = [
        {"word": word, "backwards": word[::-1], "shown": shown, "products": change}
        for shown, change in sorted(words.items())
        if change and len(word := fold(shown)) <= TOKEN_LENGTH
    ]
    upsert(db, search_word, rows, add=["products"])


def _counted(texts: Sequence[Text]) -> tuple[Counter[str], Counter[str]]:
    tokens: Counter[str] = Counter()
    words: Counter[str] = Counter()
    for text in texts:
        tokens.update(tokens_in(text.tokens))
        words.update(text.words.split())
    return tokens, words


class Vocabulary:
    """The token counts that one search has needed so far."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._counts: dict[str, int] = {}

    def load(self, tokens: Iterable[str]) -> None:
        """Fetch many counts at once."""
        for chunk in chunks({ALL_PRODUCTS, *tokens} - self._counts.keys()):
            self._counts |= dict.fromkeys(chunk, 0)
            self._counts.update(self._db.execute(_COUNTS, {"tokens": chunk}).all())

    def count(self, token: str) -> int:
        if token not in self._counts:
            self.load([token])
        return self._counts[token]

    @property
    def size(self) -> int:
        return self.count(ALL_PRODUCTS)

    def starting_with(self, prefixes: Iterable[str], limit: int) -> list[str]:
        """For each prefix, the first few longer tokens. Prefixes are terms, and so safe to write into SQL."""
        ranges = [
            f"SELECT * FROM (SELECT token, products FROM search_token WHERE token > '{prefix}'"
            f" AND token < '{prefix}~' AND products > 0 ORDER BY token LIMIT {limit}) AS found"
            for prefix in set(prefixes)
        ]
        found: dict[str, int] = (
            dict(self._db.exec_driver_sql(" UNION ALL ".join(ranges)).all()) if ranges else {}
        )
        self._counts |= found
        return sorted(found)
