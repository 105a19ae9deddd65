"""Inverting a sparse correlation matrix one connected group of features at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components


def inverse_by_component(
    R: NDArray, threshold: float, invert: Callable[[NDArray], NDArray], lone: float = 1.0
) -> NDArray:
    """Apply `invert` to each block of R that entries above the threshold hold together.

    A feature with no link gets the diagonal entry `lone`.
    """
    _, component = connected_components(csr_matrix(np.abs(R) > threshold), directed=False)
    inverse = lone * np.eye(len(R))
    for k in np.flatnonzero(np.bincount(component) > 1):
        block = np.ix_(component == k, component == k)
        inverse[block] = invert(R[block])
    return inverse
