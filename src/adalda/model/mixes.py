"""What an unlabelled cohort says of its mix of classes.

Its standardised mean is  d = mix'Delta + common + own + noise.  Delta holds the class means,
`common` is a change of unit that all features share, and `own` is each feature's own shift, with
an unknown variance. The mix also shapes the cohort along Delta. Each unknown is tried on a grid.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

# The prior of the mix counts as this many samples of the training mix, and one of each class.
# One class may also be alone. Higher odds of that help such cohorts, and cost the mixed ones.
_MIX_CONCENTRATION = 2.0
_ODDS_OF_ONE_CLASS = 0.5
_MIXES = 200
# The variances of the own shifts. The first leaves agreeing features alone.
_SHIFT_VARIANCES = np.r_[0, np.geomspace(0.003, 300, 16)]
_COMMON_VARIANCES = (0.0, 400.0)
# A population may also differ just as the classes do. Along Fisher's directions its shift then has
# this variance, or less while its own shifts have less than the second.
_VARIANCE_ALONG, _SMALL_SHIFTS = 0.5, 0.05
# Factors on the gaps between classes and on the spread within one, with their prior chances.
# In another cohort the gaps mostly narrow and the spread widens, and now and then by much.
_GAP_FACTORS = {1.0: 0.35, 0.8: 0.35, 0.55: 0.2, 0.25: 0.1}
_SPREAD_FACTORS = {0.8: 0.1, 1.0: 0.4, 1.3: 0.3, 1.8: 0.1, 3.0: 0.1}
# Real cohorts are not mixtures of normals, so their shape counts as at most this many samples.
_SHAPE_SAMPLES = 60
_MOST_DIRECTIONS = 4
_MOST_POINTS_BY_CLASSES = 200


def likely_mixes(shares: NDArray) -> tuple[NDArray, NDArray]:
    """Return mixes of the classes to try, and their log priors."""
    K, alpha = len(shares), _MIX_CONCENTRATION * shares + 1
    # Drawn in the order of the shares, so that the classes' names do not matter.
    mixes = np.random.default_rng(0).dirichlet(np.sort(alpha), _MIXES)
    priors = np.r_[np.full(_MIXES, 1 / _MIXES), np.full(K, _ODDS_OF_ONE_CLASS / K)]
    return np.r_[mixes[:, np.argsort(np.argsort(alpha))], np.eye(K)], np.log(priors)


def shift_fit(
    residuals: NDArray, Delta: NDArray, R: NDArray, noise: NDArray, common: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the log-likelihood of each mix's residual means under each kind of shift.

    With it come each kind's variance of the own shifts, and whether it has a common one.
    """
    kinds = np.array(list(product(_SHIFT_VARIANCES, _COMMON_VARIANCES)))
    along = Delta.T @ np.linalg.pinv(Delta @ np.linalg.solve(R, Delta.T), 1e-6, True) @ Delta
    sampling, fits = R * np.sqrt(np.outer(noise, noise)), []
    for variance, common_variance in kinds:
        # A batch moves correlated features together.
        own = variance * R + _VARIANCE_ALONG * min(variance / _SMALL_SHIFTS, 1) * along
        covariance = sampling + own + common_variance * common @ common.T
        whitened = np.linalg.solve(root := np.linalg.cholesky(covariance), residuals.T)
        fits.append(-(whitened**2).sum(axis=0) / 2 - np.log(np.diag(root)).sum())
    return np.array(fits), kinds[:, 0], kinds[:, 1] > 0


def shape_fit(centered: NDArray, Delta: NDArray, R: NDArray, mixes: NDArray) -> NDArray:
    """Return each mix's log-likelihood for the centred cohort, summed over Fisher's directions.

    Each direction has factors of its own, since one may carry over where another does not.
    """
    directions = np.linalg.solve(R, Delta.T)
    values, vectors = np.linalg.eigh(Delta @ directions)
    leading = np.flatnonzero(values > 1e-6 * max(values[-1], 1e-6))[-_MOST_DIRECTIONS:]
    stride = 1 + len(centered) * len(Delta) // _MOST_POINTS_BY_CLASSES
    stride, n = min(stride, max(len(centered) // 10, 1)), min(len(centered), _SHAPE_SAMPLES)
    total = np.zeros(len(mixes))
    for direction in (directions @ (vectors[:, leading] / np.sqrt(values[leading]))).T:
        points, means = np.sort(centered @ direction)[stride // 2 :: stride], Delta @ direction
        fits = [
            n * _mixture_log_density(points, gap * means, spread, mixes) + np.log(a * b)
            for (gap, a), (spread, b) in product(_GAP_FACTORS.items(), _SPREAD_FACTORS.items())
        ]
        total += np.logaddexp.reduce(fits, axis=0)
    return total


def _mixture_log_density(points: NDArray, means: NDArray, sd: float, mixes: NDArray) -> NDArray:
    """Return the mean over the points, for each mixture of normals once it is centred."""
    centers = (means - (mixes @ means)[:, None])[:, None]
    kernels = np.exp(-(((points[:, None] - centers) / sd) ** 2) / 2) / sd
    return np.log(np.einsum("mik,mk->mi", kernels, mixes) + 1e-300).mean(axis=1)
