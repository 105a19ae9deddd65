"""Arrays, sparse matrices and pandas or polars frames, without importing their libraries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.names import distinct

_BLOCK_CELLS = 1 << 20


def is_sparse(X: Any) -> bool:
    return not _is_frame(X) and hasattr(X, "tocsr")


def is_lazy(X: Any) -> bool:
    """Whether X is a Dask array, whose values are not in this process."""
    return not _is_frame(X) and hasattr(X, "map_blocks")


def as_matrix(X: Any) -> Any:
    """Return X in a form that `take` can index, copying only where it must."""
    X = X.tocsr() if is_sparse(X) else X if hasattr(X, "shape") else np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"X must have a row for each sample, but its shape is {X.shape}.")
    return X


def column_names(X: Any) -> tuple[str, ...] | None:
    """Return a frame's column names. As in scikit-learn, only strings count as names."""
    named = _is_frame(X) and all(isinstance(name, str) for name in X.columns)
    return distinct(X.columns) if named else None


def take(X: Any, rows: Any = slice(None), columns: Any = slice(None)) -> Any:
    """Index X by position, along one axis at a time."""
    return X.iloc[rows, columns] if hasattr(X, "iloc") else X[rows, columns]


def dense(X: Any) -> NDArray:
    """Return X as an array of float64, with NaN for a gap."""
    if hasattr(X, "iloc"):
        return X.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(X.toarray() if is_sparse(X) else X, dtype=float)


def row_blocks(X: Any) -> Iterator[NDArray]:
    """Yield dense runs of rows, so that a large X is never widened as a whole."""
    step = max(1, _BLOCK_CELLS // max(1, X.shape[1]))
    for start in range(0, max(1, X.shape[0]), step):
        yield dense(take(X, slice(start, start + step)))


def count_gaps(X: Any, zero_is_missing: bool) -> int | None:
    """Return the number of gaps, or None where counting would take a pass over a store."""
    if is_lazy(X):
        return None
    blocks = [X.data] if is_sparse(X) else row_blocks(X)
    gaps = X.shape[0] * X.shape[1] - X.nnz if is_sparse(X) and zero_is_missing else 0
    return gaps + sum(int((np.isnan(b) | ((b == 0) & zero_is_missing)).sum()) for b in blocks)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")
