"""The change of each feature that precedes a fit: compressing its tails, and filling its gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments.censored import undetected_values
from adalda.moments.margins import Margins
from adalda.rule import LinearRule
from adalda.rule.linear import compress
from adalda.storage import Matrix

_ROWS_SAMPLED = 2000


@dataclass(frozen=True, eq=False)
class Reshaping:
    """For each feature: the arguments of `compress`, and what a gap then stands for, or NaN."""

    origin: NDArray
    knee: NDArray
    undetected: NDArray

    @classmethod
    def none(cls, p: int) -> Self:
        return cls(np.zeros(p), np.zeros(p), np.full(p, np.nan))

    def compressing(self, margins: Margins, skewness: float) -> Self:
        """Bend each feature half a standard deviation from its mode, which skewness shifts."""
        knee = margins.sd / 2
        return replace(self, origin=margins.mean - np.clip(skewness, -1, 1) * knee, knee=knee)

    def censoring(self, X: Matrix) -> Self:
        """Read each gap as a value below the detection limit."""
        return replace(self, undetected=undetected_values(self.applied(X)))

    def applied(self, X: Matrix) -> Matrix:
        """Return the reshaped data, less the image of zero, so that sparse data stays sparse."""
        if not self.knee.any() and np.isnan(self.undetected).all():
            return X
        parameters = np.array([self.origin, self.knee, self._image_of_zero(), self.undetected])
        return X.transformed(_reshape, parameters)

    def restored(self, features: NDArray, rule: LinearRule) -> tuple[NDArray, LinearRule]:
        """Turn a rule for the applied data into one for X."""
        shift = self._image_of_zero(features)
        return features, replace(
            rule,
            intercepts=rule.intercepts - rule.weights @ shift,
            center=rule.center + shift,
            origin=self.origin[features],
            knee=self.knee[features],
            undetected=self.undetected[features] + shift,
        )

    def _image_of_zero(self, features: NDArray | slice = slice(None)) -> NDArray:
        knee = self.knee[features]
        return compress(np.zeros(len(knee)), self.origin[features], knee)


def skewness_if_heavy_tailed(X: Matrix, labels: NDArray, usable: NDArray) -> float | None:
    """Return the typical skewness within a class, or None if the tails pass as Gaussian."""
    rows = np.arange(0, len(labels), 1 + len(labels) // _ROWS_SAMPLED)
    Z, labels = X.sample_of_columns(usable)[rows], labels[rows]
    seen = ~np.isnan(Z)
    members = np.eye(labels.max() + 1)[labels]
    Z = np.where(seen, Z, 0.0)
    Z = (Z - members @ (members.T @ Z / np.maximum(members.T @ seen, 1))) * seen
    count, norm = seen.sum(axis=0), np.sqrt((Z**2).sum(axis=0))
    if not (informative := (norm > 0) & (count >= 8)).any():
        return None
    Z, count = Z[:, informative] / norm[informative], count[informative]
    squares = Z * Z
    excess = count * (squares * squares).sum(axis=0) - 3 * (count - 1) / (count + 1)
    # Correlated features share their outliers, so their mean kurtosis varies more.
    standard_error = np.sqrt(24 / count.mean() * np.mean(np.square(np.square(Z.T @ Z))))
    if excess.mean() < 0.3 + 4 * standard_error:
        return None
    return float(np.median(np.sqrt(count) * (squares * Z).sum(axis=0)))


def _reshape(
    values: NDArray, origin: NDArray, knee: NDArray, image_of_zero: NDArray, undetected: NDArray
) -> NDArray:
    return np.where(np.isnan(values), undetected, compress(values, origin, knee) - image_of_zero)
