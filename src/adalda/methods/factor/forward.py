"""Forward selection for S beta = d: add the feature that raises beta'd most, and repeat."""

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel


def forward_selection(
    S: NDArray, d: NDArray, n_forced: int, most: int, least_gain: float
) -> tuple[NDArray, NDArray]:
    """Return the features in the order chosen, and what each adds to the trace of d S^-1 d'.

    `d` has a row for each contrast. The first `n_forced` features come first.
    """
    most = min(max(most, n_forced), len(S))
    order, gains = np.empty(most, np.int64), np.empty(most)
    d = np.array(d, ndmin=2, order="C")
    count = _select(np.ascontiguousarray(S), d, n_forced, float(least_gain), order, gains)
    return order[:count], gains[:count]


@kernel
def _select(
    S: NDArray, d: NDArray, n_forced: int, least_gain: float, order: NDArray, gains: NDArray
) -> int:
    """Run a pivoted Cholesky factorisation, keeping d and the diagonal as residuals."""
    m = len(S)
    factor, variance, gain = np.empty((len(order), m)), np.empty(m), np.empty(m)
    for j in range(m):
        variance[j] = S[j, j]
    for k in range(len(order)):
        gain[:] = 0.0
        for residual in d:
            for j in range(m):
                gain[j] += residual[j] ** 2 / variance[j]
        best = 0
        for j in range(m):
            if gain[j] > gain[best] * (1 + 1e-9):  # Of duplicates the first wins, despite rounding.
                best = j
        if k < n_forced:
            best = k
        elif not gain[best] > least_gain:
            return k
        order[k], gains[k], column = best, gain[best], factor[k]
        for j in range(m):
            column[j] = S[best, j]
        for earlier in factor[:k]:
            weight = earlier[best]
            for j in range(m):
                column[j] -= weight * earlier[j]
        root = np.sqrt(variance[best])
        for j in range(m):
            column[j] /= root
            variance[j] -= column[j] ** 2
        for residual in d:
            weight = residual[best] / root
            for j in range(m):
                residual[j] -= weight * column[j]
        variance[best] = np.inf
    return len(order)
