import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from adalda import ADAM, LPD, LPDCV, AdaLDA
from tests.oracle import generalised_moments, highs, published_adalda

PUBLISHED = {"shrinkage": 0, "standardize": False}
PUBLIC_SETS = [
    *("alzheimer_csf", "arcene", "arrhythmia", "colon", "dlbcl_missing", "gastric_nmr", "gravier"),
    *("khan", "leukemia", "lung", "mice_protein", "pomeroy", "prostate", "prostate_split"),
    *("proteus_lfq", "shipp", "sorlie", "tox171"),
]


def unequal_variances(seed, gaps=0.0, n=120, p=90):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.standard_normal((n, p)) + 0.6 * rng.standard_normal((n, 1))
    X[y == 1, :5] += 1.3
    X[rng.random(X.shape) < gaps] = np.nan
    return X * rng.uniform(0.2, 5, p), y


@pytest.mark.filterwarnings("ignore:No signal")
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([(1.0, 1.0), (0.8, 2.0), (4.0, 12.5)]), st.booleans())
def test_the_published_programs_are_solved_exactly(seed, constants, gaps):
    X, y = unequal_variances(seed, 0.1 * gaps)
    model = ADAM(*constants, **PUBLISHED, sample_size="min_pair").fit(X, y)
    np.testing.assert_allclose(model.direction_, published_adalda(X, y, *constants), atol=1e-6)
    if not gaps:
        same = AdaLDA(*constants, **PUBLISHED).fit(X, y)
        np.testing.assert_array_equal(same.direction_, model.direction_)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_lpd_against_highs(standardize, shrinkage):
    X, y = unequal_variances(0)
    S, d, _ = generalised_moments(X, y)
    S = (1 - shrinkage) * S + shrinkage * np.diag(np.diag(S))
    unit = np.sqrt(np.diag(S)) if standardize else np.ones(len(d))
    expected, _ = highs(S, d, unit, 0.6, unit, 0 * d)
    model = LPD(0.6, shrinkage, standardize).fit(X, y)
    np.testing.assert_allclose(model.direction_, expected, atol=1e-6)


def test_adam_equals_adalda_on_complete_data(draw):
    X, y = draw(classes=3)
    np.testing.assert_array_equal(ADAM().fit(X, y).coef_, AdaLDA().fit(X, y).coef_)


def test_min_pair_refuses_features_never_seen_together(draw):
    X, y = draw()
    X[:40, 0] = X[40:, 1] = np.nan
    with pytest.raises(ValueError, match="never seen together"):
        ADAM(sample_size="min_pair").fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_with_many_samples_the_posterior_is_that_of_lda(draw, classes):
    X, y = draw(n=30_000, p=12, classes=classes, shift=0.7)
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert np.abs(AdaLDA().fit(X, y).predict_proba(X) - expected).mean() < 0.01


def test_from_moments_equals_fit():
    X, y = unequal_variances(1)
    means = [X[y == k].mean(axis=0) for k in (0, 1)]
    names = [f"g{j}" for j in range(X.shape[1])]
    given = AdaLDA.from_moments(
        means, generalised_moments(X, y)[0], [60, 60], classes=["a", "b"], feature_names=names
    )
    fitted = AdaLDA().fit(X, y)
    np.testing.assert_allclose(given.coef_, fitted.coef_, atol=1e-9)
    np.testing.assert_allclose(given.intercept_, fitted.intercept_, atol=1e-9)
    assert given.selected_features_[0] == "g0"
    with pytest.raises(ValueError, match="symmetric"):
        AdaLDA.from_moments(means, np.tri(X.shape[1]), [60, 60])


def test_in_a_tie_the_sparser_model_wins(draw):
    model = LPDCV(tolerances=[1.0, 3.0, 2.0]).fit(*draw(shift=8))
    assert list(model.errors_) == [0, 0, 0]
    assert model.tolerance_ == 3.0


def test_an_infeasible_end_of_the_path_is_not_chosen(draw):
    model = LPDCV(tolerances=[1.0, 0.001], shrinkage=0).fit(*draw(n=30))
    assert model.errors_[1] == np.inf
    assert model.tolerance_ == 1.0


@pytest.mark.parametrize(("name", "most_wrong"), [("leukemia", 3), ("lung", 4)])
def test_the_original_splits(public_set, name, most_wrong):
    data = public_set(name)
    X, y, train = data["X"], data["y"], data["is_train"]
    assert (AdaLDA().fit(X[train], y[train]).predict(X[~train]) != y[~train]).sum() <= most_wrong


@pytest.mark.filterwarnings("ignore:No signal")
@pytest.mark.parametrize("name", PUBLIC_SETS)
def test_public_sets_have_certified_optima(public_set, name):
    data = public_set(name)
    for solution in ADAM().fit(data["X"], data["y"]).certificates_:
        assert solution.status == "optimal"
        assert max(solution.primal_residual, solution.dual_residual) < 1e-8
        assert abs(solution.gap) < 1e-8 * (1 + solution.objective)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_covariance_formed_for_many_pairs_gives_the_same_directions(draw, monkeypatch, gaps):
    X, y = draw(n=180, p=300, classes=6)
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan
    formed = ADAM().fit(X, y)
    monkeypatch.setattr("adalda.moments.moments._WIDEST_FORMED", 0)
    implicit = ADAM().fit(X, y)
    assert formed.direction_.any()
    np.testing.assert_allclose(formed.direction_, implicit.direction_, atol=1e-9)
    np.testing.assert_allclose(formed.coef_, implicit.coef_, atol=1e-9)


@pytest.mark.parametrize("gaps", [0.0, 0.1])
def test_very_many_classes_are_each_set_against_the_rest(gaps):
    rng, y = np.random.default_rng(0), np.arange(800) % 50
    X = rng.normal(size=(800, 200)) + 3 * (y[:, None] == np.arange(200) // 3)
    X[:400][rng.random((400, 200)) < gaps] = np.nan
    model = ADAM().fit(X[:400], y[:400])
    assert (model.direction_.argmax(axis=1) // 3 == np.arange(50)).all()
    assert model.score(X[400:], y[400:]) > 0.9
