"""Stored data, centred and scaled without regard to class, with gaps at the mean."""

import numpy as np
from numpy.typing import NDArray

from adalda.moments.margins import Margins
from adalda.storage import Matrix

_VALUES_AT_ONCE = 1 << 23


class Standardized:
    """Z = (X - center) * weight, less each batch's mean. An ignored feature has weight zero.

    Normal scores are not scaled again: that would inflate a feature that is mostly ties.

    Attributes
    ----------
    counts, squares : ndarray of shape (p,)
        The number of values seen, and the sum of squares of each column of Z.
    batch_basis : ndarray of shape (n, n_batches)
        Orthonormal indicators of the batches. Without batches, all samples make one.
    """

    def __init__(
        self, X: Matrix, usable: NDArray, rescale: bool = True, batches: NDArray | None = None
    ) -> None:
        margins, self.n = Margins.of(X), X.shape[0]
        self.X, self.center, self.usable = X, margins.mean, usable & (margins.sd > 0)
        self.batches = np.zeros(self.n, int) if batches is None else batches
        members = np.eye(self.batches.max() + 1)[self.batches]
        self.batch_basis = members / np.sqrt(members.sum(axis=0))
        squares = margins.count * margins.sd**2
        if self.has_batches:
            between = (X.transposed_product(self.batch_basis, self.center) ** 2).sum(axis=0)
            self.usable &= between < (1 - 1e-6) * squares
            squares = np.maximum(squares - between, 0)
        scale = np.sqrt(squares / np.maximum(margins.count, 1)) if rescale else 1.0
        self.weight = np.divide(1, scale, out=np.zeros(len(usable)), where=self.usable)
        self.counts = margins.count
        self.squares, self.n_usable = squares * self.weight**2, int(self.usable.sum())

    @property
    def has_batches(self) -> bool:
        return self.batch_basis.shape[1] > 1

    @property
    def dof(self) -> int:
        return self.n - self.batch_basis.shape[1]

    def centered(self, A: NDArray) -> NDArray:
        """Return A less its mean in each batch."""
        return A - self.batch_basis @ (self.batch_basis.T @ A)

    def scores(self, V: NDArray) -> NDArray:
        """Return Z V', of shape (n, c)."""
        return self.centered(self.X.product(V * self.weight, self.center))

    def directions(self, A: NDArray) -> NDArray:
        """Return A'Z, of shape (c, p)."""
        V = self.X.transposed_product(self.centered(A), self.center)
        V *= self.weight
        return V

    def squares_along(self, A: NDArray) -> NDArray:
        """Return the sum of squares of each column of A'Z, without holding all of it."""
        squares = np.zeros(p := len(self.weight))
        step = max(_VALUES_AT_ONCE // p, 8)
        for start in range(0, A.shape[1], step):
            loadings = self.directions(A[:, start : start + step])
            squares += np.einsum("kj,kj->j", loadings, loadings)
        return squares

    def gram(self, emphasis: NDArray) -> NDArray:
        """Return Z diag(emphasis) Z'."""
        gram = self.X.gram(self.center, self.weight * np.sqrt(emphasis))
        return self.centered(self.centered(gram).T) if self.has_batches else gram

    def columns(self, features: NDArray) -> NDArray:
        Z = self.X.columns(features)
        Z -= self.center[features]
        Z *= self.weight[features]
        Z[np.isnan(Z)] = 0.0
        return self.centered(Z) if self.has_batches else Z

    def leading(self, merit: NDArray, count: int) -> NDArray:
        """Return the usable features of the highest merit, the best first."""
        count, merit = min(count, self.n_usable), np.where(self.usable, merit, -np.inf)
        best = np.argpartition(merit, -count)[-count:]
        return best[np.lexsort((best, -merit[best]))]
