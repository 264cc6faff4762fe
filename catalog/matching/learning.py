"""Learns a model and a merge threshold from a catalogue's own labels, and checks both on labels left out.

Offers that share a valid barcode are matches, and similar offers with different barcodes are not.
"""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from catalog.matching.clustering import to_probability
from catalog.matching.matcher import adjust_for_competition
from catalog.matching.model import (
    LOCAL_FEATURES,
    UNKNOWN_WORD,
    ComparedPair,
    LocalModel,
    compute_word_features,
)
from catalog.matching.scoring import MatchBasis, OfferPair, PairScore, Scorer, is_placeholder_gtin
from catalog.matching.term_index import MatchOffer, TermIndex, gtin_term, index_terms
from catalog.matching.trees import Trees, fit_trees
from common.text import counted

T = TypeVar("T")

MAX_OFFERS = 3000
"""The most offers whose candidates become examples. It bounds a refit's time and memory."""

TARGET_PRECISION = 0.9
_MIN_EXAMPLES = 50
_MAX_EXAMPLES = 20_000
_DECISION_WEIGHT = 5.0
_FOLDS = 3
_TREES = 80
_THRESHOLDS = [percent / 100 for percent in range(55, 100, 5)]
_MIN_MERGES = 30
# The share by which the error must fall.
_MIN_GAIN = 0.02
# With fewer mistakes of the shipped model there is nothing for new trees to correct, and none are fitted.
_MIN_MISTAKES = 5


class LabelledPair(NamedTuple):
    first: MatchOffer
    second: MatchOffer
    is_match: bool
    is_decision: bool = False
    """The operator decided it."""


@dataclass(frozen=True)
class MatchQuality:
    """How the model in use did on labelled pairs that it was not fitted on."""

    is_learned: bool
    pairs: int
    threshold: float
    precision: float
    recall: float

    @property
    def summary(self) -> str:
        model = "A model learned from these offers" if self.is_learned else "The built-in model"
        return (
            f"{model} merges titles from a score of {self.threshold:.0%}. Checked on "
            f"{counted(self.pairs, 'pair')} whose answer is known, {self.precision:.1%} of its merges were "
            f"right, and it found {self.recall:.0%} of the matches."
        )


class LearnedModel(NamedTuple):
    model: LocalModel
    quality: MatchQuality | None
    """None if too few of the labelled pairs would be merged to measure it."""


class _Examples(NamedTuple):
    """Parallel lists, with an item for each labelled pair."""

    pairs: list[ComparedPair]
    rows: list[list[float]]
    labels: list[bool]
    weights: list[float]
    folds: list[tuple[int, int]]
    word_weights: list[dict[str, float]]


