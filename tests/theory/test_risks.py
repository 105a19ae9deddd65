import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

from adalda import theory

SIGMA = np.array([[2.0, 0.6, 0.0], [0.6, 1.0, -0.3], [0.0, -0.3, 0.5]])


@pytest.mark.parametrize("prior", [0.5, 0.2])
@pytest.mark.parametrize(
    ("coef", "intercept"),
    [([1, -1, 0.5], -2), ([-1, 2, 0], 0.3), ([0, 1, 0], 0.5), ([0, 0, 0], 1), ([0, 0, 0], 0)],
)
def test_exact_quantities_match_monte_carlo(prior, coef, intercept):
    center, delta = np.array([1.0, 0, 2]), np.array([1, -1, 0.5])
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < prior
    X = rng.multivariate_normal(center, SIGMA, len(y)) + np.outer(y - 0.5, delta)
    low, high = (multivariate_normal(center + side * delta, SIGMA).pdf(X) for side in (-0.5, 0.5))
    best, called = prior * high > (1 - prior) * low, X @ coef + intercept > 0

    model = theory.GaussianModel(SIGMA, delta, center, prior)
    exact = [f(model, coef, intercept) for f in (theory.risk, theory.excess_risk)]
    exact += [theory.bayes_risk(model), theory.disagreement(model, coef, intercept)]
    error, least = np.mean(called != y), np.mean(best != y)
    assert exact == pytest.approx([error, error - least, least, np.mean(called != best)], abs=0.004)


def test_fishers_rule_and_its_opposite():
    model = theory.sparse_model(50, distance=3)
    assert theory.bayes_risk(model) == pytest.approx(norm.cdf(-1.5))
    assert theory.excess_risk(model, 7 * model.beta[None], [0.0]) == pytest.approx(0, abs=1e-14)
    assert theory.disagreement(model, 7 * model.beta, 0) == pytest.approx(0, abs=1e-7)
    assert theory.disagreement(model, -model.beta, 0) == pytest.approx(1)
    shifted = (norm.cdf(-1.5 + 1 / 3) - norm.cdf(-1.5) + norm.cdf(1.5 + 1 / 3) - norm.cdf(1.5)) / 2
    assert theory.disagreement(model, model.beta, 1) == pytest.approx(shifted)
    assert theory.l2_error(model, model.beta + 0.1) == pytest.approx(0.1 * np.sqrt(50))


def test_classes_that_coincide():
    model = theory.GaussianModel(SIGMA, [0, 0, 0], prior=0.3)
    assert theory.bayes_risk(model) == pytest.approx(0.3)
    assert theory.disagreement(model, [1, 0, 0], 0) == pytest.approx(0.5)


@given(st.integers(0, 10**6), st.floats(1e-3, 10), st.floats(0.05, 0.95))
def test_disagreement_bounds_the_excess_risk(seed, noise, prior):
    model = theory.sparse_model(20, 3, prior=prior, seed=seed)
    error = noise * np.random.default_rng(seed).normal(size=21)
    rule = model.beta + error[1:], model.intercept + error[0]
    assert 0 < theory.excess_risk(model, *rule) <= theory.disagreement(model, *rule) <= 1


def test_a_rule_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="coef must hold 20 finite numbers"):
        theory.risk(theory.sparse_model(20), np.ones((3, 20)), 0)
