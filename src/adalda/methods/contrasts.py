"""Which classes are set against which."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Pair = tuple[list[int], int]
"""One class, or all the rest, and the class that is set against it."""


def class_pairs(K: int, most_in_pairs: int) -> list[Pair]:
    """Return all pairs of classes or, for more classes than this, each against the rest."""
    if most_in_pairs >= K:
        return [([a], b) for a, b in combinations(range(K), 2)]
    return [([a for a in range(K) if a != b], b) for b in range(K)]


def contrast_weights(pairs: list[Pair], sizes: NDArray) -> NDArray:
    """Return the weights (P, K) on the class means that give each pair's difference."""
    weights, sizes = np.zeros((len(pairs), len(sizes))), np.maximum(sizes, 1)
    for row, (a, b) in zip(weights, pairs, strict=True):
        row[a], row[b] = -sizes[a] / sizes[a].sum(), 1
    return weights
