"""Finding a model's features in new data: by name in a frame, by position in an array."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.names import REPEAT_MARK, counted, listing, match
from adalda.prepare.matrix import LARGEST, dense, take


@dataclass(frozen=True, eq=False)
class Features:
    """Some of the training data's columns.

    Attributes
    ----------
    positions : tuple of int
    names : tuple of str, or None if the columns had no names
    """

    positions: tuple[int, ...] = ()
    names: tuple[str, ...] | None = None

    @classmethod
    def at(cls, positions: Any, names: Sequence[str] | None) -> Self:
        chosen = tuple(int(position) for position in positions)
        return cls(chosen, None if names is None else tuple(names[j] for j in chosen))

    def __len__(self) -> int:
        return len(self.positions)

    def labels(self) -> tuple[str, ...]:
        """The names, or scikit-learn's stand-ins for them."""
        return self.names or tuple(f"x{position}" for position in self.positions)

    def find(self, names: Sequence[str] | None, role: str, most_absent: float) -> NDArray:
        """Return each feature's position among these names, or -1. Too many absent is an error."""
        found = np.array(self.positions if names is None else self._match(names), dtype=int)
        if absent := [name for name, at in zip(self.labels(), found, strict=True) if at < 0]:
            lack = (
                f"The data lacks {len(absent):,} of the {counted(len(self), 'feature')} "
                f"that the {role} reads: {listing(absent, 10)}."
            )
            if len(absent) > most_absent * len(self):
                raise ValueError(
                    f"{lack} Add them, under the names that they had in training. "
                    f"The data has names such as {listing((names or ())[:3])}."
                )
            warnings.warn(f"{lack} They count as gaps.", stacklevel=4)
        return found

    def gather(self, X: Any, found: NDArray) -> NDArray:
        """Return the columns of X that `find` found, with NaN for the absent ones."""
        values = np.full((X.shape[0], len(self)), np.nan)
        if (present := found >= 0).any():
            values[:, present] = dense(take(X, columns=found[present].tolist()))
        if (huge := (np.abs(values) > LARGEST).any(axis=0)).any():
            raise ValueError(
                f"{listing(np.array(self.labels())[huge])}: a value is infinite or too large to be "
                "a measurement. Correct it, or leave it empty."
            )
        return values

    def _match(self, names: Sequence[str]) -> list[int]:
        index = {name: position for position, name in enumerate(names)}
        wanted = self.labels()
        first, second = f"{REPEAT_MARK}1", f"{REPEAT_MARK}2"
        if twice := [name for name in wanted if name not in index and name + second in index]:
            raise ValueError(f"The data has {listing(twice)} more than once. Keep one of each.")
        found = match(wanted, names)
        pairs = zip(wanted, found, strict=True)
        if loose := [
            f"{names[at]} for {name}" for name, at in pairs if at >= 0 and names[at] != name
        ]:
            warnings.warn(f"Took names that are spelt otherwise: {listing(loose)}.", stacklevel=5)
        moved = [
            name
            for name, now, then in zip(wanted, found, self.positions, strict=True)
            if now not in (then, -1)
            and all(name.rpartition(REPEAT_MARK)[0] + mark in index for mark in (first, second))
        ]
        if moved:
            warnings.warn(
                f"{listing(moved)} share a name with other features, and the columns have moved. "
                "Check that features of one name are still in their training order.",
                stacklevel=5,
            )
        return found
