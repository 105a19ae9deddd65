"""What a method returns: class scores on a few standardised features, and their way to a rule."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.methods.evidence import belief
from adalda.model import LinearRule
from adalda.storage import Matrix

# The rule keeps at most this many components of the covariance: too few to give back samples.
_MOST_COMPONENTS = 15
LEAST_NOISE = 0.02


class FactorForm(NamedTuple):
    """The covariance loadings @ loadings.T + diag(noise)."""

    loadings: NDArray
    noise: NDArray


@dataclass(frozen=True, eq=False)
class Discriminant:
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

    def pruned(self) -> Self:
        """Return the same scores without the features that have no weight."""
        used, covariance = np.flatnonzero(self.weights.any(axis=0)), self.covariance
        if isinstance(covariance, FactorForm):
            covariance = FactorForm(covariance.loadings[used], covariance.noise[used])
        elif covariance is not None:
            covariance = covariance[used][:, used]
        own = self.features[used], self.center[used], self.scale[used], self.weights[:, used]
        return type(self)(*own, self.offsets, covariance)

    def doubted(self, p_value: float, n_samples: int) -> Self:
        """Return the same ranking, with as much confidence as this evidence allows."""
        factor = belief(p_value, n_samples)
        return replace(self, weights=factor * self.weights, offsets=factor * self.offsets)

    def rule(self, priors: NDArray, n_samples: int) -> LinearRule:
        """Return the rule in the features' own units."""
        weights, (loadings, noise) = self.weights / self.scale, self._factor_form(n_samples)
        return LinearRule(
            weights=weights,
            intercepts=self.offsets - weights @ self.center + np.log(priors),
            priors=priors,
            center=self.center,
            noise=noise * self.scale**2,
            loadings=loadings * self.scale[:, None],
        )

    def _factor_form(self, n_samples: int) -> FactorForm:
        if self.covariance is None:
            return FactorForm(np.zeros((len(self.features), 0)), np.ones(len(self.features)))
        if isinstance(self.covariance, FactorForm):
            return self.covariance
        return _probabilistic_pca(self.covariance, most_components(n_samples))


def most_components(n_samples: int) -> int:
    return min(n_samples // 3, _MOST_COMPONENTS)


def _probabilistic_pca(covariance: NDArray, rank: int) -> FactorForm:
    """Find the leading components by a short subspace iteration, and call the rest noise."""
    k, variances = len(covariance), np.diag(covariance)
    rank = min(k - 1, rank)
    if rank < 1:
        return FactorForm(np.zeros((k, 0)), variances.copy())
    start = covariance[:, np.argsort((covariance**2).sum(axis=0))[-rank - 1 :]]
    basis = np.linalg.qr(covariance @ (covariance @ start))[0]
    values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
    rest = max(variances.sum() - values[1:].sum(), 0) / (k - rank)
    loadings = basis @ vectors[:, 1:] * np.sqrt(np.maximum(values[1:] - rest, 0))
    noise = np.maximum(variances - (loadings**2).sum(axis=1), LEAST_NOISE * variances)
    return FactorForm(loadings, noise)
