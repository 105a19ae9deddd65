"""What marks each class, by which a sample of a type that training never saw is known."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.prepare.step import Step
from adalda.prepare.training_range import from_nearest

# No feature counts for more standard deviations than this, so that it takes several to flag.
_CLIP = 5.0
# A value this many standard deviations out is a code such as -999, and counts as a gap.
_ABSURD = 200.0
# The mismatch is skewed. At this many standard deviations, up to 1% of single cells lay beyond.
_LIMIT_DEVIATIONS = 3.5
# The features were chosen on the training rows. In a class of n samples, each may look better by
# this many standard deviations over n. With less, studies of 6 to 15 a class flagged too many.
_SELECTION_BIAS = 10.0
# A limit also lies just past the training rows of its class, but for one in this many.
_MARGIN, _ROWS_PER_OUTLIER = 1.01, 200


@dataclass(frozen=True, eq=False)
class Signatures(Step):
    """A one-sided check of a sample against its nearest class. It changes no value.

    With z the sample's standard deviations from that class, its mismatch is the sum over the
    features of ``max(weight * z, 0)``. A distance would count both sides, and a class's own
    samples often have far more of a marker than its mean, but seldom far less.

    Attributes
    ----------
    means, weights : ndarray of shape (n_classes, n_features)
        A weight is negative for a marker of the class, and positive for a feature that is low
        in every class.
    spread : ndarray of shape (n_features,)
    limits : ndarray of shape (n_classes,)
        The greatest mismatch of an ordinary sample, or NaN if that is not known.
    """

    tag = "signatures"
    per_feature = ("means", "weights", "spread")

    means: NDArray
    weights: NDArray
    spread: NDArray
    limits: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        return values

    def is_sound(self, n_columns: int) -> bool:
        return bool(
            self.means.shape == self.weights.shape == (*self.limits.shape, n_columns)
            and self.spread.shape == (n_columns,)
            and self.limits.size
            and np.isfinite([self.means, self.weights]).all()
            and (self.spread > 0).all()
        )

    def limited_by(self, training: NDArray) -> Self:
        """Return the step with limits from these rows.

        Each row counts for its nearest class, so that a wrong label does not widen a limit.
        """
        nearest, terms = self._terms(training)
        mismatch, n = terms.sum(axis=1), np.bincount(nearest, minlength=len(self.means))
        n = np.where(n > 1, n, np.nan)
        mean = np.bincount(nearest, mismatch, len(n)) / n
        variance = np.bincount(nearest, (mismatch - mean[nearest]) ** 2, len(n)) / (n - 1)
        bias = _SELECTION_BIAS / n * np.abs(self.weights).sum(axis=1)
        falling = (np.sort(mismatch[nearest == k])[::-1] for k in range(len(n)))
        highest = [own[len(own) // _ROWS_PER_OUTLIER] if len(own) else 0.0 for own in falling]
        usual = mean + bias + _LIMIT_DEVIATIONS * np.sqrt(variance)
        return replace(self, limits=np.maximum(usual, _MARGIN * np.array(highest)))

    def mismatched(self, values: NDArray) -> NDArray:
        """Flag the rows that pass the limit of their nearest class. A gap adds nothing.

        They must also lack its markers by as much as the mean of the classes does, which spares
        a sample that merely has a high background.
        """
        nearest, terms = self._terms(values)
        markers = np.minimum(self.weights, 0)
        lack_of_mean = (markers * (self.means.mean(axis=0) - self.means) / self.spread).sum(axis=1)
        lack = terms.sum(axis=1, where=markers[nearest] < 0)
        return (lack >= lack_of_mean[nearest]) & (terms.sum(axis=1) > self.limits[nearest])

    def _terms(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Return each row's nearest class, and each feature's part in its mismatch."""
        is_absurd = np.abs(values - self.means.mean(axis=0)) > _ABSURD * self.spread
        nearest, z = from_nearest(
            np.where(is_absurd, np.nan, values), self.means, self.spread, _CLIP
        )
        return nearest, np.maximum(self.weights[nearest] * z, 0)
