"""A sparse block. Its zeros are measurements, and it is centred only implicitly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel
from adalda.storage.dense import DenseTile
from adalda.storage.tile import ClassStatistics, Tile
from adalda.threads import allowed_threads, in_threads

# NumPy works on so many values at once, which stay in the processor's cache.
_VALUES_AT_ONCE = 2**16
# A thread's task has at least so many values, and so many for each sum that it keeps to itself.
_VALUES_PER_TASK, _VALUES_PER_SUM = 2**21, 8
# Columns are sorted in this many strips, to save memory, of as many tasks. Each scans all indices.
_SORTING_PARTS = 2
# A transform of more values is kept in single precision. Its rounding is far below their noise.
_MOST_IN_DOUBLE = 2**25


class SparseTile(Tile):
    def __init__(self, values: Any, n_threads: int | None = None) -> None:
        values = values if values.format in ("csr", "csc") else values.tocsr()
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        self.values = values
        self._by_rows = values.format == "csr"
        # Settled now, since a fit may go on to limit BLAS alone.
        self._n_threads = n_threads or allowed_threads()

    def class_statistics(self, labels: NDArray, n_classes: int) -> ClassStatistics:
        sizes = np.bincount(labels[labels >= 0], minlength=n_classes)[:, None]
        means = np.zeros((n_classes, self.values.shape[1]))
        for _ in range(2):
            sums = np.zeros((*means.shape, 4))
            self._accumulate(_class_sums, (labels, means), sums, is_by_row=False)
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
        self._accumulate(_multiply, (center, True, np.array(U, order="C")), out, is_by_row=False)
        return out.T

    def product(self, V: NDArray, center: NDArray) -> NDArray:
        out = np.tile(-V @ center, (self.values.shape[0], 1))
        self._accumulate(_multiply, (center, False, np.array(V.T, order="C")), out, is_by_row=True)
        return out

    def select(self, wanted: NDArray) -> Any:
        X = self.values
        if not self._by_rows or X.nnz < _VALUES_PER_TASK:
            return X[:, np.flatnonzero(wanted)]

        def found_in(start: int) -> NDArray:
            return start + np.flatnonzero(wanted.take(X.indices[start : start + _VALUES_PER_TASK]))

        # SciPy scans the indices twice, on one thread.
        at = np.concatenate(list(self._map(found_in, range(0, X.nnz, _VALUES_PER_TASK))))
        places = np.cumsum(wanted, dtype=X.indices.dtype) - 1
        entries = X.data[at], places[X.indices[at]], at.searchsorted(X.indptr).astype(places.dtype)
        return type(X)(entries, shape=(X.shape[0], places[-1] + 1))

    def transformed(self, function: Callable, positions: NDArray) -> "SparseTile":
        X = self.values
        is_single = X.dtype == np.float32 or X.nnz > _MOST_IN_DOUBLE
        data = np.empty(X.nnz, np.float32 if is_single else np.float64)

        def transform(lines: tuple[int, int]) -> None:
            ends = X.indptr[lines[0] : lines[1] + 1]
            part = slice(ends[0], ends[-1])
            columns = X.indices[part] if self._by_rows else np.arange(*lines).repeat(np.diff(ends))
            data[part] = function(X.data[part], positions.take(columns))

        list(self._map(transform, self._runs_of_lines(_VALUES_AT_ONCE)))
        return SparseTile(type(X)((data, X.indices, X.indptr), shape=X.shape), self._n_threads)

    def sorted_strips(self) -> Iterator[tuple[NDArray, NDArray]]:
        X, starts = self.values, self._column_starts()
        n_parts = min(1 + X.nnz // _VALUES_PER_TASK, _SORTING_PARTS, X.shape[1])
        strips = np.linspace(0, X.shape[1], n_parts + 1, dtype=int)
        values = np.empty(np.diff(starts[strips]).max(), np.result_type(X.dtype, np.float32))

        def sort(offset: int, columns: tuple[int, int]) -> None:
            ends = starts[columns[0] : columns[1] + 1] - offset
            if self._by_rows:
                _deal(X.indices, X.data, columns[0], ends[:-1].copy(), values)
            else:
                values[ends[0] : ends[-1]] = X.data[offset + ends[0] : offset + ends[-1]]
            for start, stop in pairwise(ends):
                values[start:stop].sort()

        for first, last in pairwise(strips):
            tasks = list(pairwise(np.linspace(first, last, n_parts + 1, dtype=int)))
            list(self._map(partial(sort, starts[first]), tasks))
            yield values[: starts[last] - starts[first]], starts[first : last + 1] - starts[first]

    def centered_strips(
        self, labels: NDArray, centers: NDArray, masks: bool = False
    ) -> Iterator[tuple[slice, NDArray, NDArray]]:
        by_columns = self.values.tocsc()
        for columns in self._strips():
            strip = DenseTile(by_columns[:, columns].toarray(order="C"))
            for _, Z, M in strip.centered_strips(labels, centers[:, columns], masks):
                yield columns, Z, M

    def _accumulate(self, add: Callable, arguments: tuple, out: NDArray, is_by_row: bool) -> None:
        """Let a kernel add all entries to `out`, which has sums for each row or for each column.

        The runs do not depend on the number of threads, and so neither does the rounding.
        """
        X, is_shared = self.values, is_by_row != self._by_rows
        runs = self._runs_of_lines(max(_VALUES_PER_TASK, is_shared * _VALUES_PER_SUM * out.size))

        def of_run(lines: tuple[int, int]) -> NDArray:
            sums = np.zeros_like(out) if is_shared and len(runs) > 1 else out
            add(X.indptr, X.indices, X.data, self._by_rows, *lines, *arguments, sums)
            return sums

        for sums in self._map(of_run, runs):
            if sums is not out:
                out += sums

    def _map(self, function: Callable, items: Sequence) -> Iterator[Any]:
        return in_threads(function, items, self._n_threads)

    def _column_starts(self) -> NDArray:
        """Return the pointers that the matrix has, or would have, as CSC."""
        X, p = self.values, self.values.shape[1]
        if not self._by_rows:
            return X.indptr
        parts = np.array_split(X.indices, 1 + X.nnz // _VALUES_PER_TASK)
        return np.r_[0, np.cumsum(sum(self._map(partial(np.bincount, minlength=p), parts)))]

    def _runs_of_lines(self, n_values: int) -> list[tuple[int, int]]:
        """Part the rows of CSR, or the columns of CSC, into runs of about so many values."""
        pointers = self.values.indptr
        starts = pointers.searchsorted(np.arange(n_values, pointers[-1], n_values))
        return list(pairwise(sorted({0, *starts.tolist(), len(pointers) - 1})))


@kernel
def _class_sums(
    pointers: NDArray,
    indices: NDArray,
    data: NDArray,
    by_rows: bool,
    first: int,
    last: int,
    labels: NDArray,
    means: NDArray,
    sums: NDArray,
) -> None:
    """For each class and feature: values stored, gaps, and deviations with their squares."""
    for major in range(first, last):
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
def _deal(indices: NDArray, data: NDArray, first: int, cursors: NDArray, out: NDArray) -> None:
    """Copy the values of CSR's columns from `first` on to their own places, which move along."""
    for at in range(len(data)):
        j = indices[at] - first
        if 0 <= j < len(cursors):
            out[cursors[j]] = data[at]
            cursors[j] += 1


