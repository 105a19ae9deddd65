"""Stored data, centred and scaled without regard to class, with gaps at the mean."""

import numpy as np
from numpy.typing import NDArray

from adalda.moments.margins import Margins
from adalda.storage import Matrix


class Standardized:
    """Z = (X - center) * weight, where an ignored feature has weight zero.

    Normal scores are not scaled again: that would inflate a feature that is mostly ties.

    Attributes
    ----------
    squares : ndarray of shape (p,)
        The sum of squares of each column of Z.
    """

    def __init__(self, X: Matrix, usable: NDArray, rescale: bool = True) -> None:
        margins = Margins.of(X)
        self.X, self.center, self.usable = X, margins.mean, usable & (margins.sd > 0)
        scale = margins.sd if rescale else 1.0
        self.weight = np.divide(1, scale, out=np.zeros(len(usable)), where=self.usable)
        self.squares = margins.count * (margins.sd * self.weight) ** 2
        self.n, self.n_usable = X.shape[0], int(self.usable.sum())

    def scores(self, V: NDArray) -> NDArray:
        """Return Z V', of shape (n, c)."""
        return self.X.product(V * self.weight, self.center)

    def directions(self, A: NDArray) -> NDArray:
        """Return A'Z, of shape (c, p)."""
        V = self.X.transposed_product(A, self.center)
        V *= self.weight
        return V

    def columns(self, features: NDArray) -> NDArray:
        Z = self.X.columns(features)
        Z -= self.center[features]
        Z *= self.weight[features]
        Z[np.isnan(Z)] = 0.0
        return Z

    def leading(self, merit: NDArray, count: int) -> NDArray:
        """Return the usable features of the highest merit, the best first."""
        count, merit = min(count, self.n_usable), np.where(self.usable, merit, -np.inf)
        best = np.argpartition(merit, -count)[-count:]
        return best[np.lexsort((best, -merit[best]))]
