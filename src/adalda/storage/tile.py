"""One in-memory block of X, and what can be asked of it whether it is dense or sparse."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A strip of this many float64 values stays in the processor's cache.
_STRIP_VALUES = 2**16
_NARROWEST_STRIP = 256


class ClassStatistics(NamedTuple):
    """Sums over the values seen. A class in which a feature is never seen has an arbitrary mean."""

    counts: NDArray  # (n_classes, p)
    means: NDArray  # (n_classes, p)
    squares: NDArray  # (p,): squared deviations from the class means

    @staticmethod
    def of_more_rows(parts: Iterable["ClassStatistics"]) -> "ClassStatistics":
        """Pool blocks of rows by Chan's update, which does not cancel."""

        def pooled(a: ClassStatistics, b: ClassStatistics) -> ClassStatistics:
            counts = a.counts + b.counts
            share, shift = b.counts / np.maximum(counts, 1), b.means - a.means
            squares = a.squares + b.squares + (a.counts * share * shift**2).sum(axis=0)
            return ClassStatistics(counts, a.means + share * shift, squares)

        with np.errstate(invalid="ignore", over="ignore"):
            return reduce(pooled, parts)

    def overall(self) -> "ClassStatistics":
        """Return the statistics of all classes as one."""
        classes = (
            ClassStatistics(n[None], mean[None], 0 * self.squares)
            for n, mean in zip(self.counts, self.means, strict=True)
        )
        counts, means, between = self.of_more_rows(classes)
        return ClassStatistics(counts, means, self.squares + between)

    @staticmethod
    def of_more_columns(parts: Iterable["ClassStatistics"]) -> "ClassStatistics":
        return ClassStatistics(*(np.concatenate(x, axis=-1) for x in zip(*parts, strict=True)))


class Tile(ABC):
    """An n x p block. In every product a gap counts as the centre, that is, as zero deviation."""

    values: Any

    @abstractmethod
    def class_statistics(self, labels: NDArray, n_classes: int) -> ClassStatistics:
        """Rows with a negative label are left out."""

    @abstractmethod
    def transposed_product(self, U: NDArray, center: NDArray) -> NDArray:
        """Return U'(X - center), of shape (c, p), for U of shape (n, c)."""

    @abstractmethod
    def product(self, V: NDArray, center: NDArray) -> NDArray:
        """Return (X - center) V', of shape (n, c), for V of shape (c, p)."""

    @abstractmethod
    def transformed(self, function: Callable, positions: NDArray) -> "Tile":
        """Apply function(values, positions of their columns), which takes 0 to 0."""

    @abstractmethod
    def centered_strips(
        self, labels: NDArray, centers: NDArray, masks: bool = False
    ) -> Iterator[tuple[slice, NDArray, NDArray]]:
        """Yield a few columns at a time: which, X - centers[labels], and 1 where a value is seen.

        Gaps and rows with a negative label are zero. The arrays are overwritten at each step.
        """

    @abstractmethod
    def sorted_strips(self) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield a few columns at a time: their stored values, and where each column starts.

        Each column is sorted, with the gaps last. The values may be overwritten at each step.
        """

    def select(self, wanted: NDArray) -> Any:
        """Return the columns that this mask holds."""
        return self.values[:, np.flatnonzero(wanted)]

    def _strips(self) -> list[slice]:
        n, p = self.values.shape
        width = max(_STRIP_VALUES // n, _NARROWEST_STRIP)
        return [slice(start, min(start + width, p)) for start in range(0, p, width)]
