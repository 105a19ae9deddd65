"""Monotone changes of each feature's scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.prepare.step import Step


@dataclass(frozen=True, eq=False)
class Logarithm(Step):
    """log2(x), or log2(1 + x / pseudocount). A value that has no logarithm becomes a gap."""

    tag = "logarithm"

    pseudocount: float

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        values[values < 0 if self.pseudocount else values <= 0] = np.nan
        if self.pseudocount:
            values /= self.pseudocount
            values += 1
        return np.log2(values, out=values)

    def describe(self) -> str:
        forms = {0.0: "log2(x)", 1.0: "log2(1 + x)"}
        return forms.get(self.pseudocount, f"log2(1 + x / {self.pseudocount:.3g})")

    @property
    def keeps_zeros(self) -> bool:
        return self.pseudocount > 0

    def is_sound(self, n_columns: int) -> bool:
        return self.pseudocount >= 0


@dataclass(frozen=True, eq=False)
class Compression(Step):
    """asinh((x - origin) / knee): linear within a knee of the origin, and logarithmic beyond.

    A feature whose knee is 0 stays as it is.
    """

    tag = "asinh"
    per_feature = ("origin", "knee")

    origin: NDArray
    knee: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        knee = self.knee[columns]
        bent = np.arcsinh((values - self.origin[columns]) / np.where(knee > 0, knee, 1.0))
        return np.where(knee > 0, bent, values)
