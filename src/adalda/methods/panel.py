"""What a method returns: class scores on a few standardised features, and their way to a rule."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments import Margins
from adalda.rule import LinearRule
from adalda.storage import Matrix

# The rule keeps at most this many components of the covariance: too few to give back samples.
_MOST_COMPONENTS = 15
LEAST_NOISE = 0.02
_MOST_FEATURES_FETCHED = 2000


class FactorForm(NamedTuple):
    """The covariance loadings @ loadings.T + diag(noise)."""

    loadings: NDArray
    noise: NDArray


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
    covariance: NDArray | FactorForm | None

    @classmethod
    def empty(cls, n_classes: int) -> Self:
        none, weights = np.zeros(0), np.zeros((n_classes, 0))
        return cls(none.astype(int), none, none, weights, np.zeros(n_classes), None)

    def scores(self, X: Matrix) -> NDArray:
        weights = (self.weights / self.scale).T
        strips = [(x - self.center) @ weights for _, x in X.row_strips(self.features)]
        return np.concatenate(strips) + self.offsets

    def rule(self, priors: NDArray, n_samples: int, X: Matrix | None) -> tuple[NDArray, LinearRule]:
        """Return the features that have a weight, and the rule on them. X gives their range."""
        used = np.flatnonzero(self.weights.any(axis=0))
        features, center, scale = self.features[used], self.center[used], self.scale[used]
        weights, k = self.weights[:, used] / scale, len(features)
        loadings, noise = self._factor_form(used, n_samples)
        if X is None:
            lowest, highest = _likely_range(center, scale, n_samples)
        elif k > _MOST_FEATURES_FETCHED:
            margins = Margins.of(X)
            lowest, highest = _likely_range(margins.mean[features], margins.sd[features], n_samples)
        else:
            ends = [[np.fmin.reduce(x), np.fmax.reduce(x)] for _, x in X.row_strips(features)]
            lowest, highest = np.fmin.reduce(ends)[0], np.fmax.reduce(ends)[1]
        return features, LinearRule(
            weights=weights,
            intercepts=self.offsets - weights @ center + np.log(priors),
            priors=priors,
            origin=np.zeros(k),
            knee=np.zeros(k),
            undetected=np.full(k, np.nan),
            center=center,
            noise=noise * scale**2,
            loadings=loadings * scale[:, None],
            lowest=lowest,
            highest=highest,
            n_samples=n_samples,
        )

    def _factor_form(self, used: NDArray, n_samples: int) -> FactorForm:
        if self.covariance is None:
            return FactorForm(np.zeros((len(used), 0)), np.ones(len(used)))
        if isinstance(self.covariance, FactorForm):
            return FactorForm(self.covariance.loadings[used], self.covariance.noise[used])
        return _probabilistic_pca(self.covariance[used][:, used], most_components(n_samples))


def most_components(n_samples: int) -> int:
    return min(n_samples // 3, _MOST_COMPONENTS)


def _likely_range(mean: NDArray, sd: NDArray, n: int) -> tuple[NDArray, NDArray]:
    reach = (1 + np.sqrt(2 * np.log(n))) * sd
    return mean - reach, mean + reach


def _probabilistic_pca(covariance: NDArray, rank: int) -> FactorForm:
    """Find the leading components by a short subspace iteration, and call the rest noise."""
    k, variances = len(covariance), np.diag(covariance)
    rank = min(k - 1, rank)
    if rank < 1:
        return FactorForm(np.zeros((k, 0)), variances.copy())
    start = covariance[:, np.linspace(0, k - 1, rank + 1).astype(int)]
    basis = np.linalg.qr(covariance @ (covariance @ start))[0]
    values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
    rest = max(variances.sum() - values[1:].sum(), 0) / (k - rank)
    loadings = basis @ vectors[:, 1:] * np.sqrt(np.maximum(values[1:] - rest, 0))
    noise = np.maximum(variances - (loadings**2).sum(axis=1), LEAST_NOISE * variances)
    return FactorForm(loadings, noise)
