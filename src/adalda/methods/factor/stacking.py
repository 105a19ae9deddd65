"""Stacked regression (Breiman, 1996): non-negative weights from the held-out scores alone."""

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.constants import STACK_PRIOR_SAMPLES
from adalda.methods.nonnegative import nonnegative_minimum

_LEAST_RESIDUAL_SHARE = 0.02


def stacking_weights(
    scores: NDArray, targets: NDArray, n_independent: int, handicaps: NDArray
) -> NDArray:
    """Return C weights, for standardised scores (C, n, P) of targets (n, P), shared by all P.

    They minimise  mean((y - scores @ w)^2) + pull |w - equal|^2  over w >= 0. `equal` is the best
    vector of equal weights, and the pull is that of some samples with the residual variance.
    A candidate with a handicap has no prior weight, and loses that many standard errors.
    """
    scores = scores.reshape(len(scores), -1)
    Q, b = scores @ scores.T / targets.size, scores @ targets.ravel() / targets.size
    is_plain = 1.0 * (handicaps == 0)
    equal = is_plain * max(is_plain @ b, 1e-3) / max(is_plain @ Q @ is_plain, 1e-12)
    residual = max(1 - equal @ b, _LEAST_RESIDUAL_SHARE)
    b -= handicaps * np.sqrt(residual / n_independent)
    pull = STACK_PRIOR_SAMPLES * residual / n_independent
    weights = nonnegative_minimum(Q + pull * np.eye(len(Q)), b + pull * equal)
    # A little of each remains, so that the ranking survives where nothing helps.
    weights += 1e-3 * is_plain / len(weights)
    return weights / weights.sum()
