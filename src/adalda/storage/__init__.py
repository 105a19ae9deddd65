"""Dense, sparse, mapped, on-disk or Dask data behind a few operations."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from adalda.data.matrix import is_lazy
from adalda.solver import simplex
from adalda.storage.local import InMemory, Sliced
from adalda.storage.matrix import Matrix
from adalda.storage.tile import ClassStatistics

__all__ = ["ClassStatistics", "Matrix", "is_compiled", "store"]


def store(X: Any) -> Matrix:
    """Wrap X without copying it. X is never written to."""
    if is_lazy(X):
        from adalda.storage.distributed import Distributed

        return Distributed(X)
    if issparse(X) or (isinstance(X, np.ndarray) and InMemory.suits(X)):
        return InMemory(X)
    return Sliced(X)


def is_compiled() -> bool:
    """Tell whether Numba has cached the solver, so that a first fit will not have to wait."""
    if not hasattr(simplex.pivot, "stats"):  # NUMBA_DISABLE_JIT leaves nothing to compile.
        return True
    folder = simplex.pivot.stats.cache_path
    return folder is not None and any(Path(folder).glob("simplex.pivot-*.nbi"))
