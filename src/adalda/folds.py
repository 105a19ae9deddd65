"""Stratified and grouped splits."""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

Fold = tuple[NDArray, NDArray]


def stratified_folds(
    y: ArrayLike, n_splits: int, groups: ArrayLike | None = None, n_repeats: int = 1, seed: int = 0
) -> list[Fold]:
    """Return (train, test) row indices that keep the classes' shares, and each group together.

    There are fewer than `n_splits` folds in a repeat if the samples or groups do not go round.
    A group may hold several classes.
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    n_splits = min(n_splits, np.bincount(labels).max())
    splitter = StratifiedKFold
    if groups is not None:
        groups = np.unique(np.asarray(groups), return_inverse=True)[1]
        n_splits, splitter = min(n_splits, groups.max() + 1), StratifiedGroupKFold
    if n_splits < 2:
        raise ValueError("Cross-validation needs a class with two samples, and two groups or more.")
    random = np.random.RandomState(seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return [
            (train, test)
            for _ in range(n_repeats)
            for train, test in splitter(n_splits, shuffle=True, random_state=random).split(
                labels, labels, groups
            )
            if len(test) and len(train)
        ]
