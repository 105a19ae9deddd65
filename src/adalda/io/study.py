"""A table whose samples have classes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from adalda.io.table import Table


@dataclass(frozen=True, eq=False)
class Study:
    """The labelled samples of a table.

    Attributes
    ----------
    table : Table
    label : str
        The column that the classes came from.
    y : ndarray of str, of shape (n_samples,)
    groups : ndarray of str, of shape (n_samples,), optional
        Each sample's subject, where samples are not independent.
    n_features_read : int
        The number of features before any restriction to a list.
    """

    table: Table
    label: str
    y: NDArray
    groups: NDArray | None
    n_features_read: int

    @property
    def X(self) -> Any:
        return self.table.values

    @property
    def samples(self) -> tuple[str, ...]:
        return self.table.samples

    @property
    def features(self) -> tuple[str, ...]:
        return self.table.features

    @property
    def classes(self) -> list[str]:
        """The classes, in the order of an estimator's `classes_`."""
        return sorted(set(self.y.tolist()))

    def summary(self) -> str:
        """Say in a few lines what was read."""
        sizes = Counter(self.y.tolist())
        classes = ", ".join(f"{name} ({sizes[name]:,})" for name in self.classes)
        return f"{self.table.summary()}\nClasses in {self.label!r}: {classes}."
