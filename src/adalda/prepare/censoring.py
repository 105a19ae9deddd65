"""Values that lie beyond a detection limit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap, has_reason
from adalda.prepare.step import Step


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
class Imputation(Step):
    """A gap stands for the feature's mean below its detection limit, or if that is NaN, stays."""

    tag = "imputation"
    per_feature = ("undetected",)

    undetected: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        is_low = has_reason(values, Gap.UNEXPLAINED, Gap.BELOW_LIMIT)
        return np.where(is_low, self.undetected[columns], values)
