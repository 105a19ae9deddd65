"""Why a value is missing. The reason is kept in the NaN itself, so it goes wherever the cell goes.

IEEE 754 leaves 51 bits of a NaN free, and copying a number keeps them. R's NA and haven's tagged
missing values use them in the same way. To all other code, each of these cells is an ordinary NaN.

    bits 50-49   the reason, which survives a conversion to float32
    bits 32-1    the limit, as a float32
    bit 0        whether there is a limit
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_QUIET_NAN = 0x7FF8 << 48
_REASON_SHIFT = 49


class Gap(IntEnum):
    """The reason for a gap."""

    UNEXPLAINED = 0
    BELOW_LIMIT = 1
    ABOVE_LIMIT = 2
    NOT_MEASURED = 3
    """Nobody looked: the column or the whole assay is absent. That says nothing of the value."""

    def cell(self, limit: float | None = None) -> float:
        """Return the NaN that stands for such a gap."""
        bits = _QUIET_NAN | self << _REASON_SHIFT
        if limit is not None:
            bits |= int(np.float32(limit).view(np.uint32)) << 1 | 1
        return float(np.uint64(bits).view(np.float64))


CENSORED = (Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT)
"""The reasons that say something of the value."""


def reasons(gaps: NDArray) -> NDArray:
    """Return the `Gap` of each of these NaNs, as a number."""
    return (_bits(gaps) >> np.uint64(_REASON_SHIFT) & np.uint64(3)).astype(np.intp)


def limits(gaps: NDArray) -> NDArray:
    """Return the limit that each of these NaNs lies beyond, or NaN where none was given."""
    bits = _bits(gaps)
    given = (bits >> np.uint64(1)).astype(np.uint32).view(np.float32)
    return np.where(bits & np.uint64(1), given, np.nan)


def has_reason(values: NDArray, *wanted: Gap) -> NDArray:
    """Return which cells are gaps for one of these reasons."""
    if (found := np.isnan(values)).any():
        found[found] = np.isin(reasons(values[found]), wanted)
    return found


def _bits(gaps: NDArray) -> NDArray:
    return np.ascontiguousarray(gaps, dtype=np.float64).view(np.uint64)
