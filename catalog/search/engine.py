"""Fetches matching rows from SQLite or MySQL.

A selection has one meaning and an order has no ties, so the way taken to the rows never changes the answer.
The SQL is written out because it holds nothing but whole numbers and the analyzer's tokens.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlalchemy import Connection

from catalog.db.statements import is_sqlite
from catalog.search.vocabulary import Vocabulary

Clause = tuple[tuple[str, ...], ...]
"""A product must hold every token of at least one of the groups."""

STORED_ORDER = "position"

# InnoDB reads a word's whole list. Past this many times the rarest clause, testing the rows found is cheaper.
_WORTH_INTERSECTING = 8
_WORTH_SCANNING = 1500
# How many rows can be tested for the cost of one match from the full-text index, by engine and by whether the
# order is the stored one. FTS5 gives its matches in that order and can stop early, so nothing beats it there.
_ROWS_PER_MATCH = {("sqlite", True): 0.0, ("sqlite", False): 0.2, ("mysql", True): 7.0, ("mysql", False): 1.7}
_MARGIN = 1.5


@dataclass(frozen=True, slots=True)
class Selection:
    clauses: tuple[Clause, ...] = ()
    conditions: tuple[str, ...] = ()
    """SQL on `e`, the entry."""
    head_start: tuple[int, ...] = ()
    """Positions known to include the first matches in the stored order."""
    is_all_known: bool = False
    """Whether they include every match."""

    def narrowed(self, clauses: Iterable[Clause] = (), conditions: Iterable[str] = ()) -> Self:
        return replace(self, clauses=(*self.clauses, *clauses), conditions=(*self.conditions, *conditions))


def any_of(tokens: Iterable[str]) -> Clause:
    return tuple((token,) for token in tokens)


def holds(clause: Clause) -> str:
    """The clause as a test on `t`, the text."""
    groups = (" AND ".join(f"INSTR(t.tokens, ' {token} ')" for token in group) for group in clause)
    return f"({' OR '.join(groups) or '0'})"


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers)) or "NULL"


class Engine:
    def __init__(self, db: Connection, vocabulary: Vocabulary) -> None:
        self._db = db
        self._vocabulary = vocabulary
        self._is_sqlite = is_sqlite(db)
        # Both keep the tables in the order written.
        self._join = "CROSS JOIN" if self._is_sqlite else "STRAIGHT_JOIN"

    def estimate(self, clause: Clause) -> int:
        """At most this many products fit the clause."""
        return sum(min(map(self._vocabulary.count, group)) for group in clause)

    def rows(
        self, selection: Selection, columns: str, limit: int, order: str = STORED_ORDER, offset: int = 0
    ) -> Sequence[Any]:
        """Columns of `e` for the matches, ordered by a column of `e` and then by position."""
        clauses = sorted(selection.clauses, key=self.estimate)
        if clauses and not self.estimate(clauses[0]):
            return []
        window = f"LIMIT {limit} OFFSET {offset}"
        if not clauses:
            return self._run(self._by_scan(selection, columns, order, self._index_hint(order)) + window)
        if selection.head_start and not self._is_sqlite:
            known = selection.narrowed((), [f"t.position IN ({listed(selection.head_start)})"])
            rows = self._run(self._by_scan(known, columns, order, self._index_hint(order)) + window)
            if len(rows) == limit or selection.is_all_known:
                return rows
        if early := self._early_rows(selection, columns, order, offset + limit):
            return early[offset:]
        return self._run(self._by_full_text(clauses, selection.conditions, columns, order, window))

    def positions(
        self, selection: Selection, limit: int, order: str = STORED_ORDER, offset: int = 0
    ) -> list[int]:
        return [row[0] for row in self.rows(selection, "e.position", limit, order, offset)]

    def sorted_among(self, positions: Sequence[int], order: str, limit: int, offset: int) -> list[int]:
        among = [f"e.position IN ({listed(positions)})"]
        query = _select("e.position", "search_entry e", among, _order_by(order, "e.position"))
        return [row[0] for row in self._run(f"{query} LIMIT {limit} OFFSET {offset}")]

    def best(self, positions: Sequence[int], score: str, limit: int) -> list[int]:
        """Those of the positions whose text scores highest by a SQL expression on `t`."""
        rows = self._run(
            f"SELECT t.position FROM search_text t WHERE t.position IN ({listed(positions)})"
            f" ORDER BY {score} DESC, t.position LIMIT {limit}"
        )
        return [row[0] for row in rows]

    def texts(self, positions: Iterable[int], columns: str) -> Sequence[Any]:
        """Columns of `e` and `t`, in the stored order."""
        return self._run(
            f"SELECT {columns} FROM search_entry e {self._join} search_text t ON t.position = e.position"
            f" WHERE e.position IN ({listed(positions)}) ORDER BY e.position"
        )

    def _run(self, sql: str) -> Sequence[Any]:
        return self._db.exec_driver_sql(sql).all()

    def _early_rows(
        self, selection: Selection, columns: str, order: str, wanted: int
    ) -> Sequence[Any] | None:
        """Test rows in the order asked for, as long as that promises to be cheaper than the full-text index.

        Matches of a common word lie close together, while sorting them means reading every one.
        """
        most = min(map(self.estimate, selection.clauses))
        if most <= _WORTH_SCANNING:
            return None
        rate = _ROWS_PER_MATCH[self._db.dialect.name, order == STORED_ORDER]
        affordable = rate * most / len(selection.clauses)
        count = _MARGIN * wanted * self._vocabulary.size / most
        while 0 < count <= affordable:
            bounded = selection.narrowed((), self._first_rows(order, int(count)))
            rows = self._run(
                self._by_scan(bounded, columns, order, self._index_hint(order)) + f"LIMIT {wanted}"
            )
            if len(rows) == wanted:
                return rows
            count *= _MARGIN * wanted / max(1, len(rows))
        return None

    def _first_rows(self, order: str, count: int) -> list[str]:
        last = self._run(f"SELECT {order} FROM search_entry ORDER BY {order} LIMIT 1 OFFSET {count}")
        table = "t" if order == STORED_ORDER else "e"
        return [f"{table}.{order} <= {row[0]}" for row in last]

    def _index_hint(self, order: str) -> str:
        if self._is_sqlite:
            return "NOT INDEXED" if order == STORED_ORDER else f"INDEXED BY ix_search_entry_{order}"
        return f"FORCE INDEX ({'PRIMARY' if order == STORED_ORDER else f'ix_search_entry_{order}'})"

    def _by_scan(self, selection: Selection, columns: str, order: str, hint: str) -> str:
        tests = [*selection.conditions, *map(holds, selection.clauses)]
        source = f"search_entry e {hint}"
        if selection.clauses and order == STORED_ORDER:
            # Texts lie in this order, and most fail the test before their entry is needed.
            source = f"search_text t {hint} {self._join} search_entry e ON e.position = t.position"
            return _select(columns, source, tests, "t.position")
        if selection.clauses:
            source += f" {self._join} search_text t ON t.position = e.position"
        return _select(columns, source, tests, _order_by(order, "e.position"))

    def _by_full_text(
        self, clauses: Sequence[Clause], conditions: Sequence[str], columns: str, order: str, window: str
    ) -> str:
        if self._is_sqlite:
            source, position = "search_fts f", "f.rowid"
            words = " AND ".join(
                f"({' OR '.join('(' + ' AND '.join(group) + ')' for group in clause)})" for clause in clauses
            )
            tests = [f"search_fts MATCH '{words}'"]
        else:
            source, position = "search_text t FORCE INDEX (ix_search_text_tokens)", "t.position"
            tests = self._mysql_tests(clauses)
        if columns == "e.position" and not conditions and order == STORED_ORDER:
            return _select(position, source, tests, position) + window
        if not conditions and order == STORED_ORDER and not self._is_sqlite:
            # MySQL would look up the entry of every match before it sorts.
            first = _select(position, source, tests, position) + window
            source = f"({first}) t {self._join} search_entry e ON e.position = {position}"
            return _select(columns, source, [], position)
        source += f" {self._join} search_entry e ON e.position = {position}"
        return _select(columns, source, [*tests, *conditions], _order_by(order, position)) + window

    def _mysql_tests(self, clauses: Sequence[Clause]) -> list[str]:
        ceiling = _WORTH_INTERSECTING * self.estimate(clauses[0])
        matched = [clause for clause in clauses if self.estimate(clause) <= ceiling]
        # InnoDB is not to be trusted with nested groups, so a group's rarest token stands for it.
        words = " ".join(
            f"+({' '.join(min(group, key=self._vocabulary.count) for group in clause)})" for clause in matched
        )
        rest = [
            clause for clause in clauses if clause not in matched or any(len(group) > 1 for group in clause)
        ]
        return [f"MATCH (t.tokens) AGAINST ('{words}' IN BOOLEAN MODE)", *map(holds, rest)]


def _order_by(order: str, position: str) -> str:
    return position if order == STORED_ORDER else f"e.{order}, {position}"


def _select(columns: str, source: str, tests: Sequence[str], order_by: str) -> str:
    return f"SELECT {columns} FROM {source} WHERE {' AND '.join(tests) or '1'} ORDER BY {order_by} "
