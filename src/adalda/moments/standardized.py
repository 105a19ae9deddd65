"""Stored data, centred and scaled without regard to class, with gaps at the mean."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from adalda.moments.margins import Margins
from adalda.storage import Matrix

_LARGEST_GRAM = 1500
_RANK = 200
_RANK_OF_LARGE_DATA = 64


class Standardized:
    """Z = (X - center) * weight, where an ignored feature has weight zero.

    Attributes
    ----------
    squares : ndarray of shape (p,)
        The sum of squares of each column of Z.
    """

    def __init__(self, X: Matrix, usable: NDArray) -> None:
        margins = Margins.of(X)
        self.X, self.center, self.usable = X, margins.mean, usable & (margins.sd > 0)
        self.weight = np.divide(1, margins.sd, out=np.zeros(len(usable)), where=self.usable)
        self.squares = margins.count * self.usable
        self.n, self.n_usable = margins.n, int(self.usable.sum())
        self._gram = X.gram(self.center, self.weight) if self.n <= _LARGEST_GRAM else None

    def scores(self, V: NDArray) -> NDArray:
        """Return Z V', of shape (n, c)."""
        return self.X.product(V * self.weight, self.center)

    def directions(self, A: NDArray) -> NDArray:
        """Return A'Z, of shape (c, p)."""
        V = self.X.transposed_product(A, self.center)
        V *= self.weight
        return V

    def gram_times(self, A: NDArray) -> NDArray:
        """Return Z Z'A."""
        return self.scores(self.directions(A)) if self._gram is None else self._gram @ A

    def columns(self, features: NDArray) -> NDArray:
        Z = self.X.columns(features)
        Z -= self.center[features]
        Z *= self.weight[features]
        Z[np.isnan(Z)] = 0.0
        return Z

    @cached_property
    def embedding(self) -> NDArray:
        """E with few columns and E E' = Z Z', exactly if n or p is small, and else nearly."""
        if self._gram is not None and self.n <= min(_RANK, self.n_usable):
            return np.linalg.cholesky(self._gram + 1e-10 * self._gram.trace() * np.eye(self.n))
        if self.n_usable <= _RANK:
            return self.columns(np.flatnonzero(self.usable))
        # Nyström's approximation, on a range that one power step has turned toward the factors.
        rank = _RANK if min(self.n, self.n_usable) <= _LARGEST_GRAM else _RANK_OF_LARGE_DATA
        probes = np.random.default_rng(0).standard_normal((self.n, rank))
        for _ in range(2 if self._gram is not None else 1):
            probes = self.gram_times(probes)
            probes = probes @ _inverse_root(probes.T @ probes)
        images = self.gram_times(probes)
        return images @ _inverse_root(probes.T @ images)


def _inverse_root(A: NDArray) -> NDArray:
    values, vectors = np.linalg.eigh(A)
    kept = values > 1e-13 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
