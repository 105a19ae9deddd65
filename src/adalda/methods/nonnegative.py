"""A few non-negative weights. Importing SciPy's `nnls` takes longer than most fits do."""

import numpy as np
from numpy.typing import NDArray

# Of the size of b. A gradient that is less negative than this is rounding.
_TOLERANCE = 1e-12


def nonnegative_minimum(Q: NDArray, b: NDArray) -> NDArray:
    """Return the w >= 0 that minimises w'Q w / 2 - b'w, for a small positive definite Q.

    Murty's principal pivoting: solve for the free weights, and fix or free the first that breaks
    the conditions of optimality. No set of free weights comes twice.
    """
    is_free = np.ones(len(b), bool)
    for _ in range(2 ** len(b)):
        w = np.zeros(len(b))
        w[is_free] = np.linalg.solve(Q[is_free][:, is_free], b[is_free])
        is_wrong = np.where(is_free, w < 0, Q @ w - b < -_TOLERANCE * np.abs(b).max())
        if not is_wrong.any():
            break
        is_free[is_wrong.argmax()] ^= True
    return np.maximum(w, 0)
