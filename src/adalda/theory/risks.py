"""Exact error rates of a linear rule under a Gaussian model.

A rule says class 1 where ``x @ coef + intercept`` is positive. `coef` and `intercept` may be a
fitted two-class estimator's ``coef_`` and ``intercept_``. The new sample x has no gaps.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, owens_t

from adalda.theory.models import GaussianModel

_TINY = 1e-100
_CERTAIN = 40.0  # Standard deviations, beyond which a normal tail underflows.


def risk(model: GaussianModel, coef: ArrayLike, intercept: ArrayLike) -> float:
    """Return the probability that the rule misclassifies a new sample."""
    (lower, upper), _ = _standardized(model, coef, intercept)
    return float((1 - model.prior) * ndtr(lower) + model.prior * ndtr(-upper))


def bayes_risk(model: GaussianModel) -> float:
    """Return the risk of Fisher's rule, the least possible: Phi(-Delta / 2) at equal priors."""
    return risk(model, model.beta, model.intercept)


def excess_risk(model: GaussianModel, coef: ArrayLike, intercept: ArrayLike) -> float:
    """Return the rule's risk less the Bayes risk."""
    return max(risk(model, coef, intercept) - bayes_risk(model), 0.0)


def disagreement(model: GaussianModel, coef: ArrayLike, intercept: ArrayLike) -> float:
    """Return the probability that the rule and Fisher's give a new sample different classes."""
    means, direction = _standardized(model, coef, intercept)
    best_means, best_direction = _standardized(model, model.beta, model.intercept)
    correlation = np.clip(direction @ model.covariance.times(best_direction), -1, 1)
    by_class = _signs_differ(means, best_means, correlation)
    return float(np.clip(by_class @ [1 - model.prior, model.prior], 0, 1))


def l2_error(model: GaussianModel, direction: ArrayLike) -> float:
    """Return the Euclidean distance of an estimate of beta from the true one."""
    return float(np.linalg.norm(model.vector("direction", direction) - model.beta))


def _standardized(
    model: GaussianModel, coef: ArrayLike, intercept: ArrayLike
) -> tuple[NDArray, NDArray]:
    """Scale the score to unit variance, and return its mean in each class and its weights."""
    weights, offset = model.vector("coef", coef), np.asarray(intercept, dtype=float).item()
    if np.isnan(offset):
        raise ValueError("intercept must be a number, not NaN.")
    spread = np.sqrt(weights @ model.covariance.times(weights))
    if spread == 0:
        return np.full(2, _CERTAIN if offset > 0 else -_CERTAIN), weights
    means = weights @ model.center + offset + np.array([-0.5, 0.5]) * (weights @ model.delta)
    return np.clip(means / spread, -_CERTAIN, _CERTAIN), weights / spread


def _signs_differ(h: NDArray, k: NDArray, rho: float) -> NDArray:
    """Return P(UV < 0) for unit normals with means h and k and correlation rho, by Owen's T."""
    # The probability is continuous, so a nudge settles the formula's removable singularities.
    h, k = np.where(h == 0, _TINY, h), np.where(k == 0, _TINY, k)
    root = max(np.sqrt(1 - rho**2), _TINY)
    slopes = (k / h - rho) / root, (h / k - rho) / root
    return 2 * (owens_t(h, slopes[0]) + owens_t(k, slopes[1])) + (h * k < 0)
