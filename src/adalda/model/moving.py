"""The shift and scale that take a new cohort to the training samples, from its values alone.

In units of the training spread, the cohort's mean is  d = mix'Delta + common + own + noise.  Delta
holds the class means, `common` is a change of unit that all features share, and `own` is each
feature's own shift, with an unknown variance. The mix of classes also shapes the cohort along
Delta. All of these are averaged over a grid, by how well they explain the cohort.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from adalda.model.linear import softmax
from adalda.prepare import Alignment, TrainingRange
from adalda.prepare.adjustment import FEWEST_TO_MOVE

# The variances of the own shifts that are tried. The first leaves agreeing features alone.
_SHIFT_VARIANCES = np.r_[0, np.geomspace(0.003, 300, 16)]
_COMMON_VARIANCES = (0.0, 400.0)
# The prior of the mix counts as this many samples of the training mix, but one class may be alone.
_MIX_CONCENTRATION = 8.0
_CHANCE_OF_ONE_CLASS = 0.2
_MIXES = 200
# A panel's classes lie less far apart in new samples, and real scores spread more than normal ones.
_GAP_FACTORS = (0.6, 0.8, 1.0)
_SPREAD_FACTORS = (1.0, 1.25)
# Real cohorts are not mixtures of normals, so their shape counts as at most this many samples.
_SHAPE_SAMPLES = 40
_MOST_ROWS = 300
_MOST_FEATURES = 150


@dataclass(frozen=True, eq=False)
class Move:
    """An alignment, and the mix of classes that it takes the cohort to have, give or take."""

    alignment: Alignment
    mix: NDArray
    mix_error: float


def find_move(
    values: NDArray, training: TrainingRange, loadings: NDArray, mix: NDArray | None
) -> Move:
    """Align prepared values (n, m). `loadings` (m, r) give their correlation within a class."""
    center = training.shares @ training.means
    z, Delta = (values - center) / training.spread, (training.means - center) / training.spread
    counts = (~np.isnan(z)).sum(axis=0)
    d = np.nansum(z, axis=0) / np.maximum(counts, 1)
    variances = np.nansum((z - d) ** 2, axis=0) / np.maximum(counts - 1, 1)
    is_seen = counts >= min(FEWEST_TO_MOVE, len(z)) - 2
    noise = 1 / np.maximum(counts, 1) + 1 / training.n_samples
    if not is_seen.any():
        return Move(Alignment(np.ones(len(d)), np.zeros(len(d))), training.shares, 0.0)
    # A factor on the raw values shifts all logarithms alike. Another base multiplies them.
    common = np.c_[1 / training.spread, center / training.spread]
    common /= np.maximum(np.sqrt((common[is_seen] ** 2).mean(axis=0)), 1e-12)

    # The strongest features and the weakest tell most: of the mix, and of the shift.
    order = np.flatnonzero(is_seen)[np.argsort(np.ptp(Delta, axis=0)[is_seen])]
    own = np.unique(np.r_[order[: _MOST_FEATURES // 3], order[-2 * _MOST_FEATURES // 3 :]])
    R = loadings[own] @ loadings[own].T
    np.fill_diagonal(R, 1.0)
    mixes, log_priors = _mixes(training.shares) if mix is None else (mix[None], np.zeros(1))
    if mix is None:
        unit = np.median(_scales(variances, counts, Delta, training.shares, training)[is_seen])
        log_priors += _shape_fit(np.nan_to_num(z - d)[:, own] / unit, Delta[:, own], R, mixes)
    residuals = d[own] - mixes @ Delta[:, own]
    fits, variance, has_common = _shift_fit(residuals, R, noise[own], common[own])
    weights = softmax((fits + log_priors).reshape(1, -1)).reshape(fits.shape)

    by_mix, by_shift = weights.sum(axis=0), weights.sum(axis=1)
    mix = by_mix @ mixes
    shift = d - mix @ Delta
    shared = (
        common
        @ np.linalg.lstsq(common[is_seen], shift[is_seen], rcond=None)[0]
        * (by_shift @ has_common)
    )
    kept = by_shift @ (variance[:, None] / (variance[:, None] + noise))
    shift = np.where(is_seen, shared + kept * (shift - shared), shared)

    slope = 1 / _scales(variances, counts, Delta, mix, training)
    mean = center + training.spread * np.where(is_seen, d, shift)
    offset = mean - training.spread * shift - slope * mean
    return Move(Alignment(slope, offset), mix, float(np.sqrt(by_mix @ (mixes - mix) ** 2).max()))


def _mixes(shares: NDArray) -> tuple[NDArray, NDArray]:
    """Return mixes of the classes to try, and their log priors."""
    K, alpha = len(shares), (_MIX_CONCENTRATION - 2) * shares + 1
    mixes = np.random.default_rng(0).dirichlet(np.sort(alpha), _MIXES)[
        :, np.argsort(np.argsort(alpha))
    ]
    priors = np.r_[np.full(_MIXES, 1 / _MIXES), np.full(K, _CHANCE_OF_ONE_CLASS / K)]
    return np.r_[mixes, np.eye(K)], np.log(priors)


def _shift_fit(
    residuals: NDArray, R: NDArray, noise: NDArray, common: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the log-likelihood of each mix's residual means under each kind of shift."""
    kinds = np.array(list(product(_SHIFT_VARIANCES, _COMMON_VARIANCES)))
    # A batch moves correlated features together, but less so than biology does.
    sampling, shifts = R * np.sqrt(np.outer(noise, noise)), (R + np.eye(len(R))) / 2
    fits = []
    for variance, common_variance in kinds:
        root = np.linalg.cholesky(
            sampling + variance * shifts + common_variance * common @ common.T
        )
        whitened = np.linalg.solve(root, residuals.T)
        fits.append(-(whitened**2).sum(axis=0) / 2 - np.log(np.diag(root)).sum())
    return np.array(fits), kinds[:, 0], kinds[:, 1] > 0


