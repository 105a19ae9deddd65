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
_IMPLAUSIBLE_RANGES = 5.0
# No feature adds more than this many standard deviations to a sample's oddness.
_CLIP = 4.0
# A limit lies this many robust standard deviations out, and this far past the training samples.
_LIMIT_DEVIATIONS = 4.5
_LIMIT_MARGIN = 1.2
_CHANCE_DEVIATIONS = 3.3  # One normal value in a thousand lies beyond.
_FEWEST_FOR_LIMITS = 10
_FEWEST_FEATURES_JUDGED = 4
# A whole file is shifted when its median passes this share of one sample's limit.
_FILE_SHIFT = 0.45
_FEWEST_IN_A_FILE = 8


@dataclass(frozen=True)
class Limits:
    """The most that an ordinary sample shows. See `TrainingRange.oddness` for the first two."""

    shift: float
    distance: float
    blank_share: float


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
        return bool(
            ends.all()
            and self.means.shape == (len(self.shares), n_columns)
            and not np.isinf([self.lowest, self.highest]).any()
            and np.isfinite(self.means).all()
            and (self.spread > 0).all()
            and (self.shares > 0).all()
            and 0 < self.n_samples < 2**53
        )

    def limited_by(self, training: NDArray) -> Self:
        """Return the step with limits that hardly any sample like these rows would pass."""
        shift, distance, n_seen = self.oddness(training)
        measures = np.array([np.abs(shift), distance])[:, n_seen > 0]
        if measures.shape[1] < _FEWEST_FOR_LIMITS:
            return self
        # The means and spreads were fitted to these very rows, so new ones lie farther out.
        # In a tiny study the features were also chosen for spreads that are small by chance.
        n = self.n_samples
        optimism = 1 + 3 * len(self.shares) / n + (_FEWEST_FOR_LIMITS / n) ** 2
        middle, top = _row_medians(measures), measures.max(axis=1)
        spread = 1.4826 * _row_medians(np.abs(measures - middle[:, None]))
        # However steady a few samples look, a mean of independent features varies this much.
        least = _CHANCE_DEVIATIONS / np.sqrt(training.shape[1]), 0
        bounds = middle + _LIMIT_DEVIATIONS * spread, _LIMIT_MARGIN * top, least
        ends = optimism * np.max(bounds, axis=0)
        blanks = has_reason(training, Gap.UNEXPLAINED).sum(axis=1).max() / training.shape[1]
        return replace(self, limits=Limits(*np.array([*ends, blanks]).tolist()))

    def oddness(self, values: NDArray) -> Oddness:
        z, is_gap = values / self.spread, np.isnan(values)
        sums, squares = np.empty((2, len(self.means), len(values)))
        for k, means in enumerate(self.means / self.spread):
            deviations = (z - means).clip(-_CLIP, _CLIP)
            deviations[is_gap] = 0
            sums[k] = deviations.sum(axis=1)
            squares[k] = np.einsum("ij,ij->i", deviations, deviations)
        nearest = squares.argmin(axis=0), np.arange(len(z))
        n_seen = z.shape[1] - is_gap.sum(axis=1)
        count = np.maximum(n_seen, 1)
        return Oddness(sums[nearest] / count, np.sqrt(squares[nearest] / count), n_seen)

    def beyond_limits(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Flag the rows that are shifted as a whole, and those that are far from every class."""
        shift, distance, n_seen = self.oddness(values)
        if self.limits is None:
            return n_seen < 0, n_seen < 0
        # A mean over fewer features varies more.
        usual = values.shape[1] * (1 - self.limits.blank_share / 2)
        leeway = np.sqrt(np.maximum(usual / np.maximum(n_seen, 1), 1))
        leeway[n_seen < _FEWEST_FEATURES_JUDGED] = np.inf
        return np.abs(shift) > leeway * self.limits.shift, distance > leeway * self.limits.distance

    def is_shifted_together(self, values: NDArray) -> bool:
        """Tell whether most rows share a shift, which may be too small to show in one of them."""
        shift, _, n_seen = self.oddness(values)
        shifts = shift[n_seen >= _FEWEST_FEATURES_JUDGED]
        if self.limits is None or len(shifts) < _FEWEST_IN_A_FILE:
            return False
        return bool(np.abs(np.median(shifts)) > _FILE_SHIFT * self.limits.shift)

    def implausible(self, values: NDArray) -> NDArray:
        """Flag the cells that lie absurdly far out, in rows that are otherwise ordinary."""
        width = np.maximum(self.highest - self.lowest, 2 * self.spread)
        is_absurd = self._excess(values) > _IMPLAUSIBLE_RANGES * width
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

    def _excess(self, values: NDArray) -> NDArray:
        return np.maximum(self.lowest - values, values - self.highest)

    def _beyond_chance(self, outside: NDArray, seen: NDArray) -> NDArray:
        # A new value is the lowest or highest of n + 1 with chance 2 / (n + 1). Chernoff's bound
        # then gives the chance of this share.
        usual = 2 / (self.n_samples + 2)
        s = np.clip(outside / np.maximum(seen, 1), 1e-12, 1 - 1e-12)
        divergence = s * np.log(s / usual) + (1 - s) * np.log((1 - s) / (1 - usual))
        return (s > max(0.5, usual)) & (seen * divergence > -np.log(_FAR_CHANCE))


def _row_medians(values: NDArray) -> NDArray:
    """`np.median` takes several times as long on so few values."""
    ascending, n = np.sort(values), values.shape[1]
    return (ascending[:, (n - 1) // 2] + ascending[:, n // 2]) / 2
