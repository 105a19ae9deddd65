"""The order in which features enter a regression with several responses."""

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel


def least_angle(
    T: NDArray, covariances: NDArray, n_forced: int, most: int, greed: float
) -> NDArray:
    """Order m features with the covariance T, given their covariances (m, c) with the responses.

    Least angle regression (Efron et al., 2004) moves toward the least-squares fit on the chosen
    features until another is as correlated with the residual. This goes the share `greed` of the
    remaining way too (Radchenko and James, 2011). The first `n_forced` features come first.
    """
    order = np.empty(min(max(most, n_forced), len(T)), np.int64)
    factor = np.zeros((len(order), len(T)))
    _walk(np.ascontiguousarray(T), covariances.T.copy(), n_forced, greed, order, factor)
    return order


@kernel
def _walk(
    T: NDArray,
    current: NDArray,
    n_forced: int,
    greed: float,
    order: NDArray,
    factor: NDArray,
) -> None:
    """`current` holds the covariances with the residual, and `final` those at least squares.

    `factor` is filled with the Cholesky factor of T, in the order of entry.
    """
    (c, m), final = current.shape, current.copy()
    is_free, norms = np.ones(m), np.empty((3, m))
    for k in range(len(order)):
        norms[:] = 0.0
        for response in range(c):
            for j in range(m):
                norms[0, j] += current[response, j] ** 2
        best, level = k, -1.0
        for j in range(m):
            if k >= n_forced and is_free[j] and norms[0, j] > level * (1 + 1e-9):
                best, level = j, norms[0, j]
        order[k], is_free[best], column = best, 0.0, factor[k]

        for j in range(m):
            column[j] = T[best, j]
        for earlier in range(k):
            weight = factor[earlier, best]
            for j in range(m):
                column[j] -= weight * factor[earlier, j]
        root = np.sqrt(column[best])
        for j in range(m):
            column[j] /= root
        norms[:] = 0.0
        for response in range(c):
            weight = final[response, best] / root
            for j in range(m):
                final[response, j] -= weight * column[j]
                at_end, way = final[response, j], current[response, j] - final[response, j]
                norms[0, j] += at_end * at_end
                norms[1, j] += at_end * way
                norms[2, j] += way * way

        # With the share g of the way left, j catches up where |final_j + g way_j|^2 = g^2 level.
        left = 0.0
        for j in range(m):
            if k >= n_forced and is_free[j] and norms[0, j] > 0:
                square = norms[1, j] ** 2 + (level - norms[2, j]) * norms[0, j]
                left = max(left, norms[0, j] / max(np.sqrt(max(square, 0.0)) - norms[1, j], 1e-300))
        left = min(left, 1.0) * (1 - greed)
        for response in range(c):
            for j in range(m):
                current[response, j] = (1 - left) * final[response, j] + left * current[response, j]
