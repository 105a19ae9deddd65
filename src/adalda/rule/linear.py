"""The linear score on a panel of features, for complete rows and for rows with gaps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A sample is far outside when most of its panel is beyond the training range, and chance would
# put it there less often than this, or when its typical value is this many ranges away.
_FAR_CHANCE = 1e-6
_FAR_RANGES = 2.0


def softmax(scores: NDArray) -> NDArray:
    """Turn each row of class scores into probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def compress(values: NDArray, origin: NDArray, knee: NDArray) -> NDArray:
    """Return asinh((x - origin) / knee): linear within a knee of the origin, logarithmic beyond.

    A feature whose knee is 0 stays as it is.
    """
    bent = knee > 0
    if not bent.any():
        return values
    return np.where(bent, np.arcsinh((values - origin) / np.where(bent, knee, 1.0)), values)


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Class scores that are linear in a panel of k features.

    A complete row x scores ``compress(x, origin, knee) @ weights.T + intercepts``, and the
    softmax of that gives the probabilities. Methods take the panel's columns only, with NaN for
    a gap.

    Attributes
    ----------
    weights : ndarray of shape (n_classes, k)
    intercepts, priors : ndarray of shape (n_classes,)
    origin, knee : ndarray of shape (k,)
        See `compress`. The knee is zero where a feature is used as it comes.
    undetected : ndarray of shape (k,)
        The compressed value that a gap stands for, if gaps are below a detection limit.
        NaN where a gap says nothing about the value.
    center, noise : ndarray of shape (k,)
    loadings : ndarray of shape (k, r)
        The mean of the compressed features, and their within-class covariance
        ``loadings @ loadings.T + diag(noise)``. Only rows with gaps need these.
    lowest, highest : ndarray of shape (k,)
        The range of the training data, uncompressed.
    n_samples : int
        The number of training samples.
    """

    weights: NDArray
    intercepts: NDArray
    priors: NDArray
    origin: NDArray
    knee: NDArray
    undetected: NDArray
    center: NDArray
    noise: NDArray
    loadings: NDArray
    lowest: NDArray
    highest: NDArray
    n_samples: int

    def scores(self, values: NDArray, measured: NDArray | None = None) -> NDArray:
        """Return class scores of shape (n_rows, n_classes).

        `measured` broadcasts against `values`, and is False where nobody looked: an absent
        column, or a row with nothing observed. Such a gap is never read as a low value.
        """
        deviations = self.deviations(values, measured)
        at_center = self.intercepts + self.weights @ self.center
        scores = deviations @ self.weights.T + at_center
        if len(incomplete := np.flatnonzero(np.isnan(deviations).any(axis=1))):
            # Weights that average zero over the classes make the fall back to the priors symmetric.
            weights, log_priors = self.weights - self.priors @ self.weights, np.log(self.priors)
            offsets = at_center - log_priors
            offsets -= self.priors @ (offsets + self._half_variances(weights))
            for row in incomplete:
                scores[row] = self._marginal_score(deviations[row], weights, offsets) + log_priors
        return scores

    def deviations(self, values: NDArray, measured: NDArray | None = None) -> NDArray:
        """Return the compressed values less their centre, with NaN for uninformative gaps."""
        compressed = compress(values, self.origin, self.knee)
        below_limit = np.isnan(values) if measured is None else np.isnan(values) & measured
        return np.where(below_limit, self.undetected, compressed) - self.center

    def far_outside(self, values: NDArray) -> NDArray:
        """Flag the rows that cannot be on the scale of the training data."""
        seen = np.maximum((~np.isnan(values)).sum(axis=1), 1)
        excess = np.maximum(self.lowest - values, values - self.highest)
        outside = (excess > 0).sum(axis=1)
        distant = (excess > _FAR_RANGES * (self.highest - self.lowest)).sum(axis=1)
        # A short panel proves little in one row, so the rows also testify together.
        unlikely = self._beyond_chance(outside, seen) | self._beyond_chance(
            outside.sum(), seen.sum()
        )
        return (unlikely & (outside > seen / 2)) | (distant >= seen / 2)

    def _beyond_chance(self, outside: NDArray, seen: NDArray) -> NDArray:
        # A new value is the lowest or highest of n + 1 with chance 2 / (n + 1). Chernoff's bound
        # then gives the chance of this share.
        usual = 2 / (self.n_samples + 2)
        s = np.clip(outside / np.maximum(seen, 1), 1e-12, 1 - 1e-12)
        divergence = s * np.log(s / usual) + (1 - s) * np.log((1 - s) / (1 - usual))
        return (s > max(0.5, usual)) & (seen * divergence > -np.log(_FAR_CHANCE))

    def _half_variances(self, weights: NDArray) -> NDArray:
        return (((weights @ self.loadings) ** 2).sum(axis=1) + weights**2 @ self.noise) / 2

    def _marginal_score(self, deviation: NDArray, weights: NDArray, offsets: NDArray) -> NDArray:
        """Score one row by Bayes' rule on its observed features alone.

        The rule is Bayes' for Gaussian classes with means ``center + covariance @ w``. Dropping
        features from that model replaces w by its regression on the features that remain, and
        scales the offset by the share of the score's variance that they explain.
        """
        seen = ~np.isnan(deviation)
        loadings, noise = self.loadings[seen], self.noise[seen]
        scaled = loadings / noise[:, None]
        lost = weights[:, ~seen] @ self.loadings[~seen]
        precision = np.eye(loadings.shape[1]) + loadings.T @ scaled
        kept = weights[:, seen] + np.linalg.solve(precision, lost.T).T @ scaled.T
        explained = (((kept @ loadings) ** 2).sum(axis=1) + kept**2 @ noise) / 2
        total = self._half_variances(weights)
        share = np.divide(explained, total, out=np.zeros_like(total), where=total > 0)
        return kept @ deviation[seen] + share * offsets
