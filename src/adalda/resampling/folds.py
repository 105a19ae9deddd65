"""Stratified folds that keep each group whole."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Fold = tuple[NDArray, NDArray]


def stratified_folds(
    y: ArrayLike, n_splits: int, groups: ArrayLike | None = None, n_repeats: int = 1, seed: int = 0
) -> list[Fold]:
    """Return (train, test) row indices that keep the classes' shares, and each group together.

    There are fewer than `n_splits` folds in a repeat if the samples or groups do not go round.
    A group may hold several classes.
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    units = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    n_splits = min(
        n_splits, np.bincount(labels).max(), len(labels) if units is None else units.max() + 1
    )
    if n_splits < 2:
        raise ValueError("Cross-validation needs a class with two samples, and two groups or more.")
    random, folds = np.random.default_rng(seed), []
    for _ in range(n_repeats):
        if units is None or units.max() + 1 == len(labels):
            fold = _dealt(labels, n_splits, random)
        else:
            fold = _packed(labels, units, n_splits, random)
        folds += [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    return folds


def masked_labels(
    labels: NDArray, n_splits: int, groups: ArrayLike | None
) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield each fold's test rows, and the labels with -1 there, which leaves them out of moments.

    A fit that tunes itself reads X in this way, and copies none of it.
    """
    for _, test in stratified_folds(labels, n_splits, groups):
        training = labels.copy()
        training[test] = -1
        yield test, training


def _dealt(labels: NDArray, n_splits: int, random: np.random.Generator) -> NDArray:
    """Shuffle each class, and deal the samples round the folds like cards."""
    return np.argsort(np.lexsort([random.random(len(labels)), labels])) % n_splits


def _packed(labels: NDArray, units: NDArray, n_splits: int, random: np.random.Generator) -> NDArray:
    """Put each group in the fold that has the least of its classes so far.

    That is the greedy step for the sum of the folds' squared shares of each class. Large groups
    should go first, to be evened out by the small. A strict order would give one partition
    whatever the seed, so each size is multiplied by a random factor.
    """
    shares = np.zeros((units.max() + 1, labels.max() + 1))
    np.add.at(shares, (units, labels), 1 / np.bincount(labels)[labels])
    order = np.argsort(-shares.sum(axis=1) * random.random(len(shares)))
    loads, n_groups = np.zeros((n_splits, shares.shape[1])), np.zeros(n_splits)
    fold = np.empty(len(shares), dtype=int)
    for unit in order:
        crowding = (loads @ shares[unit]).round(12)
        fold[unit] = best = np.lexsort([random.random(n_splits), n_groups, crowding])[0]
        loads[best] += shares[unit]
        n_groups[best] += 1
    return fold[units]
