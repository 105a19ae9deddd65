"""What every method is computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments.covariance import Explicit, Shrunk, noise_share
from adalda.solver import Covariance

# The shrinkage is judged on about as many features as a program comes to use.
_STRONGEST = 60
# However few the samples, some correlation stays unless it is seen to be noise.
_LARGEST_FLOOR = 0.8
# A margin on the error that gaps add, which the program would otherwise exploit.
_GAP_MARGIN = 1.5
# The programs of one pair of classes cost as much as this many entries of the correlation matrix.
# For many pairs it is cheaper to form all of it once, up to a width at which it takes 200 MB.
_ENTRIES_PER_PAIR = 30_000
_WIDEST_FORMED = 5000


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

    @cached_property
    def log_p(self) -> float:
        return float(np.log(np.count_nonzero(self.usable) or 1))

    @cached_property
    def separation(self) -> NDArray:
        """Each feature's sum of squares between the classes, over its variance within them."""
        seen = np.maximum(self.counts.sum(axis=0), 1)
        offsets = self.means - np.einsum("kj,kj->j", self.counts, self.means) / seen
        offsets /= self.scale
        return np.einsum("kj,kj,kj->j", self.counts, offsets, offsets)

    def strongest(self, count: int) -> NDArray:
        """Return up to this many usable features of the highest `separation`, in no order."""
        separation = np.where(self.usable, self.separation, -1.0)
        best = separation.argpartition(max(len(separation) - count, 0))[-count:]
        return best[self.usable[best]]

    @property
    def unshrunk(self) -> Covariance:
        return self.correlation.R if isinstance(self.correlation, Shrunk) else self.correlation

    def difference(self, a: list[int], b: int) -> NDArray:
        """Return (mean_b - mean of the classes a) / scale, and zero where either is unknown."""
        if len(a) == 1:
            seen, mean = self.counts[a[0]], self.means[a[0]]
        else:
            seen = self.counts[a].sum(axis=0)
            mean = np.einsum("kj,kj->j", self.counts[a], self.means[a]) / np.maximum(seen, 1)
        d = self.means[b] - mean
        d /= self.scale
        if self.has_gaps or not self.sizes.all():
            d *= seen * self.counts[b] > 0
        return d

    @cached_property
    def share_seen(self) -> float:
        """The share of the usable features' values that are not gaps."""
        if not self.has_gaps or not self.usable.any():
            return 1.0
        return float(self.counts.sum(axis=0)[self.usable].mean() / self.sizes.sum())

    def shrunk(self, intensity: float | str) -> Self:
        """Move the correlations this far toward zero, or as far as "auto" finds right."""
        (K, p), R = self.means.shape, self.correlation
        lift = np.zeros(p)
        if isinstance(intensity, str):
            intensity, lift = self._automatic_shrinkage()
        if p <= _WIDEST_FORMED and p * p < _ENTRIES_PER_PAIR * K * (K - 1) / 2:
            R = Explicit(R.block(np.arange(p)), np.ones(p))
        return replace(self, correlation=Shrunk(R, intensity, lift), shrinkage=intensity)

    def _automatic_shrinkage(self) -> tuple[float, NDArray]:
        """Return an intensity and a lift of the diagonal. Both vanish as n grows.

        The intensity is the largest of three: the share of noise in the strongest features'
        correlations; sqrt(2 log p / n), the largest error among all of them; and the size of the
        error that pairwise counts add, which makes S indefinite. With gaps, the lift also damps
        the features whose large d_j is partly luck.
        """
        (K, p), n = self.means.shape, self.sizes.sum()
        seen, between = self.counts.sum(axis=0), self.separation
        if len(strongest := self.strongest(_STRONGEST)) < 2:
            return 1.0, np.zeros(p)
        together = np.outer(seen[strongest], seen[strongest]) / n
        noise = noise_share(self.correlation.block(strongest), together - K)
        n_pair = together.mean()
        largest_error = np.sqrt(2 * self.log_p * n / n_pair / max(np.sort(self.sizes)[-2], 1))
        indefinite = _GAP_MARGIN * np.sqrt(len(strongest) * max(n - n_pair, 0) / n_pair / n)
        indefinite /= 1 + indefinite
        intensity = max(noise, min(largest_error, _LARGEST_FLOOR), indefinite)
        return float(intensity), between * (_GAP_MARGIN * indefinite) / np.maximum(seen, 1)
