"""A sparse block. Its zeros are measurements, and it is centred only implicitly."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel
from adalda.storage.dense import DenseTile
from adalda.storage.tile import ClassStatistics, Tile

_VALUES_AT_ONCE = 2**20


class SparseTile(Tile):
    def __init__(self, values: Any) -> None:
        values = values if values.format in ("csr", "csc") else values.tocsr()
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        self.values = values
        self._entries = (values.indptr, values.indices, values.data, values.format == "csr")

    def class_statistics(self, labels: NDArray, n_classes: int) -> ClassStatistics:
        sizes = np.bincount(labels[labels >= 0], minlength=n_classes)[:, None]
        means = np.zeros((n_classes, self.values.shape[1]))
        for _ in range(2):
            sums = np.zeros((*means.shape, 4))
            _class_sums(*self._entries, labels, means, sums)
            stored, gaps, deviations, squares = np.moveaxis(sums, 2, 0)
            zeros = sizes - stored - gaps
            with np.errstate(invalid="ignore", over="ignore"):
                shifts = (deviations - zeros * means) / np.maximum(sizes - gaps, 1)
                uncentered = (squares + zeros * means**2).sum(axis=0)
                squares = uncentered - ((sizes - gaps) * shifts**2).sum(axis=0)
                means = means + shifts
            # If a large mean has cancelled digits, a second round about the means restores them.
            if (squares >= 1e-4 * uncentered).all():
                break
        return ClassStatistics(sizes - gaps, means, squares)

    def transposed_product(self, U: NDArray, center: NDArray) -> NDArray:
        out = np.outer(-center, U.sum(axis=0))
        _multiply(*self._entries, center, True, np.array(U, order="C"), out)
        return out.T

    def product(self, V: NDArray, center: NDArray) -> NDArray:
        out = np.tile(-V @ center, (self.values.shape[0], 1))
        _multiply(*self._entries, center, False, np.array(V.T, order="C"), out)
        return out

    def transformed(self, function: Callable, positions: NDArray) -> "SparseTile":
        X = self.values
        data = np.empty(X.nnz, np.float32 if X.dtype == np.float32 else np.float64)
        columns = X.indices if X.format == "csr" else X.tocoo(copy=False).col
        for start in range(0, X.nnz, _VALUES_AT_ONCE):
            part = slice(start, start + _VALUES_AT_ONCE)
            data[part] = function(X.data[part], positions[columns[part]])
        return SparseTile(type(X)((data, X.indices, X.indptr), shape=X.shape))

    def sorted_strips(self) -> Iterator[tuple[NDArray, NDArray]]:
        by_columns = self.values.tocsc(copy=True)
        values = by_columns.data if by_columns.dtype.kind == "f" else by_columns.data.astype(float)
        for start, stop in pairwise(by_columns.indptr):
            values[start:stop].sort()
        yield values, by_columns.indptr

    def centered_strips(
        self, labels: NDArray, centers: NDArray, masks: bool = False
    ) -> Iterator[tuple[slice, NDArray, NDArray]]:
        by_columns = self.values.tocsc()
        for columns in self._strips():
            strip = DenseTile(by_columns[:, columns].toarray(order="C"))
            for _, Z, M in strip.centered_strips(labels, centers[:, columns], masks):
                yield columns, Z, M


@kernel
def _class_sums(
    pointers: NDArray,
    indices: NDArray,
    data: NDArray,
    by_rows: bool,
    labels: NDArray,
    means: NDArray,
    sums: NDArray,
) -> None:
    """For each class and feature: values stored, gaps, and deviations with their squares."""
    for major in range(len(pointers) - 1):
        for at in range(pointers[major], pointers[major + 1]):
            i, j = (major, indices[at]) if by_rows else (indices[at], major)
            k = labels[i]
            if k < 0:
                continue
            if data[at] == data[at]:
                deviation = data[at] - means[k, j]
                sums[k, j, 0] += 1.0
                sums[k, j, 2] += deviation
                sums[k, j, 3] += deviation * deviation
            else:
                sums[k, j, 1] += 1.0


@kernel
def _multiply(
    pointers: NDArray,
    indices: NDArray,
    data: NDArray,
    by_rows: bool,
    center: NDArray,
    transposed: bool,
    factor: NDArray,
    out: NDArray,
) -> None:
    """Add X @ factor, or X' @ factor, to out. A gap counts as its column's centre."""
    for major in range(len(pointers) - 1):
        for at in range(pointers[major], pointers[major + 1]):
            i, j = (major, indices[at]) if by_rows else (indices[at], major)
            x = data[at] if data[at] == data[at] else center[j]
            source, target = (np.uint64(i), np.uint64(j))
            if not transposed:
                source, target = target, source
            for c in range(out.shape[1]):
                out[target, c] += x * factor[source, c]
