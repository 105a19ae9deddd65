"""Leaving out features that are detected in too few samples to learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.census import Census
from adalda.data.matrix import take
from adalda.names import counted
from adalda.prepare.step import Step

# A feature must be detected in 3% of the samples, but that is at least 3 and at most 25.
_SHARE, _FEWEST, _ENOUGH = 0.03, 3, 25
_SHARE_OF_A_MARKED_CLASS = 0.25


@dataclass(frozen=True, eq=False)
class Omission(Step):
    """Sets each feature whose `is_rare` is 1 to zero, so that no classifier can use it."""

    tag = "omission"
    per_feature = ("is_rare",)
    keeps_zeros = True

    is_rare: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        np.copyto(values, 0, where=self.is_rare[columns] > 0)
        return values

    def describe(self) -> str:
        return f"{counted(int(self.is_rare.sum()), 'rare feature')} left out"

    @property
    def is_idle(self) -> bool:
        return not self.is_rare.any()


def rare_features(X: Any, census: Census, y: Any) -> NDArray:
    """Flag the features that are mostly zero, unless they are detected in much of a small class."""
    needed = np.clip(_SHARE * census.n, _FEWEST, _ENOUGH)
    is_rare = (census.n_nonzero > 0) & (census.n_nonzero < np.minimum(needed, census.n_seen / 2))
    if y is None or not is_rare.any():
        return is_rare
    _, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
    for label in np.flatnonzero(_SHARE_OF_A_MARKED_CLASS * sizes < needed):
        detected = Census.of(take(X, np.flatnonzero(labels == label))).n_nonzero
        is_rare &= detected < max(
            _SHARE_OF_A_MARKED_CLASS * sizes[label], min(_FEWEST, sizes[label])
        )
    return is_rare
