"""Variances that borrow strength from the other features', as in limma (Smyth, 2004)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, polygamma

FEWEST_FEATURES = 20
"""Fewer than this say too little about each other, for moderation or as controls."""

# However alike the variances look, the prior never counts for more samples than this.
_MOST_PRIOR_DOF = 50.0
# Newton's method is within rounding after this many, for any spread of log variances.
_NEWTON_STEPS = 12


def moderated(variances: NDArray, dof: NDArray) -> tuple[NDArray, NDArray]:
    """Return each variance shrunk toward the typical one, and its new degrees of freedom."""
    if np.count_nonzero(is_known := dof >= 1) < FEWEST_FEATURES:
        return variances, dof
    typical, prior_dof = _prior(variances[is_known], dof[is_known])
    return (dof * variances + prior_dof * typical) / (dof + prior_dof), dof + prior_dof


def _prior(variances: NDArray, dof: NDArray) -> tuple[float, float]:
    """Fit a scaled inverse chi-square to the true variances, by the moments of their logarithms."""
    logs = np.log(variances) - digamma(dof / 2) + np.log(dof / 2)
    excess = logs.var() - polygamma(1, np.median(dof) / 2)
    half = _inverse_trigamma(max(excess, polygamma(1, _MOST_PRIOR_DOF / 2)))
    return np.exp(logs.mean() + digamma(half) - np.log(half)), 2 * half


def _inverse_trigamma(value: float) -> float:
    """Solve by Newton's method on the reciprocal, which is convex and nearly linear."""
    x = 0.5 + 1 / value
    for _ in range(_NEWTON_STEPS):
        trigamma, slope = polygamma([1, 2], x)
        x += trigamma * (1 - trigamma / value) / slope
    return float(x)
