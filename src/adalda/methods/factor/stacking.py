"""Non-negative weights for the candidates, and class scores, from held-out scores alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from adalda.methods.calibration import fisher

_RIDGE = 0.1
# A gap of this many standard errors counts for nothing, and larger ones lose less and less.
_CHANCE = 2.0


def stacking_weights(scores: NDArray, labels: NDArray, contrasts: NDArray, errors: NDArray) -> NDArray:
    """Return weights of shape (P, C) for scores of shape (P, n, C): P contrasts, C candidates.

    This is Fisher's rule on the candidates, with no negative weight. The contrasts share one set
    of weights on standardised scores, in which the hard contrasts have the larger say.
    """
    C = scores.shape[2]
    Q, b, scales = np.zeros((C, C)), np.zeros(C), []
    for own, contrast, error in zip(scores, contrasts, errors, strict=True):
        means, covariance = _class_moments(own, labels)
        scale = np.sqrt(np.diag(covariance))
        scale = np.divide(1, scale, out=np.zeros(C), where=scale > 0)
        gaps = contrast @ means * scale
        say = 1 / max(gaps.max(), 1.0)
        Q += say**2 * covariance * np.outer(scale, scale)
        b += say**3 * (gaps - PEN * error)
        scales.append(scale)
    if not (b > 0).any():
        return np.zeros((len(scores), C))
    root = np.linalg.cholesky(Q + _RIDGE * np.diag(Q).max() * np.eye(C))
    return nnls(root.T, solve_triangular(root, b, lower=True))[0] * np.array(scales)


def class_scores(
    scores: NDArray, labels: NDArray, contrasts: NDArray, errors: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the weights (K, P) and offsets (K,) that turn scores (n, P) into log-likelihoods."""
    means, covariance = _class_moments(scores, labels)
    sizes, sd = np.bincount(labels), np.sqrt(np.diag(covariance))
    t = np.einsum("pk,kp->p", contrasts, means) / np.maximum(sd * errors, 1e-300)
    real = (t > 1) & (t.max() > np.sqrt(_CHANCE**2 + np.log(len(t))))
    center = sizes @ means / sizes.sum()
    means = center[real] + (means - center)[:, real] * (1 - 1 / t[real] ** 2)
    weights = np.zeros((len(sizes), len(t)))
    weights[:, real], offsets = fisher(means, covariance[real][:, real], sizes)
    return weights, offsets


def _class_moments(scores: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
    members = np.eye(labels.max() + 1)[labels]
    means = members.T @ scores / members.sum(axis=0)[:, None]
    within = scores - means[labels]
    covariance = within.T @ within / len(labels)
    # A perfect separator's scores have no spread within a class.
    return means, covariance + np.diag(1e-6 * scores.var(axis=0))


PEN = 1.0
