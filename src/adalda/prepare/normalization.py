"""The size of each sample: its dilution, loading or sequencing depth."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.features import Features
from adalda.data.matrix import dense, map_parts, stored_values, sum_parts, take
from adalda.names import counted
from adalda.prepare.step import Step, Transform

Method = Literal["total", "median", "cpm", "reference"]

# The rule allows for an absent feature. A normalisation cannot: it shifts every value.
_MOST_ABSENT = 0.2
# A size from all features holds on half of them, or on this many.
_ENOUGH_PRESENT = 200
# In the total, no feature counts for more than the one at this quantile of the usual levels.
_CAPPED_AT = 0.9


@dataclass(frozen=True, eq=False)
class Normalization(Step):
    """Divides by a size factor: how a sample's reference features compare with their usual levels.

    Comparing feature by feature keeps a gap in an abundant feature from shifting the sample.

    Attributes
    ----------
    method : {"total", "cpm", "median", "reference"}
        The size factor is a weighted total or the plain one, each scaled to the usual total in
        millions, or the median ratio, or the geometric mean ratio.
    logged, zero_is_missing : bool
        Whether the values are on a log scale already, so that the factor is subtracted, and
        whether a zero on that scale is a gap.
    reference : Features
    levels : ndarray of shape (n_reference,)
        Each reference feature's mean log value, or for a total its mean share.
    weights : ndarray of shape (n_reference,), optional
        Those of the weighted total. They keep a few abundant features from deciding it.
    """

    tag = "normalization"

    method: Method
    logged: bool
    zero_is_missing: bool
    reference: Features
    levels: NDArray
    weights: NDArray | None = None

    @classmethod
    def learn(
        cls, study: Study, positions: NDArray, method: Method, logged: bool, zero_is_missing: bool
    ) -> Self:
        """Take the usual levels of the features at these positions."""
        is_total = method in ("total", "cpm")

        def sums(part: Any) -> NDArray:
            if is_total:
                totals, is_seen = _weighted_sums(part, np.ones(part.shape[1]))
                per_total = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
                shares = per_total @ _without_gaps(part)
                return np.vstack(
                    [shares, np.broadcast_to((totals > 0) * 1.0 @ is_seen, len(shares))]
                )
            logs = _logs(dense(part), logged, zero_is_missing)
            return np.vstack([np.nansum(logs, axis=0), (~np.isnan(logs)).sum(axis=0)])

        total, counts = sum_parts(sums, _columns(study.X, positions))
        levels, weights = np.where(counts > 0, total / np.maximum(counts, 1), np.nan), None
        if is_total:
            levels = np.nan_to_num(levels / (np.nansum(levels) or 1.0))
        if method == "total" and levels.any():
            cap = np.quantile(levels[levels > 0], _CAPPED_AT)
            weights = cap / np.maximum(levels, cap)
        reference = Features.at(positions, study.feature_names)
        return cls(method, logged, zero_is_missing, reference, levels, weights)

    def size_factors(self, study: Study) -> NDArray:
        """Return each sample's size factor, or NaN where none of its reference was seen."""
        found = self.reference.find(study.feature_names, "normalisation", self._most_absent(study))
        if not (present := found >= 0).any():
            return np.full(len(study), np.nan)
        weights = None if self.weights is None else self.weights[present]
        on_those = replace(self, levels=self.levels[present], weights=weights)
        sizes = np.concatenate(map_parts(on_those._sizes, _columns(study.X, found[present])))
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
        weights = np.ones(len(self.reference)) if self.weights is None else self.weights
        fits = self.levels.shape == weights.shape == (len(self.reference),)
        return bool(fits and not np.isinf(self.levels).any() and (weights > 0).all())

    def _most_absent(self, study: Study) -> float:
        if self.assay is not None and (self.reference.look_up(study.feature_names) < 0).all():
            return 1.0
        if self.method == "reference" or len(self.reference) < _ENOUGH_PRESENT / 10:
            return _MOST_ABSENT
        return max(0.5, 1 - _ENOUGH_PRESENT / len(self.reference))

    def _sizes(self, part: Any) -> NDArray:
        if self.method in ("total", "cpm"):
            weights = np.ones(part.shape[1]) if self.weights is None else self.weights
            totals, is_seen = _weighted_sums(part, weights)
            usual = weights * self.levels
            expected = is_seen @ usual if is_seen.shape[1] > 1 else is_seen[:, 0] * usual.sum()
            return _ratio(totals, 1e6 * expected)
        values = dense(part)
        shifts = _logs(values, self.logged, self.zero_is_missing) - self.levels
        seen = ~np.isnan(shifts).all(axis=1)
        average = np.nanmedian if self.method == "median" else np.nanmean
        sizes = np.full(len(values), np.nan)
        sizes[seen] = average(shifts[seen], axis=1)
        return sizes if self.logged else np.exp2(sizes)


@dataclass(frozen=True, eq=False)
class SameNormalization(Step):
    """Stands, among the steps of a model's sentinels, for the normalisation of its panel."""

    tag = "same_normalization"


def _remove(operation: Any, sizes: NDArray, values: NDArray, rows: Any, columns: Any) -> NDArray:
    return operation(values, sizes[rows], out=values, casting="same_kind")


def _columns(X: Any, positions: NDArray) -> Any:
    is_all = np.array_equal(positions, np.arange(X.shape[1]))
    return X if is_all else take(X, columns=positions.tolist())


def _weighted_sums(part: Any, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Return each row's sum, and which cells were seen: one column of ones if all were."""
    if not np.isnan(totals := part @ weights).any():
        return totals, np.ones((len(totals), 1))
    return _without_gaps(part) @ weights, ~np.isnan(dense(part))


def _without_gaps(part: Any) -> Any:
    has_gaps = np.isnan(stored_values(part)).any()
    return np.where(np.isnan(values := dense(part)), 0, values) if has_gaps else part


def _logs(block: NDArray, logged: bool, zero_is_missing: bool) -> NDArray:
    if logged:
        return np.where(block == 0, np.nan, block) if zero_is_missing else block
    return np.log2(np.where(block > 0, block, np.nan))


def _ratio(top: NDArray, bottom: NDArray) -> NDArray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=(top != 0) & (bottom > 0))
