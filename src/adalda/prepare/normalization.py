"""The size of each sample: its dilution, loading or sequencing depth."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.features import Features
from adalda.data.matrix import dense, is_sparse, map_parts, sum_parts, take
from adalda.names import counted
from adalda.prepare.step import Step, Transform

Method = Literal["median", "cpm", "reference"]

# The rule allows for an absent feature. A normalisation cannot: it shifts every value.
_MOST_ABSENT = 0.2


@dataclass(frozen=True, eq=False)
class Normalization(Step):
    """Divides by a size factor: how a sample's reference features compare with their usual levels.

    Comparing feature by feature keeps a gap in an abundant feature from shifting the sample.

    Attributes
    ----------
    method : {"median", "cpm", "reference"}
        The size factor is the median ratio, the total in millions, or the geometric mean ratio.
    logged, zero_is_missing : bool
        Whether the values are on a log scale already, so that the factor is subtracted, and
        whether a zero on that scale is a gap.
    reference : Features
    levels : ndarray of shape (n_reference,)
        Each reference feature's mean log value, or for "cpm" its share of the total.
    """

    tag = "normalization"

    method: Method
    logged: bool
    zero_is_missing: bool
    reference: Features
    levels: NDArray

    @classmethod
    def learn(
        cls, study: Study, positions: NDArray, method: Method, logged: bool, zero_is_missing: bool
    ) -> Self:
        """Take the usual levels of the features at these positions."""

        def totals(part: Any) -> NDArray:
            if method == "cpm" and _is_complete_sparse(part):
                return np.vstack(
                    [np.ones(part.shape[0]) @ part, np.full(part.shape[1], part.shape[0])]
                )
            values = dense(part) if method == "cpm" else _logs(dense(part), logged, zero_is_missing)
            return np.vstack([np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)])

        sums, counts = sum_parts(totals, _columns(study.X, positions))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        if method == "cpm":
            means = np.nan_to_num(means / (np.nansum(means) or 1.0))
        reference = Features.at(positions, study.feature_names)
        return cls(method, logged, zero_is_missing, reference, means)

    def size_factors(self, study: Study) -> NDArray:
        """Return each sample's size factor, or NaN where none of its reference was seen."""
        found = self.reference.find(study.feature_names, "normalisation", _MOST_ABSENT)
        on_those = replace(self, levels=self.levels[found >= 0])
        sizes = np.concatenate(map_parts(on_those._sizes, _columns(study.X, found[found >= 0])))
        if np.isinf(sizes).any():
            raise ValueError("A feature that the normalisation reads is infinite. Correct it.")
        return sizes

    def bind(self, study: Study) -> Transform:
        return partial(_remove, np.subtract if self.logged else np.divide, self.size_factors(study))

    def describe(self) -> str:
        return f"{self.method} normalisation on {counted(len(self.reference), 'feature')}"

    @property
    def keeps_zeros(self) -> bool:
        return not self.logged

    def is_sound(self, n_columns: int) -> bool:
        return self.levels.shape == (len(self.reference),) and not np.isinf(self.levels).any()

    def _sizes(self, part: Any) -> NDArray:
        if self.method == "cpm" and _is_complete_sparse(part):
            return _ratio(part @ np.ones(part.shape[1]), 1e6 * self.levels.sum())
        values = dense(part)
        if self.method == "cpm":
            return _ratio(np.nansum(values, axis=1), 1e6 * (~np.isnan(values) @ self.levels))
        shifts = _logs(values, self.logged, self.zero_is_missing) - self.levels
        seen = ~np.isnan(shifts).all(axis=1)
        average = np.nanmedian if self.method == "median" else np.nanmean
        sizes = np.full(len(values), np.nan)
        sizes[seen] = average(shifts[seen], axis=1)
        return sizes if self.logged else np.exp2(sizes)


def _remove(operation: Any, sizes: NDArray, values: NDArray, rows: Any, columns: Any) -> NDArray:
    return operation(values, sizes[rows], out=values, casting="same_kind")


def _columns(X: Any, positions: NDArray) -> Any:
    is_all = np.array_equal(positions, np.arange(X.shape[1]))
    return X if is_all else take(X, columns=positions.tolist())


def _is_complete_sparse(part: Any) -> bool:
    return is_sparse(part) and not np.isnan(part.data).any()


def _logs(block: NDArray, logged: bool, zero_is_missing: bool) -> NDArray:
    if logged:
        return np.where(block == 0, np.nan, block) if zero_is_missing else block
    return np.log2(np.where(block > 0, block, np.nan))


def _ratio(top: NDArray, bottom: NDArray) -> NDArray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=(top != 0) & (bottom > 0))
