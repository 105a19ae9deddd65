"""The range of the training data, against which new samples are checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.prepare.step import Step

# A sample is far outside when most of its panel is beyond the training range, and chance would
# put it there less often than this, or when its typical value is this many ranges away.
_FAR_CHANCE = 1e-6
_FAR_RANGES = 2.0


@dataclass(frozen=True, eq=False)
class TrainingRange(Step):
    """The lowest and highest value of each feature among `n_samples`. It changes no value."""

    tag = "training_range"
    per_feature = ("lowest", "highest")

    lowest: NDArray
    highest: NDArray
    n_samples: int

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        return values

    def is_sound(self, n_columns: int) -> bool:
        return super().is_sound(n_columns) and 0 < self.n_samples < 2**53

    def far_outside(self, values: NDArray) -> NDArray:
        """Flag the rows that cannot be on the scale of the training data."""
        seen = np.maximum((~np.isnan(values)).sum(axis=1), 1)
        excess = np.maximum(self.lowest - values, values - self.highest)
        outside = (excess > 0).sum(axis=1)
        distant = (excess > _FAR_RANGES * (self.highest - self.lowest)).sum(axis=1)
        # A short panel proves little in one row, so the rows also testify together.
        unlikely = self._beyond_chance(outside, seen) | self._beyond_chance(
            outside.sum(), seen.sum()
        )
        return (unlikely & (outside > seen / 2)) | (distant >= seen / 2)

    def _beyond_chance(self, outside: NDArray, seen: NDArray) -> NDArray:
        # A new value is the lowest or highest of n + 1 with chance 2 / (n + 1). Chernoff's bound
        # then gives the chance of this share.
        usual = 2 / (self.n_samples + 2)
        s = np.clip(outside / np.maximum(seen, 1), 1e-12, 1 - 1e-12)
        divergence = s * np.log(s / usual) + (1 - s) * np.log((1 - s) / (1 - usual))
        return (s > max(0.5, usual)) & (seen * divergence > -np.log(_FAR_CHANCE))
