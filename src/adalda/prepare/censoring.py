"""Gaps, and values that lie beyond a limit."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap, has_reason, limits, reasons
from adalda.prepare.step import Step

# On a log scale this share of a feature's range is about half a standard deviation.
_MARGIN = 1 / 8


@dataclass(frozen=True, eq=False)
class CodeAsGaps(Step):
    """A number such as -999 means "no value"."""

    tag = "code_as_gaps"
    keeps_zeros = True

    code: float

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        values[values == self.code] = np.nan
        return values

    def describe(self) -> str:
        return f"{self.code:g} as a gap"


@dataclass(frozen=True, eq=False)
class ZerosAsGaps(Step):
    """A zero means "not detected"."""

    tag = "zeros_as_gaps"

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        values[values == 0] = Gap.BELOW_LIMIT.cell()
        return values

    def describe(self) -> str:
        return "zeros as gaps"


@dataclass(frozen=True, eq=False)
class Censoring(Step):
    """A censored cell takes a value just beyond its limit.

    Attributes
    ----------
    lowest, highest : ndarray of shape (n_features,)
        The limits for a cell that gives none.
    is_raw : bool
        Raw values lie a factor of 2 beyond, and others an eighth of the range.
    blank_is_above : bool
        Whether a gap with no reason lies above the limit, as in qPCR.
    """

    tag = "censoring"
    per_feature = ("lowest", "highest")
    keeps_zeros = True

    lowest: NDArray
    highest: NDArray
    is_raw: bool = False
    blank_is_above: bool = False

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        if not (is_gap := np.isnan(values)).any():
            return values
        gaps = values[is_gap]
        reason, limit = reasons(gaps), limits(gaps)
        is_above = (reason == Gap.ABOVE_LIMIT) | (self.blank_is_above & (reason == Gap.UNEXPLAINED))
        side = is_above.astype(float) - (reason == Gap.BELOW_LIMIT)
        lowest, highest = (
            np.broadcast_to(end[columns], values.shape)[is_gap]
            for end in (self.lowest, self.highest)
        )
        limit = np.where(np.isnan(limit), np.where(is_above, highest, lowest), limit)
        width = np.where(highest > lowest, highest - lowest, 1.0)
        beyond = limit * 2**side if self.is_raw else limit + side * _MARGIN * width
        values[is_gap] = np.where(side != 0, beyond, gaps)
        return values

    @classmethod
    def beside(cls, lowest: NDArray, highest: NDArray, **fields: Any) -> Self:
        """A feature that was never seen takes the ends of all features."""
        lowest = np.where(np.isnan(lowest), np.fmin.reduce(lowest, initial=np.nan), lowest)
        highest = np.where(np.isnan(highest), np.fmax.reduce(highest, initial=np.nan), highest)
        return cls(lowest, highest, **fields)


@dataclass(frozen=True, eq=False)
class Imputation(Step):
    """A gap stands for the feature's mean below its detection limit, or if that is NaN, stays.

    So does a cell that is marked as below a limit, unless it says which.
    """

    tag = "imputation"
    per_feature = ("undetected",)
    keeps_zeros = True

    undetected: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        is_low = has_reason(values, Gap.UNEXPLAINED, Gap.BELOW_LIMIT)
        is_low[is_low] = np.isnan(limits(values[is_low]))
        return np.where(is_low, self.undetected[columns], values)
