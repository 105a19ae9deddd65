"""The pooled within-class correlation of stored data, complete or with gaps."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from adalda.storage import Matrix


class Pooled:
    """Z'Z / n for class-centred, scaled data Z. A product is one pass over X.

    `lift` is added to the diagonal, where the variance has been raised to its floor.
    """

    def __init__(
        self, X: Matrix, labels: NDArray, means: NDArray, weight: NDArray, lift: NDArray
    ) -> None:
        self._X, self._labels, self._means = X, labels, means
        self._weight, self._lift = weight, lift
        self._n = np.count_nonzero(labels >= 0)
        self._last = np.empty(0, int), np.empty((0, 0))

    def block(self, features: NDArray) -> NDArray:
        known, block = self._last
        at = np.searchsorted(known, features, sorter=(order := np.argsort(known)))
        if (at < len(known)).all() and np.array_equal(known[order[at]], features):
            return block[order[at]][:, order[at]]
        block = self._cross_products(features)
        block.flat[:: len(features) + 1] += self._lift[features]
        self._last = features, block
        return block.copy()

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        if not len(features):
            return np.zeros((len(vectors), len(self._weight)))
        product = self._unscaled_product(features, vectors)
        product *= self._weight
        product[:, features] += self._lift[features] * vectors
        return product

    def _cross_products(self, features: NDArray) -> NDArray:
        strips = (self._centered(features, *strip) for strip in self._X.row_strips(features))
        return np.asarray(sum(Z.T @ Z for Z in strips)) / self._n

    def _unscaled_product(self, features: NDArray, vectors: NDArray) -> NDArray:
        strips = (self._centered(features, *strip) for strip in self._X.row_strips(features))
        U = np.concatenate([Z @ (vectors.T / self._n) for Z in strips])
        # U sums to zero within each class, so any centre gives Z'U. A near one does not cancel.
        return self._X.transposed_product(U, self._means[0])

    def _centered(self, features: NDArray, rows: slice, values: NDArray) -> NDArray:
        labels = self._labels[rows]
        values -= self._means[:, features][labels]
        values *= self._weight[features]
        values[labels < 0] = self._left_out
        return values

    _left_out = 0.0


class Pairwise(Pooled):
    """Z'Z / M'M: each entry is over the samples in which both features are seen, or else zero."""

    _left_out = np.nan

    def _cross_products(self, features: NDArray) -> NDArray:
        sums, counts = np.zeros((2, len(features), len(features)))
        for strip in self._X.row_strips(features):
            Z, M = _split(self._centered(features, *strip))
            sums += Z.T @ Z
            counts += M.T @ M
        return sums / np.maximum(counts, 1)

    def _unscaled_product(self, features: NDArray, vectors: NDArray) -> NDArray:
        strips = (self._centered(features, *strip) for strip in self._X.row_strips(features))
        function = partial(_pairwise_product, vectors, *_split(np.concatenate(list(strips))))
        return self._X.map_centered(function, self._labels, self._means)


def _split(values: NDArray) -> tuple[NDArray, NDArray]:
    seen = values == values
    return np.where(seen, values, 0.0), seen.astype(np.float32)


def _pairwise_product(
    vectors: NDArray, Z_used: NDArray, M_used: NDArray, Z: NDArray, M: NDArray
) -> NDArray:
    sums = Z_used.T @ Z
    sums /= np.maximum(M_used.T @ M, 1)
    return vectors @ sums
