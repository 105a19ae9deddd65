"""Data on this machine: read in place as one tile, or sliced into blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from adalda.data.matrix import spans
from adalda.storage.matrix import Matrix, Pass, as_tile

_BLOCK_VALUES = 2**21
_TALL = 10_000
_LARGEST_COPY = 2**25


class InMemory(Matrix):
    """A sparse matrix, or a contiguous array or memory map of floats."""

    def __init__(self, source: Any) -> None:
        self._tile = as_tile(source)
        super().__init__(self._tile.values if source is self._tile else source)

    @staticmethod
    def suits(X: NDArray) -> bool:
        in_place = X.dtype in (np.float32, np.float64) and X.flags.forc and len(X) <= _TALL
        return in_place or X.size <= _BLOCK_VALUES

    def select(self, features: NDArray) -> Any:
        values = self._tile.values
        return super().select(features) if issparse(values) else _columns(values, features)

    def prefetch(self, *features: NDArray) -> None:
        if issparse(self.source):
            super().prefetch(*features)

    def transformed(self, function: Callable) -> Matrix:
        """Transform once, unless the copy would be large: then transform at each reading."""
        if not issparse(self.source) and self.source.size > _LARGEST_COPY:
            other = Sliced(self.source).transformed(function)
        else:
            other = InMemory(self._tile.transformed(function, np.arange(self.shape[1])))
        other.passes = self.passes
        return other

    def _run(self, plan: Pass) -> Any:
        return plan.operation(self._tile, *plan.by_row, *plan.by_column)


class Sliced(Matrix):
    """Anything that can be sliced: integer, strided or tall arrays, HDF5, Zarr, backed AnnData."""

    def _run(self, plan: Pass) -> Any:
        (n, p), everything = self.shape, slice(None)
        layout = getattr(self.source, "format", None)
        # A sparse matrix on disk is taken to be a tenth full.
        size = _BLOCK_VALUES * (10 if layout else 1)
        if plan.down and (layout == "csr" or (layout is None and n > min(p, _TALL))):
            return plan.down(self._on(plan, rows, everything) for rows in spans(n, size // p))
        return plan.across(self._on(plan, everything, part) for part in spans(p, size // n))

    def _on(self, plan: Pass, rows: slice, columns: slice) -> Any:
        return plan.operation(self.source[rows, columns], *plan.arguments(rows, columns))


def _columns(values: NDArray, features: NDArray) -> NDArray:
    """`take` is the faster along rows in memory, but would first copy any other array."""
    return values.take(features, axis=1) if values.flags.c_contiguous else values[:, features]
