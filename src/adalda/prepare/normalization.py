"""The size of each sample: its dilution, loading or sequencing depth."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.prepare.matrix import row_blocks

Method = Literal["median", "cpm", "reference"]


@dataclass(frozen=True, eq=False)
class Normalization:
    """Compares a sample's reference features with their usual levels in the training data.

    Comparing feature by feature keeps a gap in an abundant feature from shifting the sample.

    Attributes
    ----------
    method : {"median", "cpm", "reference"}
        The size is the median ratio, the total in millions, or the geometric mean ratio.
    logged : bool
        Whether the values are on a log scale already, so that a size is a difference.
    levels : ndarray of shape (n_reference,)
        Each reference feature's mean log value, or for "cpm" its share of the total.
    """

    method: Method
    logged: bool
    levels: NDArray

    @classmethod
    def learn(cls, reference: Any, method: Method, logged: bool, zero_is_missing: bool) -> Self:
        blocks = row_blocks(reference)
        if method == "cpm":
            means = _column_means(blocks)
            return cls(method, logged, np.nan_to_num(means / (np.nansum(means) or 1.0)))
        logs = (_logs(block, logged, zero_is_missing) for block in blocks)
        return cls(method, logged, _column_means(logs))

    def sizes(self, reference: Any, zero_is_missing: bool) -> NDArray:
        """Return each row's size, or NaN where none of its reference features was seen."""
        return np.concatenate(
            [self._sizes(block, zero_is_missing) for block in row_blocks(reference)]
        )

    def _sizes(self, block: NDArray, zero_is_missing: bool) -> NDArray:
        if self.method == "cpm":
            return _ratio(np.nansum(block, axis=1), 1e6 * (~np.isnan(block) @ self.levels))
        shifts = _logs(block, self.logged, zero_is_missing) - self.levels
        seen = ~np.isnan(shifts).all(axis=1)
        average = np.nanmedian if self.method == "median" else np.nanmean
        sizes = np.full(len(block), np.nan)
        sizes[seen] = average(shifts[seen], axis=1)
        return sizes if self.logged else np.exp2(sizes)


def _logs(block: NDArray, logged: bool, zero_is_missing: bool) -> NDArray:
    if logged:
        return np.where(block == 0, np.nan, block) if zero_is_missing else block
    return np.log2(np.where(block > 0, block, np.nan))


def _ratio(top: NDArray, bottom: NDArray) -> NDArray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=(top != 0) & (bottom > 0))


def _column_means(blocks: Iterable[NDArray]) -> NDArray:
    totals: Any = 0.0
    counts: Any = 0
    for block in blocks:
        totals = totals + np.nansum(block, axis=0)
        counts = counts + (~np.isnan(block)).sum(axis=0)
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)
