"""A dense block, read in the order in which it lies in memory and summed in float64."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel
from adalda.storage.tile import ClassStatistics, Tile

# Past this many vectors, copying a strip for BLAS beats the kernels that read X in place.
_FEW_VECTORS = 6
_COLUMNS_AT_ONCE = 2048


class DenseTile(Tile):
    def __init__(self, values: NDArray) -> None:
        values = np.asarray(values, np.float32 if values.dtype == np.float32 else np.float64)
        self._by_rows = values.flags.c_contiguous or abs(values.strides[0]) > abs(values.strides[1])
        # Kernels always get a read-only array in C order, so each compiles once for a dtype.
        self._memory = np.ascontiguousarray(values if self._by_rows else values.T).view()
        self._memory.flags.writeable = False
        self.values = self._memory if self._by_rows else self._memory.T

    def class_statistics(self, labels: NDArray, n_classes: int) -> ClassStatistics:
        p = self.values.shape[1]
        order = np.argsort(labels, kind="stable")
        bounds = np.searchsorted(labels[order], np.arange(n_classes + 1))
        shift, squares = np.zeros(p), np.zeros(p)
        counts, sums = np.zeros((n_classes, p)), np.zeros((n_classes, p))
        accumulate = _class_sums_by_rows if self._by_rows else _class_sums_by_columns
        accumulate(self._memory, order, bounds, shift, counts, sums, squares)
        _center_sums(shift, counts, sums, squares)
        return ClassStatistics(counts, sums, squares)

    def transposed_product(self, U: NDArray, center: NDArray) -> NDArray:
        out = np.zeros((U.shape[1], self.values.shape[1]))
        if U.shape[1] <= _FEW_VECTORS:
            multiply = _product_by_rows if self._by_rows else _product_by_columns
            multiply(self._memory, np.array(U.T, order="C"), np.array(center), out)
        else:
            for columns, Z, _ in self.centered_strips(np.zeros(len(U), int), center[None]):
                out[:, columns] = U.T @ Z
        return out

    def product(self, V: NDArray, center: NDArray) -> NDArray:
        strips = self.centered_strips(np.zeros(len(self.values), int), center[None])
        return np.asarray(sum(Z @ V[:, columns].T for columns, Z, _ in strips))

    def transformed(self, function: Callable, positions: NDArray) -> "DenseTile":
        out = np.empty_like(self.values)
        for columns in self._strips():
            out[:, columns] = function(self.values[:, columns], positions[columns])
        return DenseTile(out)

    def sorted_strips(self) -> Iterator[tuple[NDArray, NDArray]]:
        for columns in self._strips():
            strip = np.array(self.values[:, columns].T, order="C")
            strip.sort()
            yield strip.ravel(), np.arange(len(strip) + 1) * strip.shape[1]

    def centered_strips(
        self, labels: NDArray, centers: NDArray, masks: bool = False
    ) -> Iterator[tuple[slice, NDArray, NDArray]]:
        strips, n, labels = self._strips(), len(labels), np.array(labels)
        size = n * strips[0].stop
        values, seen = np.empty(size), np.empty(size, np.float32)
        load = _load_by_rows if self._by_rows else _load_by_columns
        for columns in strips:
            width = columns.stop - columns.start
            shape = (n, width) if self._by_rows else (width, n)
            Z, M = values[: n * width].reshape(shape), seen[: n * width].reshape(shape)
            means = np.array(centers[:, columns], order="C")
            load(self._memory, columns.start, labels, means, Z, M, masks)
            yield (columns, Z, M) if self._by_rows else (columns, Z.T, M.T)


@kernel
def _or_zero(x: float) -> float:
    return x if x == x else 0.0


@kernel
def _first_seen(column: NDArray, rows: NDArray) -> float:
    """Sums are taken about one of the column's own values, so that a large mean cannot cancel."""
    for i in rows:
        if column[i] == column[i]:
            return column[i]
    return 0.0


@kernel
def _class_sums_by_rows(
    X: NDArray,
    order: NDArray,
    bounds: NDArray,
    shift: NDArray,
    counts: NDArray,
    sums: NDArray,
    squares: NDArray,
) -> None:
    used = order[bounds[0] :]
    for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
        stop = min(start + _COLUMNS_AT_ONCE, X.shape[1])
        for j in range(start, stop):
            shift[j] = X[order[-1], j]
            if shift[j] != shift[j]:
                shift[j] = _first_seen(X[:, j], used)
        origin, square = shift[start:stop], squares[start:stop]
        for k in range(len(counts)):
            count, total, last = counts[k, start:stop], sums[k, start:stop], bounds[k + 1] - 1
            for i in range(bounds[k], last + 1, 2):
                first, second = X[order[i], start:stop], X[order[min(i + 1, last)], start:stop]
                paired = 1.0 if i < last else np.nan
                for j in range(stop - start):
                    a, b = first[j] - origin[j], (second[j] - origin[j]) * paired
                    count[j] += (1.0 if a == a else 0.0) + (1.0 if b == b else 0.0)
                    a, b = _or_zero(a), _or_zero(b)
                    total[j] += a + b
                    square[j] += a * a + b * b


