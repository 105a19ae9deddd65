"""Finding some of the training data's features in new data."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap
from adalda.data.matrix import LARGEST, dense, numbers_in, take
from adalda.names import REPEAT_MARK, counted, listing, match


@dataclass(frozen=True, eq=False)
class Features:
    """Some of the training data's columns.

    Attributes
    ----------
    positions : tuple of int
    names : tuple of str
    named : bool
        False if the columns had no names. These are then stand-ins, and positions are matched.
    """

    positions: tuple[int, ...]
    names: tuple[str, ...]
    named: bool

    @classmethod
    def at(cls, positions: Any, names: Sequence[str] | None) -> Self:
        chosen = tuple(np.asarray(positions, dtype=int).tolist())
        own = (f"x{j}" for j in chosen) if names is None else (names[j] for j in chosen)
        return cls(chosen, tuple(own), names is not None)

    def __len__(self) -> int:
        return len(self.positions)

    def find(self, names: Sequence[str] | None, role: str, most_absent: float) -> NDArray:
        """Return each feature's position among these names, or -1. Too many absent is an error."""
        if names is None or self._go_by_position(names):
            return np.array(self.positions, dtype=int)
        found = np.array(self._match(names), dtype=int)
        if absent := [name for name, at in zip(self.names, found, strict=True) if at < 0]:
            lack = (
                f"The data lacks {len(absent):,} of the {counted(len(self), 'feature')} "
                f"that the {role} reads: {listing(absent, 10)}."
            )
            if len(absent) > most_absent * len(self):
                raise ValueError(
                    f"{lack} Add them, under the names that they had in training. "
                    f"The data has names such as {listing(names[:3])}."
                )
            warnings.warn(f"{lack} They count as gaps.", stacklevel=4)
        return found

    def look_up(self, names: Sequence[str] | None) -> NDArray:
        """Return what `find` would, without a word about those that are absent."""
        if names is None or self._go_by_position(names):
            return np.array(self.positions, dtype=int)
        return np.array(match(self.names, names), dtype=int)

    def gather(self, X: Any, found: NDArray, lenient: bool = False) -> NDArray:
        """Return the columns of X that `find` found. The absent ones are not measured.

        If `lenient`, whatever is no measurement is a gap.
        """
        values = np.full((X.shape[0], len(self)), Gap.NOT_MEASURED.cell())
        if (present := found >= 0).any():
            columns = take(X, columns=found[present].tolist())
            values[:, present] = numbers_in(columns) if lenient else dense(columns)
        if lenient:
            values[np.abs(values) > LARGEST] = np.nan
        if (huge := (np.abs(values) > LARGEST).any(axis=0)).any():
            raise ValueError(
                f"{listing(np.array(self.names)[huge])}: a value is infinite or too large to be "
                "a measurement. Correct it, or leave it empty."
            )
        return values

    def _go_by_position(self, names: Sequence[str]) -> bool:
        """Whether the features have no names, or stand where they stood in training."""
        if not self.named:
            return True
        fits = max(self.positions, default=-1) < len(names)
        return fits and tuple(map(names.__getitem__, self.positions)) == self.names

    def _match(self, names: Sequence[str]) -> list[int]:
        index, wanted = set(names), self.names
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
