"""The shift and scale that take a new cohort to the training samples, from its values alone.

Values are in units of the training spread, about the training mean. Means are taken of what the
rule reads, such as normal scores, since a few wild values would decide any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.model.linear import LinearRule, softmax
from adalda.model.mixes import likely_mixes, shape_fit, shift_fit
from adalda.model.shrinkage import shrunk_log_scales
from adalda.prepare import Alignment, NormalScores, TrainingRange
from adalda.prepare.adjustment import FEWEST_TO_MOVE
from adalda.prepare.training_range import IMPLAUSIBLE_RANGES

Shaping = Callable[[NDArray], NDArray]

_MOST_FEATURES = 150
# A sentinel has no normal scores, so it is cut off this many standard deviations from any class.
_SENTINEL_REACH = 4.0
# Where a feature is over a third wider or narrower than the others, the cause is seldom the batch:
# more often it is nearly constant there, or its class gap is another.
_LARGEST_LOG_SCALE = np.log(4 / 3)
# An offset is sought this far either side of that which would do without normal scores.
_OFFSET_REACH = 3.0
_BISECTIONS = 16
# Centring by medians leaves about a tenth of the differences between the features' levels.
_LEVELS_LEFT_BY_CENTRING = 0.3
_FEWEST_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Move:
    """An alignment, and the mix of classes that it takes the cohort to have, give or take.

    `confidence` is the factor on the rule's scores that allows for that doubt.
    """

    alignment: Alignment
    mix: NDArray
    mix_error: float = 0.0
    confidence: float = 1.0


class _Cohort(NamedTuple):
    """Standardised values (n, m), and each feature's moments over those that were seen."""

    z: NDArray
    counts: NDArray
    means: NDArray
    variances: NDArray
    kurtoses: NDArray

    @classmethod
    def of(cls, z: NDArray) -> Self:
        counts, means = (~np.isnan(z)).sum(axis=0), _means(z)
        second, fourth = _means(squares := (z - means) ** 2), _means(squares * squares)
        variances = second * counts / np.maximum(counts - 1, 1)
        return cls(z, counts, means, variances, fourth / np.maximum(second**2, 1e-24))

    def scales(self, Delta: NDArray, mix: NDArray, n_training: int) -> NDArray:
        """Return each feature's spread, over that which this mix of classes would have."""
        dof, expected = np.maximum(self.counts - 1, 1), 1 + mix @ Delta**2 - (mix @ Delta) ** 2
        is_known = (self.counts > 2) & (self.variances > 1e-12)
        logs = (np.log(np.where(is_known, self.variances / expected, np.nan)) + 1 / dof) / 2
        # log s has the variance (kurtosis - 1) / 4n. Few samples hide their tails, hence the floor.
        noise = (1 / dof + 1 / n_training) * np.maximum((self.kurtoses - 1) / 4, 1)
        return np.exp(shrunk_log_scales(logs, noise, _LARGEST_LOG_SCALE))


def find_move(
    values: NDArray,
    training: TrainingRange,
    rule: LinearRule,
    scores: NormalScores | None,
    mix: NDArray | None,
) -> Move:
    """Align the prepared values (n, m) of the rule's panel, and then of any sentinels."""
    center, spread = training.shares @ training.means, training.spread
    z = _measurements((values - center) / spread, training.widths / spread)
    cohort, Delta = _Cohort.of(z), (training.means - center) / spread
    if not (is_seen := cohort.counts >= min(FEWEST_TO_MOVE, len(values)) - 2).any():
        return Move(Alignment(np.ones(len(center)), np.zeros(len(center))), training.shares)
    shaped = _shaping(center, spread, Delta, rule, scores)
    gaps = _shaped_class_means(Delta, training.shares, shaped)

    # Normal scores are level far out, so a large shift is taken out first (Breiman's garrote).
    excess = 1 - np.maximum(cohort.variances, 1) / np.maximum(cohort.means**2, 1e-12)
    large = cohort.means * np.maximum(excess, 0)
    d = large + _means(shaped(cohort.z - large))
    noise = 1 / np.maximum(cohort.counts, 1) + 1 / training.n_samples
    # A factor on the raw values shifts all logarithms alike. Another base multiplies them.
    common = np.c_[1 / spread, center / spread]
    common /= np.maximum(np.sqrt((common[is_seen] ** 2).mean(axis=0)), 1e-12)

    own = _most_telling(gaps, is_seen)
    R = _correlations(rule, own)
    unit = np.median(cohort.scales(Delta, training.shares, training.n_samples)[is_seen])
    mixes, log_priors = likely_mixes(training.shares) if mix is None else (mix[None], np.zeros(1))
    if mix is None:
        z = (cohort.z - cohort.means) / unit
        z = shaped(z + _offsets(z, np.zeros(len(d)), shaped))[:, own]
        log_priors += shape_fit(np.nan_to_num(z - _means(z)), gaps[:, own], R, mixes)
    residuals = d[own] - mixes @ gaps[:, own]
    fits, variances, has_common = shift_fit(residuals, gaps[:, own], R, noise[own], common[own])
    levels = np.c_[center / spread, (center / spread + cohort.means) / unit][is_seen]
    if _was_centred(levels, np.c_[1 / spread, Delta.T][is_seen], len(cohort.z)):
        fits[variances < variances.max()] = -np.inf
    weights = softmax((fits + log_priors).reshape(1, -1)).reshape(fits.shape)

    by_mix, by_shift = weights.sum(axis=0), weights.sum(axis=1)
    mix = by_mix @ mixes
    shift = d - mix @ gaps
    fitted = common @ np.linalg.lstsq(common[is_seen], shift[is_seen], rcond=None)[0]
    shared = fitted * (by_shift @ has_common)
    is_real = by_shift @ (variances[:, None] / (variances[:, None] + noise))
    shift = shared + is_real * (shift - shared)

    slope = 1 / cohort.scales(Delta, mix, training.n_samples)
    moved = _offsets(slope * (cohort.z - cohort.means), d - shift, shaped)
    moved = np.where(is_seen, moved - slope * cohort.means, -slope * shared)
    alignment = Alignment(slope, center * (1 - slope) + spread * moved)
    mix_error = float(np.sqrt(by_mix @ (mixes - mix) ** 2).max())
    return Move(alignment, mix, mix_error, _confidence(rule, (mixes - mix) @ gaps, by_mix))


