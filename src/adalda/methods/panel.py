"""What a method returns: class scores on a few standardised features, and their way to a rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.rule import LinearRule
from adalda.storage import Matrix

# The rule keeps this many components of the correlation, which is too few to give back samples.
_MOST_COMPONENTS = 15
_LEAST_NOISE = 0.02


@dataclass(frozen=True, eq=False)
class Panel:
    """Log-likelihoods ``(x[features] - center) / scale @ weights.T + offsets``, before priors.

    `covariance` is that of the standardised features within a class, or None to take them as
    independent. Features are sorted.
    """

    features: NDArray
    center: NDArray
    scale: NDArray
    weights: NDArray
    offsets: NDArray
    covariance: NDArray | None

    def scores(self, X: Matrix) -> NDArray:
        weights = (self.weights / self.scale).T
        strips = [(x - self.center) @ weights for _, x in X.row_strips(self.features)]
        return np.concatenate(strips) + self.offsets

    def rule(
        self,
        priors: NDArray,
        n_samples: int,
        X: Matrix | None,
        knee: NDArray | None = None,
        undetected: NDArray | None = None,
    ) -> tuple[NDArray, LinearRule]:
        """Return the features that have a weight, and the rule on them in the units of X."""
        used = self.weights.any(axis=0)
        features, center, scale = self.features[used], self.center[used], self.scale[used]
        weights = self.weights[:, used] / scale
        loadings, noise = np.zeros((len(features), 0)), np.ones(len(features))
        if self.covariance is not None:
            loadings, noise = _factor_form(self.covariance[used][:, used], n_samples)
        if X is None:
            reach = np.sqrt(2 * np.log(n_samples)) * scale
            lowest, highest = center - 2 * reach, center + 2 * reach
        else:
            ends = [[np.fmin.reduce(x), np.fmax.reduce(x)] for _, x in X.row_strips(features)]
            lowest, highest = np.fmin.reduce(ends)[0], np.fmax.reduce(ends)[1]
        return features, LinearRule(
            weights=weights,
            intercepts=self.offsets - weights @ center + np.log(priors),
            priors=priors,
            knee=np.zeros(len(features)) if knee is None else knee[features],
            undetected=np.full(len(features), np.nan)
            if undetected is None
            else undetected[features],
            center=center,
            noise=noise * scale**2,
            loadings=loadings * scale[:, None],
            lowest=lowest,
            highest=highest,
            n_samples=n_samples,
        )


def _factor_form(covariance: NDArray, n_samples: int) -> tuple[NDArray, NDArray]:
    """Approximate a covariance by loadings @ loadings.T + diag(noise), by probabilistic PCA."""
    k, variances = len(covariance), np.diag(covariance)
    rank = min(k - 1, n_samples // 3, _MOST_COMPONENTS)
    if rank < 1:
        return np.zeros((k, 0)), variances.copy()
    start = covariance[:, np.linspace(0, k - 1, rank + 1).astype(int)]
    basis = np.linalg.qr(covariance @ (covariance @ start))[0]
    values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
    rest = max(variances.sum() - values[1:].sum(), 0) / (k - rank)
    loadings = basis @ vectors[:, 1:] * np.sqrt(np.maximum(values[1:] - rest, 0))
    return loadings, np.maximum(variances - (loadings**2).sum(axis=1), _LEAST_NOISE * variances)
