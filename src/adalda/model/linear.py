"""The linear score on a panel of features, for complete rows and for rows with gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray


def softmax(scores: NDArray) -> NDArray:
    """Turn each row of class scores into probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Class scores that are linear in a panel of k prepared features.

    A complete row x scores ``x @ weights.T + intercepts``, and the softmax of that gives the
    probabilities.

    Attributes
    ----------
    weights : ndarray of shape (n_classes, k)
    intercepts, priors : ndarray of shape (n_classes,)
    center, noise : ndarray of shape (k,)
    loadings : ndarray of shape (k, r)
        The mean of the features, and their within-class covariance
        ``loadings @ loadings.T + diag(noise)``. Only rows with gaps need these.
    """

    weights: NDArray
    intercepts: NDArray
    priors: NDArray
    center: NDArray
    noise: NDArray
    loadings: NDArray

    @property
    def variances(self) -> NDArray:
        """Of each feature within a class."""
        return self.noise + (self.loadings**2).sum(axis=1)

    def scaled(self, factor: float) -> Self:
        """Return the rule with its scores multiplied, which changes its confidence alone."""
        return replace(self, weights=factor * self.weights, intercepts=factor * self.intercepts)

    def scores(self, values: NDArray) -> NDArray:
        """Return class scores (n, n_classes) for the panel's values (n, k), with NaN for a gap."""
        deviations = values - self.center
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
        is_weighed = total > 1e-20 * total.max()  # A class may have nothing but rounding.
        share = np.divide(explained, total, out=np.zeros_like(total), where=is_weighed)
        return kept @ deviation[seen] + share * offsets
