"""What each column holds, from one pass over any kind of matrix."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import CENSORED, Gap, reasons
from adalda.data.matrix import is_sparse, sum_parts


@dataclass(frozen=True, eq=False)
class Census:
    """Of the values seen in each of p columns. An extreme is NaN where there is none.

    Attributes
    ----------
    n : int
    lowest, highest, least_nonzero, n_nonzero, total : ndarray of shape (p,)
    gaps : ndarray of shape (4, p)
        The number of gaps for each `Gap` reason.
    """

    n: int
    lowest: NDArray
    highest: NDArray
    least_nonzero: NDArray
    n_nonzero: NDArray
    total: NDArray
    gaps: NDArray

    @classmethod
    def of(cls, X: Any) -> Self:
        return sum_parts(cls._of_part, X)

    @property
    def n_seen(self) -> NDArray:
        return self.n - self.gaps.sum(axis=0)

    @property
    def is_censored(self) -> bool:
        return bool(self.gaps[list(CENSORED)].any())

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n + other.n,
            np.fmin(self.lowest, other.lowest),
            np.fmax(self.highest, other.highest),
            np.fmin(self.least_nonzero, other.least_nonzero),
            self.n_nonzero + other.n_nonzero,
            self.total + other.total,
            self.gaps + other.gaps,
        )

    def __radd__(self, zero: int) -> Self:
        return self

    @classmethod
    def _of_part(cls, part: Any) -> Self:
        n, p = part.shape
        sparse = is_sparse(part)
        values = np.asarray(part.data if sparse else part)
        values = values if values.dtype.kind == "f" else values.astype(float)
        columns = part.indices if sparse else np.broadcast_to(np.arange(p), (n, p))

        def reduced(operation: np.ufunc, cells: NDArray, start: float) -> NDArray:
            if not sparse:
                # Counts are summed in a narrow type, which takes half the time.
                kind = np.int32 if cells.dtype == bool else float if operation is np.add else None
                return operation.reduce(cells, axis=0, initial=start, dtype=kind).astype(float)
            result = np.full(p, start, float)
            operation.at(result, columns, cells.astype(float, copy=False))
            return result

        with np.errstate(invalid="ignore", over="ignore"):
            total, gaps = reduced(np.add, values, 0), np.zeros((len(Gap), p), int)
            if np.isnan(total).any():
                is_gap = np.isnan(values)
                cells = reasons(values[is_gap]) * p + columns[is_gap]
                gaps = np.bincount(cells, minlength=gaps.size).reshape(gaps.shape)
                total = reduced(np.add, np.where(is_gap, 0, values), 0)
        zero = np.where(np.bincount(columns, minlength=p) < n, 0, np.nan) if sparse else np.nan
        lowest = np.fmin(reduced(np.fmin, values, np.nan), zero)
        highest = np.fmax(reduced(np.fmax, values, np.nan), zero)
        least, n_nonzero = lowest, n - gaps.sum(axis=0)
        if (lowest <= 0).any():
            n_nonzero = reduced(np.add, values != 0, 0) - gaps.sum(axis=0)
        if (lowest == 0).any():
            least = reduced(np.fmin, np.where(values != 0, values, np.nan), np.nan)
        return cls(n, lowest, highest, least, n_nonzero, total, gaps)
