"""What one assay's values look like. Nothing here depends on the order of rows or columns."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.census import Census
from adalda.data.matrix import dense, is_sparse, map_parts, take

_SAMPLE_CELLS = 100_000
_SAMPLE_COLUMNS = (100, 1000)
_CODES = (-9, -99, -666, -999, -9999, -99999, -999999, 999, 9999, 99999, 999999)
# A sample's typical value must be this many times off, in at least this many features.
_OFF_SCALE = 10
_FEWEST_TO_JUDGE_A_SAMPLE = 20
_MOST_OFF_SCALE = 0.1


class Survey:
    """The census of all columns, and a sample of them.

    Attributes
    ----------
    census : Census
    sample : ndarray of shape (n, m)
        Columns that are evenly spaced in the order of their totals.
    """

    def __init__(self, X: Any) -> None:
        self.X, self.census = X, Census.of(X)
        order = np.argsort(self.census.total, kind="stable")
        order = order[(self.census.highest != 0)[order] | (self.census.lowest != 0)[order]]
        wanted = min(int(np.clip(_SAMPLE_CELLS // X.shape[0], *_SAMPLE_COLUMNS)), len(order))
        columns = np.sort(order[np.linspace(0, len(order) - 1, wanted).astype(int)])
        self.sample = dense(take(X, columns=columns.tolist())) if wanted else np.zeros((1, 1))

    @cached_property
    def missing_code(self) -> float | None:
        """A usual code for "no value", such as -999, if it lies far from all other values."""
        lowest, highest = np.fmin.reduce(self.census.lowest), np.fmax.reduce(self.census.highest)
        for code in set(_CODES) & {lowest, highest}:
            rest = self.sample[(self.sample != code) & np.isfinite(self.sample)]
            if not rest.size or (code > 0 and np.sum(self.census.highest == code) < 2):
                continue
            low, high = np.quantile(rest, [0.001, 0.999])
            if (code < 0 <= rest.min()) or max(low - code, code - high) > 2 * (high - low):
                return float(code)
        return None

    @cached_property
    def off_scale(self) -> NDArray:
        """Which samples, if they are few, have values of another magnitude than the others."""
        sizes = np.sort(np.where(self.sample == 0, np.nan, np.abs(self.sample)), axis=1)
        seen = np.isfinite(sizes).sum(axis=1)
        is_judged = seen >= _FEWEST_TO_JUDGE_A_SAMPLE
        typical = sizes[np.arange(len(seen)), seen // 2]
        is_off = np.zeros(self.census.n, bool)
        if is_judged.any():
            distances = np.abs(np.log(typical[is_judged] / np.median(typical[is_judged])))
            is_off[is_judged] = distances > np.log(_OFF_SCALE) + 3 * np.median(distances)
        return is_off & (is_off.sum() <= max(_MOST_OFF_SCALE * len(is_off), 1))

    @cached_property
    def values(self) -> NDArray:
        """The finite values of the sample's usual rows."""
        usual = self.sample[~self.off_scale[: len(self.sample)]]
        return usual[np.isfinite(usual)]

    @cached_property
    def row_sizes(self) -> tuple[NDArray, NDArray]:
        """Each sample's total, and its least positive value."""
        totals, least = np.concatenate(map_parts(_row_sizes, self.X), axis=1)
        return totals, least

    @property
    def has_negatives(self) -> bool:
        return bool((self.census.lowest < 0).any())

    @property
    def has_zeros(self) -> bool:
        return bool((self.census.lowest == 0).any())


def _row_sizes(part: Any) -> NDArray:
    if not is_sparse(part):
        positive = np.where(part > 0, part, np.nan)
        return np.array([np.nansum(positive, 1, float), np.fmin.reduce(positive, axis=1)])
    sizes, filled = np.full((2, part.shape[0]), [[0], [np.nan]]), np.diff(part.indptr) > 0
    positive, starts = np.where(part.data > 0, part.data, np.nan), part.indptr[:-1][filled]
    sizes[0, filled] = np.add.reduceat(np.nan_to_num(positive), starts, dtype=float)
    sizes[1, filled] = np.fmin.reduceat(positive, starts)
    return sizes
