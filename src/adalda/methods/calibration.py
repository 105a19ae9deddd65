"""From the programs' directions to class scores that are log-probabilities.

Training scores overstate how far apart the classes are. Leaving a sample out moves an active
solution in closed form, and averaging that over the samples, as generalised cross-validation does,
gives the means and covariance of held-out scores from the moments alone. Fisher's rule on those
scores is the model.
"""

import numpy as np
from numpy.typing import NDArray

from adalda.methods.coupling import cooled, coupled
from adalda.methods.panel import Panel
from adalda.methods.programs import Direction
from adalda.moments import Moments

_LEAST_VARIANCE = 0.01


def calibrated(moments: Moments, directions: list[Direction]) -> Panel:
    used = [d.solution.features[d.solution.optimum() != 0] for d in directions]
    features = np.unique(np.concatenate(used))
    counts, n, alpha = moments.counts[:, features], moments.sizes.sum(), moments.shrinkage
    center = (counts * moments.means[:, features]).sum(axis=0) / counts.sum(axis=0)
    means = (moments.means[:, features] - center) / moments.scale[features] * (counts > 0)
    shrunk, R = moments.correlation.block(features), moments.unshrunk.block(features)

    B = np.zeros((len(directions), len(features)))
    optimism = np.zeros((len(means), len(directions)))
    inflation = np.ones(len(directions))
    for row, (direction, own) in enumerate(zip(directions, used, strict=True)):
        at, beta = np.searchsorted(features, own), direction.solution.beta
        B[row, at] = beta[beta != 0]
        df, leverage = _degrees_of_freedom(shrunk[at][:, at], R[at][:, at], alpha, n)
        inflation[row] = 1 / (1 - leverage)
        # The chosen features' variances are too small by luck, most of all those at the bound.
        # One standard error more keeps noise from passing as signal half of the time.
        luck = (1 + min(direction.tolerance, 2) ** 2 / 4) * (1 + 1 / np.sqrt(max(df.sum(), 1)))
        for k, sign in zip(direction.pair, (-1, 1), strict=True):
            shift = df @ (1 / np.maximum(counts[k, at] - 1, 1))
            optimism[k, row] = sign * shift * inflation[row] * luck

    score_means = means @ B.T - optimism
    # Under pairwise moments a score can seem to have no variance, or less than none.
    variances = np.maximum(np.abs((B @ R * B).sum(axis=1)), _LEAST_VARIANCE * (B**2).sum(axis=1))
    contrasts = np.array([np.diff(np.eye(len(means))[list(d.pair)], axis=0)[0] for d in directions])
    weights, offsets = coupled(contrasts, score_means, variances * inflation**2, np.ones(len(B)))
    weights, offsets = cooled(weights, offsets, score_means, moments.sizes)
    return Panel(features, center, moments.scale[features], weights @ B, offsets, shrunk)


def fisher(means: NDArray, covariance: NDArray, sizes: NDArray) -> tuple[NDArray, NDArray]:
    """Return the weights (K, c) and offsets (K,) of Fisher's rule on c scores, before priors."""
    K, c = means.shape
    if c == 0:
        return np.zeros((K, 0)), np.zeros(K)
    center = sizes @ means / sizes.sum()
    share = (c - 1) / (c - 1 + sizes.sum())
    steadied = (1 - share) * covariance + share * np.diag(np.diag(covariance))
    weights = np.linalg.solve(steadied, (means - center).T).T
    return cooled(weights, -((means + center) * weights).sum(axis=1) / 2, means, sizes)


def _degrees_of_freedom(H: NDArray, R: NDArray, alpha: float, n: float) -> tuple[NDArray, float]:
    """Return the diagonal of H^-1 R, where H is R shrunk by alpha, and the mean leverage."""
    df = np.clip((np.linalg.inv(H) * R).sum(axis=1), 0, 1) if alpha else np.ones(len(H))
    return df, min((1 - alpha) * df.sum() / n, 1 - 1 / n)
