"""What every method is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments.covariance import Shrunk, shrinkage_intensity
from adalda.solver import Covariance

_STRONGEST = 60


@dataclass(frozen=True, eq=False)
class Moments:
    """The first two moments of K classes with a common covariance.

    Attributes
    ----------
    sizes : ndarray of shape (K,)
        The number of samples in each class.
    counts, means : ndarray of shape (K, p)
        How many values of a feature are seen in a class, and their mean.
    scale : ndarray of shape (p,)
        sqrt(S_jj), and infinity for a feature that is ignored.
    correlation : Covariance
        S_jk / (scale_j scale_k). An ignored feature has a zero row.
    shrinkage : float
        How far `correlation` has been moved toward the identity.
    """

    sizes: NDArray
    counts: NDArray
    means: NDArray
    scale: NDArray
    correlation: Covariance
    shrinkage: float = 0.0

    @cached_property
    def usable(self) -> NDArray:
        return self.scale < np.inf

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.counts.min(axis=1) < self.sizes).any())

    @property
    def unshrunk(self) -> Covariance:
        return self.correlation.R if isinstance(self.correlation, Shrunk) else self.correlation

    def difference(self, a: int, b: int) -> NDArray:
        """Return (mean_b - mean_a) / scale, and zero where either mean is unknown."""
        d = self.means[b] - self.means[a]
        d /= self.scale
        if self.has_gaps or not self.sizes.all():
            d *= self.counts[a] * self.counts[b] > 0
        return d

    def shrunk(self, intensity: float | str) -> Self:
        """Shrink the correlations. "auto" estimates the intensity on the strongest features."""
        if isinstance(intensity, str):
            K, p = self.means.shape
            between = sum(
                self.difference(a, b) ** 2 * self.counts[a] * self.counts[b]
                for a in range(K)
                for b in range(a)
            )
            strongest = np.argpartition(between, max(p - _STRONGEST, 0))[-_STRONGEST:]
            strongest = strongest[self.usable[strongest]]
            seen = self.counts[:, strongest].sum(axis=0)
            together = np.outer(seen, seen) / self.sizes.sum()
            intensity = shrinkage_intensity(self.correlation.block(strongest), together - K)
        return replace(self, correlation=Shrunk(self.correlation, intensity), shrinkage=intensity)