@kernel
def _multiply(
    pointers: NDArray,
    indices: NDArray,
    data: NDArray,
    by_rows: bool,
    first: int,
    last: int,
    center: NDArray,
    transposed: bool,
    factor: NDArray,
    out: NDArray,
) -> None:
    """Add X @ factor, or X' @ factor, to out. A gap counts as its column's centre.

    Four entries share each sweep over the vectors, so each line is padded with zeros.
    """
    room = 3 + (len(out) if by_rows == transposed else len(factor))
    places, values = np.empty(room, np.uint64), np.empty(room)
    for major in range(first, last):
        start, count = np.uint64(pointers[major]), pointers[major + 1] - pointers[major]
        for k in range(count):
            minor, x = indices[start + np.uint64(k)], data[start + np.uint64(k)]
            places[k], values[k] = minor, x if x == x else center[minor if by_rows else major]
        for k in range(count, count + 3):
            places[k], values[k] = 0, 0.0
        own = np.uint64(major)
        for k in range(0, count, 4):
            i0, i1, i2, i3 = places[k], places[k + 1], places[k + 2], places[k + 3]
            x0, x1, x2, x3 = values[k], values[k + 1], values[k + 2], values[k + 3]
            if by_rows == transposed:
                for c in range(out.shape[1]):
                    weight = factor[own, c]
                    out[i0, c] += x0 * weight
                    out[i1, c] += x1 * weight
                    out[i2, c] += x2 * weight
                    out[i3, c] += x3 * weight
            else:
                for c in range(out.shape[1]):
                    out[own, c] += (
                        x0 * factor[i0, c]
                        + x1 * factor[i1, c]
                        + x2 * factor[i2, c]
                        + x3 * factor[i3, c]
                    )
