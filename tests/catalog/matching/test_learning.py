import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from itertools import pairwise

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sqlalchemy import select

from catalog.matching import refit
from catalog.matching.features import FEATURES
from catalog.matching.learning import LabelledPair, learn_model
from catalog.matching.merging import keep_apart, merge_products
from catalog.matching.model import LocalModel
from catalog.matching.offline import index_offers, learn_and_match, match_offers
from catalog.matching.refit import read_match_quality, refit_model
from catalog.matching.scoring import Scorer
from catalog.matching.stored_models import load_models, save_model
from catalog.matching.trees import fit_trees
from storage.tables.offers import offer
from tests.catalog.matching.catalogue import invent_catalogue, store_catalogue
from tests.support.marks import sqlite_only


def precision_and_recall(catalogue, products):
    """Over the pairs of offers that have no barcode."""
    rows = [
        (truth, group)
        for (each, truth), group in zip(catalogue, products, strict=True)
        if not each.identity.gtin
    ]

    def pairs(keys):
        return sum(count * (count - 1) // 2 for count in Counter(keys).values())

    return pairs(rows) / (pairs(row[1] for row in rows) or 1), pairs(rows) / pairs(row[0] for row in rows)


def stored_products(db):
    return db.scalars(select(offer.c.product_id).order_by(offer.c.id)).all()


def test_stored_trees_predict_what_the_library_does(monkeypatch):
    rng, fitted = random.Random(1), []
    rows = [[rng.randrange(20) / 4 for _ in range(5)] for _ in range(1000)]
    labels = [row[0] * row[1] + rng.gauss(0, 2) > row[2] + 3 for row in rows]
    fit = HistGradientBoostingClassifier.fit
    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", lambda *a, **k: fitted.append(fit(*a, **k)))
    trees = fit_trees(rows, labels, [1.0] * len(rows), [1, 1, -1, 0, 0], 30)
    assert trees.predict(rows) == pytest.approx(fitted[0].decision_function(rows).tolist(), abs=0.001)


def test_the_shipped_model_has_the_present_features_and_otherwise_only_numbers():
    stored = json.loads(files("catalog.matching").joinpath("model.json").read_text())
    assert stored.pop("features") == list(FEATURES)
    for value in [value for part in stored.values() for value in part.values()]:
        assert all(isinstance(each, int | float) for each in (value if isinstance(value, list) else [value]))


def test_importing_the_matcher_loads_no_numerical_library():
    code = (
        "import sys, catalog.matching.refit, catalog.matching.stage; assert 'numpy' not in sys.modules;"
        "import catalog.publish; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_file_learns_from_its_barcodes():
    catalogue = invent_catalogue(barcode_share=0.6)
    labels, quality = learn_and_match(each for each, _ in catalogue)
    precision, recall = precision_and_recall(catalogue, labels.products)
    assert precision > 0.95
    assert recall > 0.8
    assert quality.is_learned
    assert quality.precision == pytest.approx(precision, abs=0.05)

    without = match_offers(each._replace(identity=each.identity._replace(gtin=None)) for each, _ in catalogue)
    assert precision_and_recall(catalogue, without.products)[1] < 0.3


def test_a_model_that_does_no_better_on_left_out_groups_is_not_used():
    catalogue = invent_catalogue(barcode_share=1)
    entries, _, index, filler = index_offers(each for each, _ in catalogue)
    scorer, rng = Scorer(index, filler), random.Random(1)
    pairs = [(entries[at], entries[at + 1]) for at in range(len(entries) - 1)]
    # These labels follow the shipped model's own probabilities, so there is nothing but noise to learn.
    scores = scorer.shipped.trees.predict([scorer.compare(*pair).compared.as_row() for pair in pairs])
    labelled = [
        LabelledPair(*pair, rng.random() < 1 / (1 + 2.718**-score))
        for pair, score in zip(pairs, scores, strict=True)
    ]
    assert learn_model(labelled, scorer).model.trees is None


def test_no_trees_are_fitted_where_the_shipped_model_makes_no_mistakes(monkeypatch):
    entries, _, index, filler = index_offers(each for each, _ in invent_catalogue(barcode_share=1))
    scorer, pairs = Scorer(index, filler), [*pairwise(entries), *zip(entries, entries, strict=True)]
    for entry in entries:
        entry.profile = replace(entry.profile, gtin="")
    scores = scorer.shipped.trees.predict([scorer.compare(*pair).compared.as_row() for pair in pairs])
    labelled = [LabelledPair(*pair, score > 0) for pair, score in zip(pairs, scores, strict=True)]
    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", lambda *_, **__: pytest.fail("It fitted."))
    assert learn_model(labelled, scorer).model.trees is None


def test_an_installation_learns_in_the_background_and_matches_its_lone_offers_again(market, monkeypatch):
    catalogue = invent_catalogue(barcode_share=0.6)
    store_catalogue(market, catalogue)
    assert market.ask(read_match_quality) is None
    assert precision_and_recall(catalogue, market.ask(stored_products))[1] < 0.4

    refit_model(market.database, market.settings)
    market.settle()
    precision, recall = precision_and_recall(catalogue, market.ask(stored_products))
    assert precision > 0.95
    assert recall > 0.8
    assert "A model learned from these offers" in market.ask(read_match_quality).summary

    monkeypatch.setattr(refit, "learn_model", lambda *_: pytest.fail("The labels have not changed."))
    refit_model(market.database, market.settings)


@sqlite_only
def test_the_operators_decisions_teach_without_any_barcode(market):
    catalogue = invent_catalogue(barcode_share=0)
    store_catalogue(market, catalogue)
    products, taught = market.ask(stored_products), 420
    with market.database.write() as db:
        for at in range(taught):
            if at % 4:
                merge_products(db, products[at - 1], products[at])
            elif at % 12:
                keep_apart(db, products[at - 1], products[at])
    refit_model(market.database, market.settings)
    market.settle()
    precision, recall = precision_and_recall(catalogue[taught:], market.ask(stored_products)[taught:])
    assert precision > 0.9
    assert recall > 0.6


@sqlite_only
def test_a_model_of_another_release_is_ignored(market):
    model = LocalModel(threshold=0.9)
    market.decide(save_model, model)
    assert market.ask(load_models)[1] == model
    market.decide(save_model, replace(model, version=1))
    assert market.ask(load_models)[1] == LocalModel()
