"""Choosing a few features that measure a sample's size as well as all of them do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.census import Census
from adalda.data.matrix import dense, take

_CANDIDATES = 1000
# A ridge of this share of a feature's own variance spreads the weight, so that no one decides.
_DAMPING = 0.25


def short_reference(X: Any, census: Census, sizes: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """Return features and positive weights with x[features] @ weights near each sample's size.

    This is forward selection, among the features that are detected most often, for the least
    mean of (x @ weights / size - 1)^2. The labels take no part.
    """
    pool = np.lexsort((-census.total, -census.n_nonzero))[:_CANDIDATES]
    pool = np.sort(pool[census.n_nonzero[pool] > 0])
    is_known = sizes > 0
    ratios = np.nan_to_num(dense(take(X, columns=pool.tolist()))[is_known] / sizes[is_known, None])
    means = ratios.mean(axis=0)
    Q = ratios.T @ ratios / len(ratios) + np.diag(_DAMPING * ratios.var(axis=0) + 1e-9 * means**2)

    chosen: list[int] = []
    weights = np.zeros(0)
    for _ in range(min(most, len(pool))):
        # Each candidate's regression on the chosen ones gives the weights once it has entered.
        slopes = np.linalg.solve(Q[np.ix_(chosen, chosen)], Q[chosen])
        left, variance = means - weights @ Q[chosen], np.diag(Q) - (slopes * Q[chosen]).sum(axis=0)
        own = left / np.maximum(variance, 1e-12 * np.diag(Q))
        others = weights[:, None] - slopes * own
        gains = np.where((own > 0) & (others > 0).all(axis=0), own * left, 0)
        gains[chosen] = 0
        if gains[best := int(gains.argmax())] <= 0:
            break
        chosen.append(best)
        weights = np.r_[others[:, best], own[best]]
    order = np.argsort(chosen)
    return pool[chosen][order], weights[order]
