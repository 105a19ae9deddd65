"""The size of each sample: its dilution, loading or sequencing depth."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.prepare.matrix import dense, is_sparse, map_parts, sum_parts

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
        def totals(part: Any) -> NDArray:
            if method == "cpm" and _is_complete_sparse(part):
                return np.vstack(
                    [np.ones(part.shape[0]) @ part, np.full(part.shape[1], part.shape[0])]
                )
            values = dense(part) if method == "cpm" else _logs(dense(part), logged, zero_is_missing)
            return np.vstack([np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)])

        sums, counts = sum_parts(totals, reference)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        if method == "cpm":
            means = np.nan_to_num(means / (np.nansum(means) or 1.0))
        return cls(method, logged, means)

    def sizes(self, reference: Any, zero_is_missing: bool) -> NDArray:
        """Return each row's size, or NaN where none of its reference features was seen."""
        sizes = np.concatenate(map_parts(partial(self._sizes, zero_is_missing), reference))
        if np.isinf(sizes).any():
            raise ValueError("A feature that the normalisation reads is infinite. Correct it.")
        return sizes

    def _sizes(self, zero_is_missing: bool, part: Any) -> NDArray:
        if self.method == "cpm" and _is_complete_sparse(part):
            return _ratio(part @ np.ones(part.shape[1]), 1e6 * self.levels.sum())
        values = dense(part)
        if self.method == "cpm":
            return _ratio(np.nansum(values, axis=1), 1e6 * (~np.isnan(values) @ self.levels))
        shifts = _logs(values, self.logged, zero_is_missing) - self.levels
        seen = ~np.isnan(shifts).all(axis=1)
        average = np.nanmedian if self.method == "median" else np.nanmean
        sizes = np.full(len(values), np.nan)
        sizes[seen] = average(shifts[seen], axis=1)
        return sizes if self.logged else np.exp2(sizes)


def _is_complete_sparse(part: Any) -> bool:
    return is_sparse(part) and not np.isnan(part.data).any()


def _logs(block: NDArray, logged: bool, zero_is_missing: bool) -> NDArray:
    if logged:
        return np.where(block == 0, np.nan, block) if zero_is_missing else block
    return np.log2(np.where(block > 0, block, np.nan))


def _ratio(top: NDArray, bottom: NDArray) -> NDArray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=(top != 0) & (bottom > 0))
