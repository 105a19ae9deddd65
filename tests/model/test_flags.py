"""The checks that find a type that training never saw, and a shift that one sample can show."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adalda
from adalda import Study
from adalda.prepare import Signatures, TrainingRange


def cells(seed, n=600):
    """Logged counts of three types. Each has 20 genes that the others hardly express."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    rates = np.tile(np.random.default_rng(0).lognormal(0, 0.7, 300), (3, 1))
    rates[:, :60] = np.where(np.arange(60) // 20 == np.arange(3)[:, None], 1.2, 0.05)
    return np.log1p(rng.poisson(rates[y] * rng.lognormal(0, 0.2, (n, 1)))), y


@pytest.fixture(scope="module")
def model():
    X, y = cells(1)
    return adalda.fit(Study.from_arrays(X[y < 2], y[y < 2]))


def test_cells_of_an_unseen_type_are_known_by_the_signatures(model):
    X, y = cells(2, 3000)
    result = model.assess(X)
    assert result.unlike_any_class[y == 2].mean() > 0.8
    assert result.withheld[y < 2].mean() <= 0.01
    assert replace(model, signatures=None).assess(X[y == 2]).withheld.mean() < 0.1
    assert [model.assess(row[None]).flags()[0] for row in X[:30]] == result.flags()[:30]


@pytest.mark.parametrize("wild", [-999, 999])
def test_one_wild_value_makes_no_cell_of_another_type(model, wild):
    X, y = cells(2)
    for j in model.signatures.features.positions:
        damaged = np.where(np.arange(300) == j, wild, X[y < 2])
        assert model.assess(damaged).withheld.mean() <= 0.01


def test_a_high_background_makes_no_cell_of_another_type(model):
    [signatures] = model.signatures.preparation.of_kind(Signatures)
    background = 5 * signatures.spread * (signatures.weights > 0)
    assert not signatures.mismatched(signatures.means + background).any()


def test_signatures_are_saved_and_checked(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    X, _ = cells(2)
    assert adalda.load(path).assess(X).flags() == model.assess(X).flags()
    document = json.loads(path.read_text())
    document["signatures"]["preparation"]["steps"][-1]["limits"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="'signatures' does not fit"):
        adalda.load(path)


def test_a_file_without_the_signatures_is_called(model):
    X, y = cells(2)
    absent = np.setdiff1d(model.signatures.features.positions, model.panel.positions)
    X[:, absent] = np.nan
    assert model.assess(X[y < 2]).withheld.mean() <= 0.01


def test_signatures_are_not_held_against_a_cohort_that_the_model_is_moved_to(model):
    X, y = cells(2)
    X = X[y < 2] - 1 * (np.arange(300) < 40)
    assert model.assess(X).withheld.mean() > 0.5
    assert model.assess(X, new_batch="center").withheld.mean() < 0.02
    assert model.moved(X).assess(X).withheld.mean() < 0.02


def test_blood_cells_of_an_unseen_type(public_folder):
    pytest.importorskip("anndata")
    study = adalda.read_study(public_folder / "files" / "10x_pbmc68k_reduced.h5ad", "bulk_labels")
    is_known, is_trained = np.isin(study.y, ["CD14+ Monocyte", "CD19+ B"]), np.arange(700) % 3 > 0
    result = adalda.fit(study.with_samples(np.flatnonzero(is_known & is_trained))).assess(study)
    assert result.withheld[study.y == "CD56+ NK"].mean() > 0.5
    assert result.withheld[is_known & ~is_trained].mean() < 0.02


def correlated(seed, n, sd=1.0):
    """Log values that share a factor, to a degree that differs between features."""
    rng, y, fixed = np.random.default_rng(seed), np.arange(n) % 2, np.random.default_rng(0)
    X = rng.normal(size=(n, 400)) + np.outer(rng.normal(size=n), fixed.normal(0.6, 0.6, 400))
    return fixed.normal(9, 1.5, 400) + sd * (X + np.outer(y, np.arange(400) < 10)), y


def test_the_shift_is_that_of_generalised_least_squares():
    X, _ = correlated(1, 200)
    X, spread = X[:, :30], X[:, :30].std(axis=0)
    extent = TrainingRange(X.min(0), X.max(0), 200, X.mean(0)[None], spread, np.ones(1))
    z = ((X - X.mean(axis=0)) / spread).clip(-4, 4)
    expected = np.linalg.solve(0.3 * z.T @ z / 200 + 0.7 * np.eye(30), 1 / spread)
    weighted, plain = (extent.limited_by(X, is_weighted).limits for is_weighted in (True, False))
    assert_allclose(weighted.weights / weighted.weights.sum(), expected / expected.sum())
    assert weighted.shift < 0.7 * plain.shift


def test_a_shift_is_told_from_what_features_share_by_nature():
    model = adalda.fit(Study.from_arrays(*correlated(1, 150, 0.5)))
    X, _ = correlated(2, 1000, 0.5)
    assert model.assess(X).withheld.mean() <= 0.01
    assert model.assess(X + 0.55).far_outside.mean() > 0.9


def test_a_smaller_shift_is_flagged_where_it_decides_the_call():
    model = adalda.fit(Study.from_arrays(*correlated(1, 150)), max_features=5)
    X, _ = correlated(2, 2000)
    plain, shifted = model.assess(X), model.assess(X + 0.75)
    is_changed = plain.predicted != shifted.predicted
    assert shifted.withheld[is_changed].mean() > shifted.withheld[~is_changed].mean() + 0.2
