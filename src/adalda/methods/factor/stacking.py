"""Stacked regression (Breiman, 1996): non-negative weights from the held-out scores alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from adalda.methods.factor.constants import STACK_PRIOR_SAMPLES

_LEAST_RESIDUAL_SHARE = 0.02


def stacking_weights(scores: NDArray, targets: NDArray, n_independent: int) -> NDArray:
    """Return C weights, for standardised scores (C, n, P) of targets (n, P), shared by all P.

    They minimise  mean((y - scores @ w)^2) + pull |w - equal|^2  over w >= 0. `equal` is the best
    vector of equal weights, and the pull is that of some samples with the residual variance.
    """
    scores = scores.reshape(len(scores), -1)
    Q, b = scores @ scores.T / targets.size, scores @ targets.ravel() / targets.size
    equal = max(b.sum(), 1e-3) / max(Q.sum(), 1e-12)
    residual = max(1 - equal * b.sum(), _LEAST_RESIDUAL_SHARE)
    pull = STACK_PRIOR_SAMPLES * residual / n_independent
    root = np.linalg.cholesky(Q + pull * np.eye(len(Q)))
    weights = nnls(root.T, solve_triangular(root, b + pull * equal, lower=True))[0]
    # A little of each remains, so that the ranking survives where nothing helps.
    weights += 1e-3 / len(weights)
    return weights / weights.sum()
