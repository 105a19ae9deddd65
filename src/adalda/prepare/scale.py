"""Telling raw intensities and counts from values that are already logged or scaled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from adalda.prepare.matrix import is_sparse, row_blocks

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


def survey(X: Any) -> Scale:
    """Call values raw if none is negative and they are too large or too skewed to be logs."""
    has_zeros = is_sparse(X) and X.nnz < X.shape[0] * X.shape[1]
    has_negatives = False
    share = _SAMPLE_SIZE / max(1, X.nnz if is_sparse(X) else X.shape[0] * X.shape[1])
    random = np.random.default_rng(0)
    sample = []
    for block in [X.data] if is_sparse(X) else row_blocks(X):
        has_zeros |= bool((block == 0).any())
        has_negatives |= bool((block < 0).any())
        found = block[(block > 0) & (block < np.inf)]
        sample.append(found if share >= 1 else random.choice(found, round(share * found.size)))
    positive = np.concatenate(sample)
    if has_negatives or not positive.size:
        return Scale(has_zeros, has_negatives, is_raw=False)
    low, middle, high, top = np.quantile(positive, [0.1, 0.5, 0.9, 0.99])
    # No logarithm reaches 40, and no percentage passes 100.
    large = high > 40 and top > 100 and high > 1.5 * low
    skewed = top > _LONG_TAIL * high and high > _LONG_TAIL * middle
    return Scale(has_zeros, has_negatives, is_raw=bool(large or skewed))
