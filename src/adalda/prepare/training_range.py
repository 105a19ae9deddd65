"""Where the training samples lie, against which new samples are checked."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap, has_reason
from adalda.prepare.step import Step

# A sample is far outside when most of its panel is beyond the training range, and chance would
# put it there less often than this, or when its typical value is this many ranges away.
_FAR_CHANCE = 1e-6
_FAR_RANGES = 2.0
# A single value is implausible at this many ranges.
IMPLAUSIBLE_RANGES = 5.0
# No feature adds more than this many standard deviations to a sample's oddness.
_CLIP = 4.0
# A limit lies this many robust standard deviations out, and this far past the training samples.
# At 4.5 and 1.2, a quarter of the public data sets had over 1% of their held-out samples flagged.
_LIMIT_DEVIATIONS = 6.5
_LIMIT_MARGIN = 1.3
# Of the correlations toward zero. With less, small studies flagged more of their ordinary samples.
_SHRINKAGE = 0.7
_CHANCE_DEVIATIONS = 3.3  # One normal value in a thousand lies beyond.
_FEWEST_FOR_LIMITS = 10
_FEWEST_FEATURES_JUDGED = 4
# A whole file is shifted when its median passes this share of one sample's limit.
_FILE_SHIFT = 0.35
_FEWEST_IN_A_FILE = 8
# Past this share of the limit, a shift must not decide a call. Few ordinary samples show both.
_DOUBTFUL_SHIFT = 0.7


@dataclass(frozen=True)
class Limits:
    """The most that an ordinary sample shows, and any weights of the features in its shift."""

    shift: float
    distance: float
    blank_share: float
    weights: NDArray | None


class Oddness(NamedTuple):
    """In standard deviations from the nearest class: the mean, and the root mean square."""

    shift: NDArray
    distance: NDArray
    n_seen: NDArray


@dataclass(frozen=True, eq=False)
class TrainingRange(Step):
    """A summary of `n_samples`. It changes no value.

    Attributes
    ----------
    lowest, highest, spread : ndarray of shape (n_features,)
        The last is the standard deviation within a class.
    means : ndarray of shape (n_classes, n_features)
    shares : ndarray of shape (n_classes,)
    limits : Limits, optional
    """

    tag = "training_range"
    per_feature = ("lowest", "highest", "means", "spread")

    lowest: NDArray
    highest: NDArray
    n_samples: int
    means: NDArray
    spread: NDArray
    shares: NDArray
    limits: Limits | None = None

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        return values

    def for_columns(self, columns: NDArray) -> Self:
        is_all = len(columns) == len(self.spread)
        return replace(super().for_columns(columns), limits=self.limits if is_all else None)

    def is_sound(self, n_columns: int) -> bool:
        ends = np.array([x.shape == (n_columns,) for x in (self.lowest, self.highest, self.spread)])
        weights = self.limits.weights if self.limits else None
        return bool(
            ends.all()
            and self.means.shape == (len(self.shares), n_columns)
            and not np.isinf([self.lowest, self.highest]).any()
            and np.isfinite(self.means).all()
            and (self.spread > 0).all()
            and (self.shares > 0).all()
            and (weights is None or (weights.shape == (n_columns,) and np.isfinite(weights).all()))
            and 0 < self.n_samples < 2**53
        )

    def limited_by(self, training: NDArray, is_weighted: bool = False) -> Self:
        """Return the step with limits that hardly any sample like these rows would pass.

        If `is_weighted`, the shift is that of `_least_squares`, and otherwise a plain mean.
        """
        n_seen = (~np.isnan(training)).sum(axis=1)
        z = from_nearest(training, self.means, self.spread, _CLIP)[1][n_seen > 0]
        if len(n_seen := n_seen[n_seen > 0]) < _FEWEST_FOR_LIMITS:
            return self
        weights, sums = _least_squares(z, self.spread) if is_weighted else (None, z.sum(axis=1))
        measures = np.array([np.abs(sums) / n_seen, np.sqrt(np.einsum("ij,ij->i", z, z) / n_seen)])
        # The means and spreads were fitted to these very rows, so new ones lie farther out.
        # In a tiny study the features were also chosen for spreads that are small by chance.
        n = self.n_samples
        optimism = 1 + 3 * len(self.shares) / n + (_FEWEST_FOR_LIMITS / n) ** 2
        middle, top = _row_medians(measures), measures.max(axis=1)
        spread = 1.4826 * _row_medians(np.abs(measures - middle[:, None]))
        # However steady a few samples look, a mean of independent features varies this much.
        least = _CHANCE_DEVIATIONS / np.sqrt(training.shape[1]), 0
        bounds = np.maximum(middle + _LIMIT_DEVIATIONS * spread, _LIMIT_MARGIN * top)
        shift, distance = (optimism * np.maximum(bounds, least)).tolist()
        blanks = has_reason(training, Gap.UNEXPLAINED).sum(axis=1).max() / training.shape[1]
        return replace(self, limits=Limits(shift, distance, float(blanks), weights))

    def oddness(self, values: NDArray) -> Oddness:
        _, z = from_nearest(values, self.means, self.spread, _CLIP)
        n_seen, weights = (~np.isnan(values)).sum(axis=1), self.limits and self.limits.weights
        count = np.maximum(n_seen, 1)
        shift = (z.sum(axis=1) if weights is None else z @ weights) / count
        return Oddness(shift, np.sqrt(np.einsum("ij,ij->i", z, z) / count), n_seen)

    def beyond_limits(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Flag the rows that are shifted as a whole, and those that are far from every class."""
        shift, distance, n_seen = self.oddness(values)
        if self.limits is None:
            return n_seen < 0, n_seen < 0
        leeway = self._leeway(n_seen, self.limits)
        return np.abs(shift) > leeway * self.limits.shift, distance > leeway * self.limits.distance

    def doubtful_shifts(self, values: NDArray) -> NDArray:
        """Return the constant that seems added to each row's values, or 0 if it may be chance."""
        if self.limits is None:
            return np.zeros(len(values))
        shift, _, n_seen = self.oddness(values)
        least = _DOUBTFUL_SHIFT * self._leeway(n_seen, self.limits) * self.limits.shift
        return np.where(np.abs(shift) > least, shift / (1 / self.spread).mean(), 0)

    def is_shifted_together(self, values: NDArray) -> bool:
        """Tell whether most rows share a shift, which may be too small to show in one of them."""
        shift, _, n_seen = self.oddness(values)
        shifts = shift[n_seen >= _FEWEST_FEATURES_JUDGED]
        if self.limits is None or len(shifts) < _FEWEST_IN_A_FILE:
            return False
        return bool(np.abs(np.median(shifts)) > _FILE_SHIFT * self.limits.shift)

    @property
    def widths(self) -> NDArray:
        return np.maximum(self.highest - self.lowest, 2 * self.spread)

    def implausible(self, values: NDArray) -> NDArray:
        """Flag the cells that lie absurdly far out, in rows that are otherwise ordinary."""
        is_absurd = self._excess(values) > IMPLAUSIBLE_RANGES * self.widths
        return is_absurd & (2 * is_absurd.sum(axis=1) < (~np.isnan(values)).sum(axis=1))[:, None]

    def too_blank(self, values: NDArray) -> NDArray:
        """Flag the rows with far more unexplained gaps than any training sample had."""
        most = 1.0 if self.limits is None else self.limits.blank_share
        count = has_reason(values, Gap.UNEXPLAINED).sum(axis=1)
        return count > max((most + (1 - most) / 3) * values.shape[1], most * values.shape[1] + 1)

    def far_outside(self, values: NDArray) -> NDArray:
        """Flag the rows that cannot be on the scale of the training data."""
        seen, excess = np.maximum((~np.isnan(values)).sum(axis=1), 1), self._excess(values)
        outside = (excess > 0).sum(axis=1)
        distant = (excess > _FAR_RANGES * (self.highest - self.lowest)).sum(axis=1)
        unlikely = self._beyond_chance(outside, seen)
        return (unlikely & (outside > seen / 2)) | (distant >= seen / 2)

    def _leeway(self, n_seen: NDArray, limits: Limits) -> NDArray:
        """A mean over fewer features varies more."""
        usual = len(self.spread) * (1 - limits.blank_share / 2)
        leeway = np.sqrt(np.maximum(usual / np.maximum(n_seen, 1), 1))
        return np.where(n_seen < _FEWEST_FEATURES_JUDGED, np.inf, leeway)

    def _excess(self, values: NDArray) -> NDArray:
        return np.maximum(self.lowest - values, values - self.highest)

    def _beyond_chance(self, outside: NDArray, seen: NDArray) -> NDArray:
        # A new value is the lowest or highest of n + 1 with chance 2 / (n + 1). Chernoff's bound
        # then gives the chance of this share.
        usual = 2 / (self.n_samples + 2)
        s = np.clip(outside / np.maximum(seen, 1), 1e-12, 1 - 1e-12)
        divergence = s * np.log(s / usual) + (1 - s) * np.log((1 - s) / (1 - usual))
        return (s > max(0.5, usual)) & (seen * divergence > -np.log(_FAR_CHANCE))


