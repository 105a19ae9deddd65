"""A few quantiles of each feature, and their ranks among its values."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel
from adalda.storage import Matrix


def ranked_quantiles(X: Matrix, levels: NDArray) -> tuple[NDArray, NDArray]:
    """Return the quantiles (L, p) at these levels, and for each its level among tied values.

    Value i of m has the level (i + 1/2) / m, and tied values share the mean of theirs.
    """
    quantiles, ranks = X.map_sorted(partial(_of_strip, levels, X.shape[0]))
    return quantiles, ranks


def _of_strip(levels: NDArray, n: int, values: NDArray, starts: NDArray) -> NDArray:
    out = np.zeros((2, len(levels), len(starts) - 1))
    _quantiles(values, starts.astype(np.int64), n, levels, out[0], out[1])
    return out


@kernel
def _nth(stored: NDArray, n_negative: int, n_zeros: int, i: int) -> float:
    if i < n_negative:
        return stored[i]
    return 0.0 if i < n_negative + n_zeros else stored[i - n_zeros]


@kernel
def _quantiles(
    values: NDArray, starts: NDArray, n: int, levels: NDArray, quantiles: NDArray, ranks: NDArray
) -> None:
    """Each column's stored values are sorted, with gaps last. Those not stored are zeros."""
    for j in range(len(starts) - 1):
        n_zeros, stop = n - (starts[j + 1] - starts[j]), starts[j + 1]
        while stop > starts[j] and values[stop - 1] != values[stop - 1]:
            stop -= 1
        stored = values[starts[j] : stop]
        m, n_negative = len(stored) + n_zeros, 0
        while n_zeros and n_negative < len(stored) and stored[n_negative] < 0:
            n_negative += 1
        for k in range(len(levels)):
            if m == 0:
                ranks[k, j] = 0.5
                continue
            position = min(max(levels[k] * m - 0.5, 0.0), m - 1.0)
            first = last = int(position + 0.5)
            x = _nth(stored, n_negative, n_zeros, first)
            if x == 0 and n_zeros:
                first, last = n_negative, n_negative + n_zeros - 1
            while first > 0 and _nth(stored, n_negative, n_zeros, first - 1) == x:
                first -= 1
            while last < m - 1 and _nth(stored, n_negative, n_zeros, last + 1) == x:
                last += 1
            quantiles[k, j], ranks[k, j] = x, (first + last + 1) / (2 * m)
