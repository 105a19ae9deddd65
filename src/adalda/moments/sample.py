"""Moments from data or from the user, and the features that cannot be used."""

import numpy as np
from numpy.typing import NDArray

from adalda.moments.covariance import Explicit
from adalda.moments.moments import Moments
from adalda.moments.pooled import Pairwise, Pooled
from adalda.storage import ClassStatistics, Matrix

# S_jj is at least this share of the feature's total variance, or a perfect separator
# would make the program infeasible.
_VARIANCE_FLOOR = 1e-4
_NEGLIGIBLE_VARIANCE = 1e-8


class UnboundedValues(ValueError):
    """The features in args[0] hold infinity, or values whose squares overflow."""


def sample_moments(X: Matrix, labels: NDArray, n_classes: int) -> Moments:
    """Return the generalised moments, in one pass. Rows with a negative label are left out."""
    statistics = X.class_statistics(labels, n_classes)
    counts, means, squares = statistics
    sizes = np.bincount(labels[labels >= 0], minlength=n_classes)
    variance, usable = floored_variance(statistics, sizes, X.source.dtype)
    scale = np.where(usable, np.sqrt(variance), np.inf)
    weight, seen = 1 / scale, counts.sum(axis=0)
    lift = usable - squares / np.maximum(seen, 1) * weight**2
    kind = Pairwise if (usable & (seen < sizes.sum())).any() else Pooled
    return Moments(sizes, counts, means, scale, kind(X, labels, means, weight, lift))


def given_moments(means: NDArray, covariance: NDArray, counts: NDArray) -> Moments:
    """Wrap the user's means (K, p), covariance (p, p) and counts (K, p)."""
    variance = np.diag(covariance)
    scale = np.where(variance > 0, np.sqrt(variance), np.inf)
    return Moments(counts.max(axis=1), counts, means, scale, Explicit(covariance, 1 / scale))


def floored_variance(
    statistics: ClassStatistics, sizes: NDArray, dtype: np.dtype
) -> tuple[NDArray, NDArray]:
    """Return each feature's within-class variance, and whether the feature can be used."""
    counts, means, squares = statistics
    seen = np.maximum(counts.sum(axis=0), 1)
    with np.errstate(invalid="ignore", over="ignore"):
        center = np.einsum("kj,kj->j", counts, means) / seen
        offsets = means - center
        between = np.einsum("kj,kj,kj->j", counts, offsets, offsets)
        total = (squares + between) / seen
        if not np.isfinite(total.sum()):
            raise UnboundedValues(np.flatnonzero(~(total < 1e300)))

    rounding = 2 * np.finfo(np.float32).eps if dtype == np.float32 else 1e-14
    usable = np.sqrt(np.abs(total)) > rounding * np.abs(center)
    if seen.min() < sizes.sum():
        classes_seen = np.count_nonzero(counts, axis=0)
        usable &= classes_seen >= min(len(sizes), 2)
        usable &= (seen > classes_seen) | (seen == sizes.sum())

    # One stray 1e-7 among zeros would get a huge weight. It is known by its size together with
    # its sums: if one sample of class k holds all the variance, the class holds this share of it.
    if usable.any():
        typical = total[usable][:: 1 + len(total) // 500]
        typical = np.partition(typical, len(typical) // 2)[len(typical) // 2]
        for j in np.flatnonzero(usable & (total < _NEGLIGIBLE_VARIANCE * typical)):
            share = (seen[j] / counts[counts[:, j] > 1, j] - 1) / (seen[j] - 1)
            usable[j] = not np.isclose(between[j] / (seen[j] * total[j]), share, 1e-6, 1e-12).any()
    return np.maximum(squares / seen, _VARIANCE_FLOOR * np.abs(total)), usable