def from_nearest(
    values: NDArray, means: NDArray, spread: NDArray, clip: float
) -> tuple[NDArray, NDArray]:
    """Return each row's nearest class, and its clipped standard deviations from it: 0 at a gap."""
    centers, is_gap = (means - means[0]) / spread, np.isnan(values)
    # One wild value must not choose the class.
    ends = centers.min(axis=0) - clip, centers.max(axis=0) + clip
    scaled = ((values - means[0]) / spread).clip(*ends)
    scaled[is_gap] = 0
    # The squared distance over the features seen, less the part that all classes share.
    nearest = (~is_gap @ (centers**2).T - 2 * scaled @ centers.T).argmin(axis=1)
    z = (scaled - centers[nearest]).clip(-clip, clip)
    z[is_gap] = 0
    return nearest, z


def _least_squares(z: NDArray, spread: NDArray) -> tuple[NDArray, NDArray]:
    """Return the weights that best find a constant added to all values, and each row's sum.

    They are those of generalised least squares, C^-1 u with u = 1 / spread, for a shrunken
    correlation C. So what features share by nature cancels, and a shift does not. A row's own
    sum is the one with that row left out of C, by Sherman and Morrison's formula.
    """
    u, part = 1 / spread, (1 - _SHRINKAGE) / len(z)
    precision = np.linalg.inv(part * (z.T @ z) + _SHRINKAGE * np.eye(len(u)))
    weights = precision @ u
    weights *= u.sum() / (weights @ u)  # As large as a plain sum of the same shift.
    leverage = part * np.einsum("ij,ij->i", z @ precision, z)
    return weights, z @ weights / (1 - leverage)


def _row_medians(values: NDArray) -> NDArray:
    """`np.median` takes several times as long on so few values."""
    ascending, n = np.sort(values), values.shape[1]
    return (ascending[:, (n - 1) // 2] + ascending[:, n // 2]) / 2
