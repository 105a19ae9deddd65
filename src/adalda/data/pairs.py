"""How often two features are seen together."""

import numpy as np
from numpy.typing import ArrayLike

_BLOCK_CELLS = 1 << 22


def min_pair_count(observed: ArrayLike, y: ArrayLike) -> int:
    """Return n*_min, the fewest samples of one class in which two features are seen together.

    `observed` has shape (n, p) and is False at the gaps. The cost is of order n p^2.
    """
    observed, y = np.asarray(observed), np.asarray(y)
    if observed.dtype != bool or observed.ndim != 2 or y.shape != observed.shape[:1]:
        raise ValueError("observed must be a boolean matrix with one row for each label in y.")
    step = max(1, _BLOCK_CELLS // max(observed.shape[1], 1))
    seen_by_class = (observed[y == label].astype(np.float32) for label in np.unique(y))
    counts = (
        int((seen[:, start : start + step].T @ seen[:, start:]).min())
        for seen in seen_by_class
        for start in range(0, seen.shape[1], step)
    )
    return min(counts, default=len(y))
