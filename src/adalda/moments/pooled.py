"""The pooled within-class correlation of stored data, complete or with gaps."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from adalda.moments.covariance import submatrix
from adalda.storage import Matrix

_KEPT_VALUES = 2**24


class Pooled:
    """Z'Z / n for class-centred data Z, times `weight` on both sides. A product is one pass over X.

    `lift` is added to the diagonal, where the variance has been raised to its floor.
    """

    def __init__(
        self, X: Matrix, labels: NDArray, means: NDArray, weight: NDArray, lift: NDArray
    ) -> None:
        self._X, self._labels, self._means = X, labels, means
        self._weight, self._lift = weight, lift
        self._n = np.count_nonzero(labels >= 0)
        # The last block that was computed, and each feature's place in it or -1.
        self._last_block, self._places = np.empty((0, 0)), np.full(len(weight), -1)
        self._rows: dict[int, NDArray] = {}

    def block(self, features: NDArray) -> NDArray:
        if (at := self._places[features]).min(initial=0) >= 0:
            return submatrix(self._last_block, at)
        self._last_block = block = self._cross_products(features)
        block.flat[:: len(features) + 1] += self._lift[features]
        self._places[:] = -1
        self._places[features] = np.arange(len(features))
        return block.copy()

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        if not len(features):
            return np.zeros((len(vectors), len(self._weight)))
        product = self._half_weighted_product(features, vectors)
        product *= self._weight
        product[:, features] += self._lift[features] * vectors
        return product

    def _cross_products(self, features: NDArray) -> NDArray:
        return np.asarray(sum(Z.T @ Z for Z in self._centered(features, 0.0))) / self._n

    def _half_weighted_product(self, features: NDArray, vectors: NDArray) -> NDArray:
        U = np.concatenate([Z @ (vectors.T / self._n) for Z in self._centered(features, 0.0)])
        # U sums to zero within each class, so any centre gives Z'U. A near one does not cancel.
        return self._X.transposed_product(U, self._means[0])

    def _centered(self, features: NDArray, left_out: float) -> Iterator[NDArray]:
        means, weight = self._means.take(features, axis=1), self._weight[features]
        for rows, values in self._X.row_strips(features):
            values -= means.take(labels := self._labels[rows], axis=0)
            values *= weight
            if self._n < len(self._labels):
                values[labels < 0] = left_out
            yield values


class Pairwise(Pooled):
    """Z'Z / M'M: each entry is over the samples in which both features are seen, or else zero.

    A product needs whole rows of this matrix, so they are kept for the next one if they are few.
    """

    def _cross_products(self, features: NDArray) -> NDArray:
        sums, counts = np.zeros((2, len(features), len(features)))
        for Z, M in map(_split, self._centered(features, np.nan)):
            sums += Z.T @ Z
            counts += M.T @ M
        return sums / np.maximum(counts, 1)

    def _half_weighted_product(self, features: NDArray, vectors: NDArray) -> NDArray:
        new = [j for j in features.tolist() if j not in self._rows]
        if (len(self._rows) + len(new)) * len(self._weight) > _KEPT_VALUES:
            return self._pass(features, vectors)
        if new:
            self._rows.update(zip(new, self._pass(np.array(new), None), strict=True))
        return vectors @ np.array([self._rows[j] for j in features.tolist()])

    def _pass(self, features: NDArray, vectors: NDArray | None) -> NDArray:
        Z, M = _split(np.concatenate(list(self._centered(features, np.nan))))
        return self._X.map_centered(partial(_rows_of, Z, M, vectors), self._labels, self._means)


def _split(values: NDArray) -> tuple[NDArray, NDArray]:
    seen = ~np.isnan(values)
    return np.where(seen, values, 0.0), seen.astype(np.float32)


def _rows_of(
    Z_used: NDArray, M_used: NDArray, vectors: NDArray | None, Z: NDArray, M: NDArray
) -> NDArray:
    rows = Z_used.T @ Z
    rows /= np.maximum(M_used.T @ M, 1)
    return rows if vectors is None else vectors @ rows
