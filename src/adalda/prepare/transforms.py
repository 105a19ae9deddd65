"""Monotone changes of each feature's scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap
from adalda.prepare.step import Step


@dataclass(frozen=True, eq=False)
class Logarithm(Step):
    """log2(x), or log2(1 + x / pseudocount). A value that has no logarithm becomes a gap."""

    tag = "logarithm"

    pseudocount: float

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        values[values < 0] = np.nan
        if self.pseudocount:
            values /= self.pseudocount
            values += 1
        else:
            values[values == 0] = Gap.BELOW_LIMIT.cell()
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
class FlooredLogarithm(Step):
    """log2(max(x, floor) / floor). A zero, which is "not detected", stays zero."""

    tag = "floored_logarithm"
    per_feature = ("floor",)
    keeps_zeros = True

    floor: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        values[values < 0] = np.nan
        values /= self.floor[columns]
        return np.log2(np.maximum(values, 1, out=values), out=values)

    def describe(self) -> str:
        return "log2, with zeros as not detected"

    def is_sound(self, n_columns: int) -> bool:
        return super().is_sound(n_columns) and bool((self.floor > 0).all())


@dataclass(frozen=True, eq=False)
class Alignment(Step):
    """slope * x + offset, which takes another cohort's values to those of training."""

    tag = "alignment"
    per_feature = ("slope", "offset")

    slope: NDArray
    offset: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        return np.where(
            np.isnan(values), values, self.slope[columns] * values + self.offset[columns]
        )

    def describe(self) -> str:
        return "moved to a new cohort"


@dataclass(frozen=True, eq=False)
class NormalScores(Step):
    """Straight lines between each feature's `knots` and their `scores`, and level beyond them.

    For one feature that is ``numpy.interp(x, knots, scores)``. Both have the shape (m, n_features).
    """

    tag = "normal_scores"
    per_feature = ("knots", "scores")

    knots: NDArray
    scores: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        result = np.broadcast_to(self.scores[0, columns], values.shape).copy()
        ramp = np.empty_like(result)
        for start, width, slope in self._segments:
            np.subtract(values, start[columns], out=ramp)
            np.minimum(np.maximum(ramp, 0, out=ramp), width[columns], out=ramp)
            result += np.multiply(ramp, slope[columns], out=ramp)
        return result

    def is_sound(self, n_columns: int) -> bool:
        return (
            self.knots.shape == self.scores.shape == (max(len(self.knots), 2), n_columns)
            and bool(np.isfinite([self.knots, self.scores]).all())
            and bool((np.diff([self.knots, self.scores], axis=1) >= 0).all())
        )

    @cached_property
    def _segments(self) -> list[tuple[NDArray, NDArray, NDArray]]:
        """Each one's start, width and slope. In sparse data most are flat for every feature."""
        widths, rises = np.diff(self.knots, axis=0), np.diff(self.scores, axis=0)
        slopes = np.divide(rises, widths, out=np.zeros_like(rises), where=widths > 0)
        segments = list(zip(self.knots, widths, slopes, strict=False))
        # One stays in any case, to pass the gaps on.
        return [segment for segment in segments if segment[2].any()] or segments[:1]


@dataclass(frozen=True, eq=False)
class Compression(Step):
    """asinh((x - origin) / knee): linear within a knee of the origin, and logarithmic beyond.

    A feature whose knee is 0 stays as it is. Models of format version 1 have this step.
    """

    tag = "asinh"
    per_feature = ("origin", "knee")

    origin: NDArray
    knee: NDArray

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        knee = self.knee[columns]
        bent = np.arcsinh((values - self.origin[columns]) / np.where(knee > 0, knee, 1.0))
        return np.where(knee > 0, bent, values)
