"""Backward elimination: the order in which features leave a regression with several responses."""

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel


def backward_elimination(T: NDArray, covariances: NDArray, n_forced: int) -> NDArray:
    """Order m features with the covariance T, given their covariances (m, c) with the responses.

    The last is the one whose loss raises the residual variance least, and so on backwards.
    The first `n_forced` features stay first.
    """
    inverse, order = np.linalg.inv(T), np.arange(len(T))
    _eliminate(inverse, inverse @ covariances, n_forced, order)
    return order


@kernel
def _eliminate(A: NDArray, B: NDArray, n_forced: int, order: NDArray) -> None:
    """With A the inverse covariance and B the coefficients, dropping j costs |B_j|^2 / A_jj."""
    for last in range(len(order) - 1, n_forced, -1):
        cheapest, least = last, np.inf
        for place in range(last, n_forced - 1, -1):
            j, cost = order[place], 0.0
            for response in range(B.shape[1]):
                cost += B[j, response] ** 2 / A[j, j]
            if cost < least * (1 - 1e-9):
                cheapest, least = place, cost
        j = order[cheapest]
        for place in range(cheapest, last):
            order[place] = order[place + 1]
        order[last] = j
        for i in order[:last]:  # The sweep operator (Goodnight, 1979)
            share = A[i, j] / A[j, j]
            for other in range(len(order)):
                A[i, other] -= share * A[j, other]
            for response in range(B.shape[1]):
                B[i, response] -= share * B[j, response]
