"""Telling raw intensities and counts from values that are already logged or scaled."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.matrix import count_stored, map_parts, stored_values

_SAMPLE_SIZE = 200_000
# A log-normal with a standard deviation of 0.8 has this ratio between its 99% and 90% points.
# Logged counts, which also pile up near zero, stay below 2.
_LONG_TAIL = 2.3


@dataclass(frozen=True)
class Scale:
    """What the values of a table look like."""

    has_zeros: bool
    has_negatives: bool
    is_raw: bool
    is_counts: bool = False


def survey(X: Any) -> Scale:
    """Call values raw if none is negative and they are too large or too skewed to be logs."""
    share = _SAMPLE_SIZE / max(1, count_stored(X))
    zeros, negatives, samples = zip(*map_parts(partial(_glance, share), X, False), strict=True)
    positive = np.concatenate(samples)
    if any(negatives) or not positive.size:
        return Scale(any(zeros), any(negatives), is_raw=False)
    low, middle, high, top = np.quantile(positive, [0.1, 0.5, 0.9, 0.99])
    # No logarithm reaches 40, and no percentage passes 100.
    large = high > 40 and top > 100 and high > 1.5 * low
    skewed = top > _LONG_TAIL * high and high > _LONG_TAIL * middle
    # Logarithms are not whole. Genotypes and scores are, but have no tail.
    counts = bool((positive == np.round(positive)).all() and top >= 3 * middle)
    return Scale(any(zeros), False, is_raw=bool(large or skewed or counts), is_counts=counts)


def _glance(share: float, part: Any) -> tuple[bool, bool, NDArray]:
    """Return whether there are zeros and negatives, and this share of the positive values."""
    values = sample = stored_values(part)
    if share < 1 and values.size:
        count = int(np.ceil(share * values.size))
        sample = values.flat[np.random.default_rng(0).integers(values.size, size=count)]
    has_zeros = np.count_nonzero(values) < part.shape[0] * part.shape[1]
    return (
        has_zeros,
        bool((values < 0).any()),
        sample[(sample > 0) & (sample < np.inf)].astype(float),
    )