def _shape_fit(centered: NDArray, Delta: NDArray, R: NDArray, mixes: NDArray) -> NDArray:
    """Return each mix's log-likelihood for the centred cohort, along Fisher's directions."""
    directions = np.linalg.solve(R, Delta.T)
    values, vectors = np.linalg.eigh(Delta @ directions)
    is_real = values > 1e-6 * max(values[-1], 1e-6)
    directions = directions @ (vectors[:, is_real] / np.sqrt(values[is_real]))
    points, means = centered @ directions, Delta @ directions
    stride = 1 + len(points) * len(means) // (2 * _MOST_ROWS)
    points = points[np.argsort(points.sum(axis=1))[stride // 2 :: stride]]
    fits = []
    for gap, spread in ((g, s) for g in _GAP_FACTORS for s in _SPREAD_FACTORS):
        x, mu, origins = points / spread, gap * means / spread, gap * mixes @ means / spread
        # -|x + origin - mu|^2 / 2, for each mix, point and class
        exponents = (x @ mu.T - (mu**2).sum(axis=1) / 2) + (origins @ mu.T)[:, None]
        squares = (x**2).sum(axis=1) + 2 * origins @ x.T + (origins**2).sum(axis=1)[:, None]
        densities = np.logaddexp.reduce(exponents + np.log(mixes + 1e-12)[:, None], axis=2)
        fits.append((densities - squares / 2).mean(axis=1) - x.shape[1] * np.log(spread))
    return np.logaddexp.reduce(np.array(fits) * min(len(centered), _SHAPE_SAMPLES), axis=0)


def _scales(
    variances: NDArray, counts: NDArray, Delta: NDArray, mix: NDArray, training: TrainingRange
) -> NDArray:
    """Return each feature's spread relative to training, shrunk to a common one and that to 1."""
    expected = 1 + mix @ Delta**2 - (mix @ Delta) ** 2
    dof = np.maximum(counts - 1, 1)
    logs = (np.log(np.maximum(variances, 1e-12) / expected) + 1 / dof) / 2
    # Twice the normal variance of a log standard deviation, since real tails are heavy.
    noise = 1 / dof + 1 / training.n_samples
    return np.exp(shrunk(np.where((counts > 2) & (variances > 0), logs, np.nan), noise))


def shrunk(estimates: NDArray, noise: NDArray) -> NDArray:
    """Return empirical Bayes means: toward the common value, and that toward 0. NaN is unknown."""
    if not (is_known := ~np.isnan(estimates)).any():
        return np.zeros(len(estimates))
    middle = np.median(estimates[is_known])
    scatter = (1.4826 * np.median(np.abs(estimates[is_known] - middle))) ** 2
    # Features are correlated, so their median is as uncertain as that of a few.
    error = max(scatter, np.median(noise)) / min(is_known.sum(), 8)
    middle *= max(1 - error / max(middle**2, 1e-300), 0)
    variance = max(scatter - np.median(noise[is_known]), 0)
    return middle + variance / (variance + noise) * np.nan_to_num(estimates - middle)
