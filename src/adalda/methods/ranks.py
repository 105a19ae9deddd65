"""Ranks with ties. Importing `scipy.stats` for them would double the time of a small command."""

import numpy as np
from numpy.typing import NDArray


def midranks(values: NDArray) -> NDArray:
    """Rank each column from 1. Tied values share the mean of their ranks."""
    n, p = values.shape
    order = (np.argsort(values.T) + n * np.arange(p)[:, None]).ravel()
    ascending = values.T.ravel()[order]
    is_first = np.r_[True, ascending[1:] != ascending[:-1]]
    is_first[::n] = True
    starts = np.flatnonzero(is_first)
    ties, ranks = np.diff(starts, append=n * p), np.empty(n * p)
    ranks[order] = np.repeat(starts % n + (ties + 1) / 2, ties)
    return ranks.reshape(p, n).T