def sample_evenly(items: Sequence[T], limit: int) -> Sequence[T]:
    return items[:: len(items) // limit + 1]


def find_barcode_candidates(entries: Iterable[MatchOffer], index: TermIndex) -> dict[MatchOffer, list[int]]:
    """Return the candidates that each offer with a barcode would have without it."""
    return {
        entry: index.candidates(
            [term for term in index_terms(entry.profile) if term != gtin_term(entry.profile)], entry.shop_key
        )
        for entry in entries
    }


def label_by_barcode(
    candidates: Mapping[MatchOffer, list[int]], known: Mapping[int, MatchOffer], index: TermIndex
) -> list[LabelledPair]:
    """Label each pair of candidates that both have a barcode."""
    return [
        LabelledPair(entry, other, entry.profile.gtin == other.profile.gtin)
        for entry, ids in candidates.items()
        for other in filter(None, map(known.get, ids))
        if all(each.profile.gtin and not is_placeholder_gtin(each.profile, index) for each in (entry, other))
    ]


def learn_model(labelled: Sequence[LabelledPair], scorer: Scorer) -> LearnedModel | None:
    """Fit a model, and keep it only if it beats the shipped one. Returns None if the labels are too few.

    The operator's decision on a pair replaces what its barcodes say.
    """
    decided = {frozenset(pair[:2]) for pair in labelled if pair.is_decision}
    labelled = [pair for pair in labelled if pair.is_decision or frozenset(pair[:2]) not in decided]
    labelled = labelled[-_MAX_EXAMPLES:]
    matches = sum(pair.is_match for pair in labelled)
    if min(matches, len(labelled) - matches) < _MIN_EXAMPLES:
        return None
    words = _WordCounts(entry for pair in labelled for entry in (pair.first, pair.second))
    examples = _build_examples(labelled, words, scorer)
    shipped_scores = [row[list(LOCAL_FEATURES).index("shipped_score")] for row in examples.rows]
    mistakes = sum((score > 0) != label for score, label in zip(shipped_scores, examples.labels, strict=True))
    scores = _predict_left_out(examples) if mistakes >= _MIN_MISTAKES else None
    if scores and _log_loss(scores, examples) < (1 - _MIN_GAIN) * _log_loss(shipped_scores, examples):
        trees = _fit(examples, range(len(labelled)), examples.weights)
        model = LocalModel(trees, words.weights(), (min(shipped_scores), max(shipped_scores)))
    else:
        model, scores = LocalModel(None, words.weights()), shipped_scores
    quality = _choose_threshold(examples, scores, replace(scorer, local=model))
    return LearnedModel(replace(model, threshold=quality.threshold) if quality else model, quality)


class _WordCounts:
    """How often the titles of one product repeat each other's words."""

    def __init__(self, entries: Iterable[MatchOffer]) -> None:
        groups = defaultdict(list)
        for entry in dict.fromkeys(entries):
            groups[_group_key(entry)].append(entry.profile)
        self._by_group: dict[str, dict[str, float]] = {}
        self._sums: dict[str, float] = defaultdict(float)
        self._groups: Counter[str] = Counter()
        for key, profiles in groups.items():
            if len(profiles) > 1:
                counts = Counter(word for profile in profiles for word in profile.words)
                shares = {word: (count - 1) / (len(profiles) - 1) for word, count in counts.items()}
                self._by_group[key] = shares
                self._groups.update(shares.keys())
                for word, share in shares.items():
                    self._sums[word] += share

    def weights(self) -> dict[str, float]:
        return {word: round(self._weigh(word, []), 2) for word in self._groups}

    def weights_without(self, first: MatchOffer, second: MatchOffer) -> dict[str, float]:
        """Weigh a pair's words without its own groups, which would give its label away."""
        own = [self._by_group.get(key, {}) for key in sorted({_group_key(first), _group_key(second)})]
        return {word: self._weigh(word, own) for word in first.profile.word_set | second.profile.word_set}

    def _weigh(self, word: str, left_out: list[dict[str, float]]) -> float:
        total, groups = self._sums.get(word, 0.0), self._groups[word]
        for shares in left_out:
            if word in shares:
                total, groups = total - shares[word], groups - 1
        return (total + 2 * UNKNOWN_WORD) / (groups + 2)


def _build_examples(labelled: Sequence[LabelledPair], words: _WordCounts, scorer: Scorer) -> _Examples:
    blind: dict[MatchOffer, MatchOffer] = {}
    for label in labelled:
        for entry in (label.first, label.second):
            if entry not in blind:
                blind[entry] = copy(entry)
                blind[entry].profile = replace(entry.profile, gtin="")
    pairs = [scorer.compare(blind[pair.first], blind[pair.second]) for pair in labelled]
    rows = [pair.compared.as_row() for pair in pairs]
    own_weights = []
    for row, score, pair, label in zip(
        rows, scorer.shipped.trees.predict(rows), pairs, labelled, strict=True
    ):
        weights = words.weights_without(label.first, label.second)
        row += [score, *compute_word_features(pair, weights)]
        own_weights.append({word: weights[word] for side in pair.compared.own_words for word in side})
    return _Examples(
        pairs,
        rows,
        [pair.is_match for pair in labelled],
        [_DECISION_WEIGHT if pair.is_decision else 1.0 for pair in labelled],
        [(_fold(pair.first), _fold(pair.second)) for pair in labelled],
        own_weights,
    )


def _group_key(entry: MatchOffer) -> str:
    """Return a key that offers share if they are known to be one product."""
    return f"p{entry.product_id}" if entry.is_pinned else entry.profile.gtin or f"o{entry.id}"


def _fold(entry: MatchOffer) -> int:
    return zlib.crc32(_group_key(entry).encode()) % _FOLDS


def _predict_left_out(examples: _Examples) -> list[float] | None:
    """Score each pair by trees that saw no offer of its first group. None if a fold has one label only."""
    scores = [0.0] * len(examples.rows)
    # Leaving out a fold removes more of the pairs between two groups than of those inside one.
    weights = [
        weight if label else weight * _FOLDS / (_FOLDS - 1)
        for weight, label in zip(examples.weights, examples.labels, strict=True)
    ]
    for fold in range(_FOLDS):
        fitted = [place for place, folds in enumerate(examples.folds) if fold not in folds]
        left_out = [place for place, folds in enumerate(examples.folds) if folds[0] == fold]
        if len({examples.labels[place] for place in fitted}) < 2:
            return None
        predicted = _fit(examples, fitted, weights).predict([examples.rows[place] for place in left_out])
        for place, score in zip(left_out, predicted, strict=True):
            scores[place] = score
    return scores


def _fit(examples: _Examples, places: Sequence[int], weights: list[float]) -> Trees:
    return fit_trees(
        [examples.rows[place] for place in places],
        [examples.labels[place] for place in places],
        [weights[place] for place in places],
        list(LOCAL_FEATURES.values()),
        _TREES,
    )


def _log_loss(scores: list[float], examples: _Examples) -> float:
    return -sum(
        weight * math.log(to_probability(score if label else -score))
        for score, label, weight in zip(scores, examples.labels, examples.weights, strict=True)
    )


def _adjust_once_each(pairs: list[OfferPair], scores: list[PairScore], scorer: Scorer) -> list[PairScore]:
    """Adjust for competition. A pair that was found from both sides must not compete with itself."""
    places = list({frozenset(pair): place for place, pair in enumerate(pairs)}.values())
    distinct = [pairs[place] for place in places]
    adjusted = adjust_for_competition(
        distinct, [scores[place] for place in places], scorer.shipped.competition
    )
    by_pair = dict(zip(map(frozenset, distinct), adjusted, strict=True))
    return [by_pair[frozenset(pair)] for pair in pairs]


def _choose_threshold(examples: _Examples, scores: list[float], scorer: Scorer) -> MatchQuality | None:
    """Find the lowest threshold that reaches the target precision, or else the most precise one."""
    ruled = [
        scorer.apply_rules(pair, score, weights)
        for pair, score, weights in zip(examples.pairs, scores, examples.word_weights, strict=True)
    ]
    pairs = [(pair.first, pair.second) for pair in examples.pairs]
    scored_pairs = _adjust_once_each(pairs, ruled, scorer)
    # An offer joins the group of its best partner, so that pair decides whether its merge is right.
    best: dict[MatchOffer, tuple[float, bool]] = {}
    for pair, scored, label in zip(pairs, scored_pairs, examples.labels, strict=True):
        if scored.basis == MatchBasis.TITLE and scored.is_conclusive and not scored.conflict:
            probability = to_probability(scored.score)
            if probability > best.get(pair[0], (0.0,))[0]:
                best[pair[0]] = probability, label
    have_partner = {pair[0] for pair, label in zip(pairs, examples.labels, strict=True) if label}
    measured = []
    for threshold in _THRESHOLDS:
        merged = [label for probability, label in best.values() if probability >= threshold]
        if len(merged) >= _MIN_MERGES:
            precision, recall = sum(merged) / len(merged), sum(merged) / len(have_partner)
            measured.append(MatchQuality(bool(scorer.local.trees), len(pairs), threshold, precision, recall))
    return max(measured, key=lambda each: min(each.precision, TARGET_PRECISION), default=None)
