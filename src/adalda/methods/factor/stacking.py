"""Non-negative weights for the candidates, from held-out scores alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from adalda.methods.factor.judging import Judge

# The weights are drawn toward equal ones as if by this many samples.
_PRIOR_SAMPLES = 15


def stacking_weights(scores: NDArray, judge: Judge) -> NDArray:
    """Return weights of shape (P, C) for scores of shape (P, n, C): P contrasts, C candidates.

    This is Fisher's rule on the candidates, with no negative weight, and each gap less its
    standard error. The contrasts share one set of weights on standardised scores, in which the
    hard contrasts and the large classes have the larger say.
    """
    P, n, C = scores.shape
    Q, b, scales, noise = np.zeros((C, C)), np.zeros(C), [], 1 / (2 * n)
    shares = judge.errors**-2 / (judge.errors**-2).sum()
    for own, contrast, error, share in zip(
        scores, judge.contrasts, judge.errors, shares, strict=True
    ):
        means, covariance = judge.moments(own)
        scale = np.sqrt(np.diag(covariance))
        scale = np.divide(1, scale, out=np.zeros(C), where=scale > 0)
        gaps = contrast @ means * scale
        say = 1 / max(gaps.max(), 1.0)
        Q += share * say**2 * covariance * np.outer(scale, scale)
        b += share * say**3 * (gaps - error)
        noise += share * (say * error) ** 2
        scales.append(scale)
    if not (b > 0).any():
        return np.zeros((P, C))
    equal = max(b.sum(), 0) / Q.sum()
    pull = _PRIOR_SAMPLES * noise * np.diag(Q).max()
    root = np.linalg.cholesky(Q + pull * np.eye(C))
    return nnls(root.T, solve_triangular(root, b + pull * equal, lower=True))[0] * np.array(scales)
