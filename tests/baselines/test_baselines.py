import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from adalda import load, theory
from adalda.baselines import (
    CovarianceRegularizedLDA,
    FisherRule,
    IndependenceRule,
    PlugInLDA,
    RegularizedLDA,
    ThresholdedLDA,
    precision,
)

TUNED = [RegularizedLDA, CovarianceRegularizedLDA, ThresholdedLDA, IndependenceRule]
each_tuned = pytest.mark.parametrize("kind", TUNED)
pytestmark = pytest.mark.filterwarnings("ignore:No signal")


def draw(n, p, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % (n_classes + 1) % n_classes
    X = theory.Autoregressive(p, 0.6).sample(n, rng)
    X[:, :n_classes] += 2 * np.eye(n_classes)[y]
    return X * rng.uniform(0.1, 10, p) + 5, y


def textbook(X, y):
    """Return the standardised mean differences, the pooled correlation and the scales."""
    means = np.array([X[y == k].mean(axis=0) for k in np.unique(y)])
    S = (X - means[y]).T @ (X - means[y]) / len(y)
    sd = np.sqrt(np.diag(S))
    return (means[1:] - means[0]) / sd, S / np.outer(sd, sd), sd


@pytest.mark.parametrize("n_classes", [2, 3])
def test_plug_in_is_scikit_learns_lda(n_classes):
    X, y = draw(90, 12, n_classes)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(PlugInLDA().fit(X, y).predict_proba(X), theirs, atol=1e-9)
    wider = np.c_[X, X[:, 0], X[:, 1] - X[:, 2], np.ones(90)]
    np.testing.assert_allclose(PlugInLDA().fit(wider, y).predict_proba(wider), theirs, atol=1e-9)


def test_plug_in_says_when_p_is_too_large():
    PlugInLDA().fit(*draw(30, 28))
    with pytest.raises(ValueError, match=r"p = 29 features are too many.*at most 28"):
        PlugInLDA().fit(*draw(30, 29))


def test_fishers_rule_gives_the_true_posterior():
    X, y = draw(30, 3, 3)
    means, priors = np.array([[5, 5, 5], [6, 4, 5], [3, 5, 8]]), np.array([0.2, 0.5, 0.3])
    sigma = np.array([[9, 2, 0], [2, 16, 1], [0, 1, 25]])
    logs = np.transpose([multivariate_normal(mean, sigma).logpdf(X) for mean in means])
    probabilities = FisherRule(means, sigma, priors).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities, softmax(logs + np.log(priors), axis=1))
    with pytest.raises(ValueError, match="covariance must be positive definite"):
        FisherRule(means, np.ones((3, 3))).fit(X, y)
    with pytest.raises(ValueError, match="means must be finite, and of shape"):
        FisherRule(means[:2], sigma).fit(X, y)


def test_fishers_rule_has_no_excess_risk_at_large_p():
    model = theory.sparse_model(20_000, prior=0.3, scale_ratio=50)
    rule = FisherRule.of(model).fit(*model.sample(10))
    np.testing.assert_array_equal(rule.support_, model.support)
    assert theory.excess_risk(model, rule.coef_, rule.intercept_) < 1e-12


