"""Arrays, sparse matrices, Dask arrays, frames and AnnData, without importing their libraries."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import CENSORED, Gap, reasons
from adalda.names import distinct

Result = TypeVar("Result")

# Squares and sums of anything smaller stay finite.
LARGEST = 1e150
_BLOCK_CELLS = 1 << 20


class NamedArray(np.ndarray):
    """An array that knows the names of its columns, to take them to a pipeline's next step.

    What is computed from it is a plain array, and a slice of it has no names.
    """

    names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, values: NDArray, names: tuple[str, ...] | None) -> Self:
        named = values.view(cls)
        named.names = names
        return named

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(np.ndarray)


def is_sparse(X: Any) -> bool:
    return not _is_frame(X) and hasattr(X, "tocsr")


def is_lazy(X: Any) -> bool:
    """Whether X is a Dask array, whose values are not in this process."""
    return not _is_frame(X) and hasattr(X, "map_blocks")


def is_anndata(X: Any) -> bool:
    return not _is_frame(X) and hasattr(X, "var_names")


def is_out_of_core(X: Any) -> bool:
    """Whether X is read block by block: Dask, Zarr, HDF5 or a backed AnnData matrix."""
    return is_lazy(X) or type(X).__module__.partition(".")[0] in ("anndata", "h5py", "zarr")


def count_stored(X: Any) -> int:
    """Return how many values X holds. A sparse matrix does not hold its zeros."""
    return X.nnz if is_sparse(X) else X.shape[0] * X.shape[1]


def as_matrix(X: Any) -> Any:
    """Return X in a form that `take` can index, copying only where it must."""
    if is_anndata(X):
        if X.X is None:
            raise ValueError("The AnnData has no X. Set it to one of its layers.")
        X = X.X.to_memory() if hasattr(X.X, "to_memory") else X.X
    if is_lazy(X) and np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    X = X.tocsr() if is_sparse(X) else X if hasattr(X, "shape") else np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"X must have a row for each sample, but its shape is {X.shape}.")
    return X


def column_names(X: Any) -> tuple[str, ...] | None:
    """Return the names of the columns. As in scikit-learn, only strings count as names."""
    if isinstance(X, NamedArray):
        return X.names
    names = X.columns if _is_frame(X) else X.var_names if is_anndata(X) else None
    if names is None or not all(isinstance(name, str) for name in names):
        return None
    return distinct(names)


def row_names(X: Any) -> Any:
    """Return a pandas frame's index, or AnnData's names of observations."""
    return X.index if hasattr(X, "iloc") else X.obs_names if is_anndata(X) else None


def take(X: Any, rows: Any = slice(None), columns: Any = slice(None)) -> Any:
    """Index X by position, along one axis at a time."""
    return X.iloc[rows, columns] if hasattr(X, "iloc") else X[rows, columns]


def dense(X: Any) -> NDArray:
    """Return X as an array of float64, with NaN for a gap."""
    if hasattr(X, "iloc"):  # Replacing pandas' NA would erase the reasons of ordinary NaNs too.
        is_plain = all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in set(X.dtypes))
        return X.to_numpy(float) if is_plain else X.to_numpy(float, na_value=np.nan)
    X = X.compute() if is_lazy(X) else X
    return np.asarray(X.toarray() if is_sparse(X) else X, dtype=float)


def numbers_in(X: Any) -> NDArray:
    """Return X as `dense` does, with NaN for the text that a frame may hold."""
    cells = dense(X) if is_sparse(X) or is_lazy(X) else np.asarray(X)
    if cells.dtype.kind not in "OUS":
        return cells.astype(float, copy=False)
    numbers = [cell if isinstance(cell, Real) else np.nan for cell in cells.flat]
    return np.array(numbers, dtype=float).reshape(cells.shape)


def map_parts(function: Callable[[Any], Result], X: Any) -> list[Result]:
    """Apply a function to small runs of rows, as they are stored, so that X is never widened.

    The parts of a Dask array stay on the workers.
    """
    if is_lazy(X):
        return [result for run in _on_workers(map_parts, function, X) for result in run]
    return [function(run) for run in _runs(X)]


def sum_parts(function: Callable[[Any], Any], X: Any) -> Any:
    """Return the sum of `map_parts`, without holding its terms."""
    return sum(_on_workers(sum_parts, function, X) if is_lazy(X) else map(function, _runs(X)))


def stored_values(X: Any) -> NDArray:
    """Return the values of an array, or those of a sparse matrix less its implicit zeros."""
    return X.data if is_sparse(X) else np.asarray(X)


def count_gaps(X: Any, zero_is_missing: bool) -> int | None:
    """Return the number of gaps, or None where counting would take a pass over a store."""

    def count(part: Any) -> int:
        values = stored_values(part)
        zeros = part.shape[0] * part.shape[1] - np.count_nonzero(values) if zero_is_missing else 0
        return int(np.count_nonzero(np.isnan(values)) + zeros)

    return None if is_lazy(X) else sum_parts(count, X)


def count_censored(X: Any) -> NDArray:
    """Return how many gaps lie below a limit, and how many above."""

    def count(part: Any) -> NDArray:
        values = stored_values(part)
        return np.bincount(reasons(values[np.isnan(values)]), minlength=len(Gap))

    return sum_parts(count, X)[list(CENSORED)]


def spans(length: int, step: int) -> list[slice]:
    """Cut a length into runs of `step`, or of 1 if that is less."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _runs(X: Any) -> Iterator[Any]:
    X = X.tocsr() if is_sparse(X) else X
    step = max(1, _BLOCK_CELLS // max(1, X.shape[1]))
    for start in range(0, max(1, X.shape[0]), step):
        run = take(X, slice(start, start + step))
        yield dense(run) if _is_frame(run) else run


def _on_workers(apply: Callable, function: Callable, X: Any) -> tuple:
    from dask import compute, delayed

    chunks = X.rechunk({0: "auto", 1: -1}) if X.numblocks[1] > 1 else X
    return compute(*(delayed(apply)(function, chunk) for chunk in chunks.to_delayed().flat))


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")
