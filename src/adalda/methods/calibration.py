"""From the programs' directions to class scores that are log-probabilities.

Training scores overstate how far apart the classes are. Leaving a sample out moves an active
solution in closed form, and averaging that over the samples, as generalised cross-validation does,
gives the means and covariance of held-out scores from the moments alone. Fisher's rule on those
scores is the model.
"""

import numpy as np
from numpy.typing import NDArray

from adalda.methods.contrasts import contrast_weights
from adalda.methods.coupling import coupled, tempered
from adalda.methods.discriminant import Discriminant
from adalda.methods.programs import Direction
from adalda.moments import Moments

_LEAST_VARIANCE = 0.01
# Many classes can bring thousands of features. Gaps among those are scored as if independent.
_LARGEST_COVARIANCE = 1500


def calibrated(moments: Moments, directions: list[Direction]) -> Discriminant:
    used = [d.solution.features[d.solution.optimum() != 0] for d in directions]
    features = np.unique(np.concatenate(used))
    counts, K = moments.counts[:, features], len(moments.sizes)
    center = (counts * moments.means[:, features]).sum(axis=0) / counts.sum(axis=0)
    means = (moments.means[:, features] - center) / moments.scale[features] * (counts > 0)
    small = len(features) <= _LARGEST_COVARIANCE
    covariance = moments.correlation.block(features) if small else None

    B = np.zeros((len(directions), len(features)))
    contrasts = contrast_weights([direction.pair for direction in directions], moments.sizes)
    optimism, variances = np.empty((K, len(directions))), np.empty(len(directions))
    for row, (direction, own) in enumerate(zip(directions, used, strict=True)):
        beta = direction.solution.beta[direction.solution.beta != 0]
        B[row, features.searchsorted(own)] = beta
        optimism[:, row], variances[row] = _leaving_one_out(moments, own, beta, direction.tolerance)

    score_means = means @ B.T - contrasts.T * optimism
    weights, offsets = coupled(contrasts, score_means, variances)
    weights, offsets = tempered(weights, offsets, score_means, moments.sizes)
    return Discriminant(features, center, moments.scale[features], weights @ B, offsets, covariance)


def _leaving_one_out(
    moments: Moments, features: NDArray, beta: NDArray, tolerance: float
) -> tuple[NDArray, float]:
    """Return how far training flatters each class's mean score, and a held-out score's variance."""
    R, alpha, n = moments.unshrunk.block(features), moments.shrinkage, moments.sizes.sum()
    df = np.ones(len(R))
    if alpha:
        df = (np.linalg.inv(moments.correlation.block(features)) * R).sum(axis=1).clip(0, 1)
    inflation = 1 / max(1 - (1 - alpha) * df.sum() / n, 1 / n)
    # The chosen features' variances are too small by luck, most of all those at the bound.
    # One standard error more keeps noise from passing as signal half of the time.
    selection_bias = (1 + min(tolerance, 2) ** 2 / 4) * (1 + 1 / np.sqrt(max(df.sum(), 1)))
    optimism = 1 / np.maximum(moments.counts[:, features] - 1, 1) @ df * inflation * selection_bias
    # Under pairwise moments a score can seem to have no variance, or less than none.
    variance = max(abs(beta @ R @ beta), _LEAST_VARIANCE * beta @ beta)
    return optimism, variance * inflation**2