@pytest.mark.parametrize("shape", [(60, 15), (30, 80)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_regularized_direction(shape, n_classes):
    X, y = draw(*shape, n_classes)
    D, R, sd = textbook(X, y)
    expected = np.linalg.solve(0.7 * R + 0.3 * np.eye(len(R)), D.T).T / sd
    np.testing.assert_allclose(RegularizedLDA(0.3).fit(X, y).direction_, expected.squeeze())


def test_thresholded_direction_and_its_limit():
    X, y = draw(400, 25)
    [d], R, sd = textbook(X, y)
    expected = np.linalg.solve(R * (abs(R) > 0.2), d * (abs(d) > 0.5)) / sd
    np.testing.assert_allclose(ThresholdedLDA(0.2, 0.5).fit(X, y).direction_, expected)
    limit, independence = ThresholdedLDA(1, 0).fit(X, y), IndependenceRule().fit(X, y)
    np.testing.assert_allclose(independence.direction_, d / sd)
    np.testing.assert_allclose(limit.predict_proba(X), independence.predict_proba(X))


def test_thresholded_rule_finds_correlated_features_that_do_not_differ():
    model = theory.sparse_model(1500, 4, 3.0, correlation=0.5, sparse="delta")
    fitted = ThresholdedLDA(max_correlated=100).fit(*model.sample(800))
    assert set(model.support) <= set(fitted.support_)
    assert theory.excess_risk(model, fitted.coef_, fitted.intercept_) < 0.02


@pytest.mark.parametrize("breaks_down", [False, True])
def test_precision_matches_the_dual_of_the_graphical_lasso(monkeypatch, breaks_down):
    if breaks_down:
        monkeypatch.setattr(precision, "graphical_lasso", Mock(side_effect=FloatingPointError))
    X, y = draw(80, 20)
    [d], R, sd = textbook(X, y)
    kept = np.argsort(-abs(d))[:8]

    def loss(flat):  # The dual maximises log det W over W within the penalty of R.
        W = R[np.ix_(kept, kept)] + (flat.reshape(8, 8) + flat.reshape(8, 8).T) / 2
        return -np.linalg.slogdet(W)[1], -np.linalg.inv(W).ravel()

    best = minimize(loss, np.zeros(64), jac=True, bounds=[(-0.2, 0.2)] * 64, tol=1e-12)
    expected = np.zeros(20)
    expected[kept] = -best.jac.reshape(8, 8) @ d[kept]
    direction = CovarianceRegularizedLDA(8, 0.2).fit(X, y).direction_
    np.testing.assert_allclose(direction * sd, expected, atol=0.01)


def test_precision_survives_nearly_equal_features():
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    X = rng.normal(size=(12, 2)) @ rng.normal(size=(2, 100)) + rng.normal(0, 0.1, (12, 100))
    X += 3 * y[:, None]
    assert CovarianceRegularizedLDA(100, 0.03, cv=2).fit(X, y).score(X, y) == 1


def test_tuning_follows_the_correlation():
    def chosen(correlation):
        model = theory.sparse_model(60, 10, 3.0, "equicorrelated", correlation, sparse="delta")
        return RegularizedLDA().fit(*model.sample(150)).best_params_["shrinkage"]

    assert chosen(0.9) <= 0.5 < chosen(0.0)


@each_tuned
def test_noise_gives_probabilities_near_the_priors(kind):
    rng = np.random.default_rng(0)
    fits = [kind().fit(rng.normal(size=(40, 300)), np.arange(40) % 2) for _ in range(5)]
    new = rng.normal(size=(100, 300))
    assert np.mean([fit.predict_proba(new).max(axis=1) for fit in fits]) < 0.7


@each_tuned
def test_units_and_storage_do_not_matter(kind, tmp_path):
    X, y = draw(45, 60, 3)
    fitted = kind().fit(X, y)
    expected = fitted.predict_proba(X)
    for other in (
        sparse.csr_array(X),
        X * np.geomspace(1e-3, 1e3, 60) + 100,
        np.c_[X, np.ones(45)],
    ):
        np.testing.assert_allclose(kind().fit(other, y).predict_proba(other), expected, atol=1e-5)
    fitted.save(tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").predict_proba(X), expected)


@pytest.mark.parametrize("kind", [*TUNED, PlugInLDA])
def test_separators_and_constants(kind):
    X, y = draw(30, 5)
    X[:, 3] = y
    assert kind().fit(X, y).score(X, y) == 1
    with pytest.warns(UserWarning, match="No signal"):
        fitted = kind().fit(np.ones((30, 5)), y)
    np.testing.assert_allclose(fitted.predict_proba(X[:1]), [[2 / 3, 1 / 3]])


@each_tuned
def test_twenty_thousand_features_form_no_square_matrix(kind):
    X, y = theory.sparse_model(20_000, 5, 6.0).sample(50)
    tracemalloc.start()
    fitted = kind().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert fitted.score(X, y) > 0.9


def test_groups_stay_together_in_tuning():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(30), 4)
    X, new = rng.normal(size=(30, 200))[groups], rng.normal(size=(200, 200))
    leaky, grouped = (RegularizedLDA().fit(X, groups % 2, g) for g in (None, groups))
    confidence = [fit.predict_proba(new).max(axis=1).mean() for fit in (leaky, grouped)]
    assert confidence[1] < 0.7 < confidence[0]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (RegularizedLDA(0), "shrinkage must be"),
        (RegularizedLDA(cv=1), "cv must be"),
        (ThresholdedLDA(2), "correlation_threshold must be"),
        (CovarianceRegularizedLDA(2.5), "n_features must be"),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*draw(30, 5))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*TUNED, PlugInLDA])
def test_scikit_learn_checks(kind):
    check_estimator(kind() if kind is PlugInLDA else kind(cv=2))