def _measurements(z: NDArray, widths: NDArray) -> NDArray:
    """Return z with gaps for codes such as -999, and without the rows that failed as a whole.

    The cohort may be on any scale, so a value is judged from the cohort's own median and spread.
    A row has failed if it is empty, or if most of it lies over one training range from there.
    """
    deviations = np.abs(z - _quantiles(z, 0.5))
    # One normal value in five lies beyond 1.28 standard deviations.
    [unit] = _quantiles(_quantiles(deviations, 0.8)[:, None], 0.5) / 1.28
    ranges = deviations / (widths * np.fmax(unit, 1))
    return np.where(ranges > IMPLAUSIBLE_RANGES, np.nan, z)[_quantiles(ranges.T, 0.5) <= 1]


def _quantiles(z: NDArray, q: float) -> NDArray:
    """Of the values seen in each column. NumPy's would loop, and warn of an empty one."""
    places = (q * np.maximum((~np.isnan(z)).sum(axis=0) - 1, 0)).astype(int)
    return np.sort(z, axis=0)[places, np.arange(z.shape[1])]


def _confidence(rule: LinearRule, shifts: NDArray, chances: NDArray) -> float:
    """Return MacKay's (1992) 1 / sqrt(1 + pi v / 8), for the variance v of a shifted log-odds."""
    scores = shifts[:, : len(rule.center)] @ (rule.weights * np.sqrt(rule.variances)).T
    variance = chances @ (2 * scores.var(axis=1, ddof=1))  # In the mean over pairs of classes.
    return float(1 / np.sqrt(1 + np.pi * variance / 8))


def _was_centred(levels: NDArray, explained: NDArray, n: int) -> bool:
    """Tell whether the features lost their own levels, so that their means say nothing of the mix.

    `levels` (m, 2) are the means in training and in the cohort. What `explained` spans is ignored.
    """
    before, after = (levels - explained @ np.linalg.lstsq(explained, levels, rcond=None)[0]).T
    left = _LEVELS_LEFT_BY_CENTRING**2 * (np.mean(before**2) + 1 / n)
    return len(levels) >= _FEWEST_LEVELS + explained.shape[1] and bool(np.mean(after**2) < left)


def _shaping(
    center: NDArray, spread: NDArray, Delta: NDArray, rule: LinearRule, scores: NormalScores | None
) -> Shaping:
    """Return the map from standardised values to the rule's standardised input."""
    k, sd = len(rule.center), np.sqrt(rule.variances)
    lowest, highest = Delta.min(axis=0) - _SENTINEL_REACH, Delta.max(axis=0) + _SENTINEL_REACH

    def shaped(z: NDArray) -> NDArray:
        if scores is None:
            return z
        panel = scores.apply(center[:k] + spread[:k] * z[:, :k], None, slice(None))
        return np.c_[(panel - rule.center) / sd, z[:, k:].clip(lowest[k:], highest[k:])]

    return shaped


def _shaped_class_means(Delta: NDArray, shares: NDArray, shaped: Shaping) -> NDArray:
    """Take each class as normal, and integrate by Gauss and Hermite's rule."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(7)
    means = np.average([shaped(Delta + node) for node in nodes], axis=0, weights=weights)
    return means - shares @ means


def _offsets(centered: NDArray, targets: NDArray, shaped: Shaping) -> NDArray:
    """Return what to add to each column for its shaped values to have these means."""
    offsets, step = targets.copy(), _OFFSET_REACH
    for _ in range(_BISECTIONS):
        step /= 2
        offsets += step * np.sign((targets - _means(shaped(centered + offsets))).round(9))
    return offsets


def _most_telling(gaps: NDArray, is_seen: NDArray) -> NDArray:
    """The strongest features tell most of the mix, and the weakest of the shift."""
    order = np.flatnonzero(is_seen)[np.argsort(np.ptp(gaps, axis=0)[is_seen])]
    return np.unique(np.r_[order[: _MOST_FEATURES // 3], order[-2 * _MOST_FEATURES // 3 :]])


def _correlations(rule: LinearRule, features: NDArray) -> NDArray:
    """Within a class. Sentinels count as independent."""
    R, panel = np.eye(len(features)), features[features < len(rule.center)]
    loadings = rule.loadings[panel] / np.sqrt(rule.variances[panel, None])
    R[: len(panel), : len(panel)] = loadings @ loadings.T
    np.fill_diagonal(R, 1.0)
    return R


def _means(z: NDArray) -> NDArray:
    return np.nansum(z, axis=0) / np.maximum((~np.isnan(z)).sum(axis=0), 1)