@kernel
def _class_sums_by_columns(
    columns: NDArray,
    order: NDArray,
    bounds: NDArray,
    shift: NDArray,
    counts: NDArray,
    sums: NDArray,
    squares: NDArray,
) -> None:
    used, rows = order[bounds[0] :], order.astype(np.uint64)
    for j in range(len(columns)):
        column = columns[j]
        origin = shift[j] = _first_seen(column, used)
        for k in range(len(counts)):
            count, total, square = 0.0, 0.0, 0.0
            members = rows[bounds[k] : bounds[k + 1]]
            for i in range(len(members)):
                x = column[members[i]] - np.float64(origin)
                count += 1.0 if x == x else 0.0
                total += _or_zero(x)
                square += _or_zero(x) ** 2
            counts[k, j], sums[k, j] = count, total
            squares[j] += square


@kernel
def _center_sums(shift: NDArray, counts: NDArray, sums: NDArray, squares: NDArray) -> None:
    """Turn sums about the shift into class means, and squares about those."""
    for k in range(len(counts)):
        for j in range(len(shift)):
            offset = sums[k, j] / max(counts[k, j], 1.0)
            squares[j] -= offset * sums[k, j]
            sums[k, j] = shift[j] + offset


@kernel
def _product_by_rows(X: NDArray, vectors: NDArray, center: NDArray, out: NDArray) -> None:
    n = len(X)
    for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
        stop = min(start + _COLUMNS_AT_ONCE, X.shape[1])
        origin = center[start:stop]
        for i in range(0, n, 4):  # Four rows share each load and store of the sums.
            x0, x1 = X[i, start:stop], X[(i + 1) % n, start:stop]
            x2, x3 = X[(i + 2) % n, start:stop], X[(i + 3) % n, start:stop]
            for c in range(len(vectors)):
                u, total = vectors[c], out[c, start:stop]
                u0, u1 = u[i], u[i + 1] if i + 1 < n else 0.0
                u2, u3 = u[i + 2] if i + 2 < n else 0.0, u[i + 3] if i + 3 < n else 0.0
                for j in range(stop - start):
                    total[j] += (
                        u0 * _or_zero(x0[j] - origin[j])
                        + u1 * _or_zero(x1[j] - origin[j])
                        + u2 * _or_zero(x2[j] - origin[j])
                        + u3 * _or_zero(x3[j] - origin[j])
                    )


@kernel
def _product_by_columns(columns: NDArray, vectors: NDArray, center: NDArray, out: NDArray) -> None:
    last = len(vectors) - 1
    for j in range(len(columns)):
        column, origin = columns[j], center[j]
        for c in range(0, last + 1, 2):
            u, v = vectors[c], vectors[min(c + 1, last)]
            first, second = 0.0, 0.0
            for i in range(len(column)):
                x = _or_zero(column[i] - origin)
                first += u[i] * x
                second += v[i] * x
            out[c, j], out[min(c + 1, last), j] = first, second


@kernel
def _load_by_rows(
    X: NDArray, start: int, labels: NDArray, means: NDArray, Z: NDArray, M: NDArray, masks: bool
) -> None:
    for i in range(len(X)):
        row, mean, z, seen = X[i, start:], means[labels[i]], Z[i], M[i]
        used = 1.0 if labels[i] >= 0 else np.nan
        for j in range(len(z)):
            z[j] = _or_zero((row[j] - mean[j]) * used)
        if masks:
            for j in range(len(z)):
                seen[j] = (row[j] == row[j]) & (used == 1.0)


@kernel
def _load_by_columns(
    X: NDArray, start: int, labels: NDArray, means: NDArray, Z: NDArray, M: NDArray, masks: bool
) -> None:
    used, classes = np.ones(len(labels)), np.zeros(len(labels), np.uint64)
    for i in range(len(labels)):
        used[i], classes[i] = 1.0 if labels[i] >= 0 else np.nan, max(labels[i], 0)
    for j in range(len(Z)):
        column, z, seen = X[start + j], Z[j], M[j]
        if len(means) == 1:
            for i in range(len(z)):
                z[i] = means[0, j]
        else:
            for i in range(len(z)):
                z[i] = means[classes[i], j]
        for i in range(len(z)):
            z[i] = _or_zero((column[i] - z[i]) * used[i])
        if masks:
            for i in range(len(z)):
                seen[i] = (column[i] == column[i]) & (used[i] == 1.0)
