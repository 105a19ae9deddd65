import numpy as np
import pandas as pd
import pytest

from adalda import ADAM, LPD, LPDCV, AdaLDA, FactorAdaLDA
from adalda.solver import SolverError


@pytest.mark.parametrize("empty", [None, np.nan, "", " ", pd.NA])
def test_empty_labels_are_listed(kind, draw, empty):
    X, y = draw(n=20, p=5)
    labels = ["ab"[k] for k in y]
    labels[3] = labels[17] = empty
    with pytest.raises(ValueError, match=r"2 rows: '3', '17'"):
        kind().fit(X, labels)


@pytest.mark.parametrize("strict", [AdaLDA, LPD, LPDCV])
def test_gaps_point_to_adam(strict, draw):
    X, y = draw()
    with pytest.raises(ValueError, match="ADAM"):
        strict().fit(draw(gaps=0.01)[0], y)
    with pytest.raises(ValueError, match="ADAM"):
        strict().fit(X, y).predict(draw(gaps=0.01)[0])


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("row", [0, 5])
def test_unbounded_values_are_named(kind, draw, value, row):
    X, y = draw()
    model = kind().fit(X, y)
    X[row, 1] = value
    with pytest.raises(ValueError, match="infinit"):
        model.predict(X)
    with pytest.raises(ValueError, match="'x1'"):
        model.fit(X, y)
    assert not model.__sklearn_is_fitted__()


def test_units_and_offsets_do_not_matter(kind, draw):
    X, y = draw()
    moved = X * np.geomspace(1e-8, 1e8, X.shape[1])
    moved[:, :3] = X[:, :3] + 1e9
    expected = kind().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(kind().fit(moved, y).predict_proba(moved), expected, atol=1e-4)


def test_stray_and_rounded_columns_are_ignored(kind, draw):
    X, y = draw(p=12)
    X[:, 10] = 0
    X[3, 10] = 1e-7
    X[:, 11] = np.where(y, 0.3, 0.1 + 0.2)
    model = kind().fit(X, y)
    assert list(model.ignored_feature_names_) == ["x10", "x11"]
    np.testing.assert_allclose(model.coef_[:, :10], kind().fit(X[:, :10], y).coef_, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Class")
@pytest.mark.parametrize("able", [AdaLDA, ADAM, LPD, FactorAdaLDA])
def test_three_samples(able):
    X, y = [[0], [1], [1]], [0, 1, 1]
    low, high = able().fit(X, y).decision_function([[0], [1]])
    assert low < high


def test_a_perfect_separator_is_kept(kind, draw):
    X, y = draw(shift=0)
    X[:, 7] = y
    model, (new, _) = kind().fit(X, y), draw(shift=0, seed=1)
    new[:, 7] = y
    assert 7 in model.support_
    assert model.score(new, y) == 1


def test_constant_data_gives_the_priors(kind):
    X, y = np.full((20, 6), 2.5), np.arange(20) < 5
    with pytest.warns(UserWarning, match="No signal"):
        model = kind().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), [[0.75, 0.25]] * 20)


@pytest.mark.filterwarnings("error")
def test_duplicate_columns_give_the_same_answer_each_time(kind, draw):
    X, y = draw(p=40)
    X = np.c_[X, X, -X, X[:, :20] + X[:, 20:]]
    first, second = kind().fit(X, y), kind().fit(X, y)
    np.testing.assert_array_equal(first.coef_, second.coef_)
    assert first.score(X, y) > 0.85


@pytest.mark.filterwarnings("ignore:No signal")
@pytest.mark.parametrize("shape", [(30, 5000), (40, 300), (120, 2000)])
@pytest.mark.parametrize(("able", "most"), [(AdaLDA, 0.7), (FactorAdaLDA, 0.6)])
def test_noise_gives_no_confidence(able, most, shape):
    rng, y = np.random.default_rng(0), np.arange(shape[0]) % 2
    models = [able().fit(rng.standard_normal(shape), y) for _ in range(20)]
    new = rng.standard_normal(shape)
    assert np.mean([model.predict_proba(new).max(axis=1) for model in models]) <= most


def test_features_seen_too_seldom_are_listed(gap_kind, draw):
    X, y = draw(gaps=0.1)
    X[:, 20] = X[y == 0, 21] = X[2:, 22] = np.nan
    assert list(gap_kind().fit(X, y).ignored_feature_names_) == ["x20", "x21", "x22"]


def test_small_classes_are_named_before_cross_validation(draw):
    X, y = draw()
    y = y.astype(str).astype(object)
    y[0] = "rare"
    with pytest.raises(ValueError, match="'rare' has 1 sample"):
        LPDCV().fit(X, y)
    with pytest.warns(UserWarning, match="'rare' has a single sample"):
        FactorAdaLDA().fit(X, y)
    y[1] = "rare"
    with pytest.warns(UserWarning, match="'rare' has only 2"):
        LPDCV().fit(X, y)


def test_data_on_another_scale_is_pointed_out(kind, draw):
    X, y = draw()
    with pytest.warns(UserWarning, match="far outside"):
        kind().fit(X + 10, y).predict_proba(10 * (X + 10))


def test_an_infeasible_program_is_no_model(draw):
    model = LPD(tolerance=0.01, shrinkage=0)
    with pytest.raises(SolverError, match="infeasible"):
        model.fit(*draw(n=20))
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (AdaLDA(scale=-1), "scale"),
        (AdaLDA(lambda0=np.nan), "lambda0"),
        (AdaLDA(shrinkage=2), "shrinkage"),
        (AdaLDA(priors=[1, 0]), "priors"),
        (AdaLDA(priors={0: 1}), "priors"),
        (ADAM(sample_size="n"), "sample_size"),
        (LPD(tolerance=None), "tolerance"),
        (LPDCV(tolerances=[]), "tolerances"),
        (FactorAdaLDA(max_features=0), "max_features"),
        (FactorAdaLDA(n_factors=1.5), "n_factors"),
        (FactorAdaLDA(forced=[200]), "forced"),
        (FactorAdaLDA(forced=["y1"]), "no feature 'y1'"),
        (FactorAdaLDA(max_features=1, forced=[0, 1]), "max_features"),
    ],
)
def test_bad_parameters_are_named(model, name, draw):
    with pytest.raises(ValueError, match=name):
        model.fit(*draw())
