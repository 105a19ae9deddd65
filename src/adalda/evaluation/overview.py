"""The prepared values in outline, for figures and checks. Nothing here feeds a measure of error."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.matrix import dense, is_sparse, spans, take

_FEWEST_SAMPLES, _MOST_SAMPLES = 100, 2000
_FEWEST_OF_A_CLASS = 5
_MOST_CELLS = 10**8
_BLOCK_CELLS = 1 << 21
_BLOCK_COLUMNS = 4096
_MAPPED_FEATURES = 400
_FEWEST_FOR_A_TOTAL = 10


def overview_rows(y: NDArray, n_features: int, seed: int) -> NDArray:
    """Return every row or, of a large study, a random few that cover all its classes."""
    random = np.random.default_rng(seed)
    share = np.clip(_MOST_CELLS // n_features, _FEWEST_SAMPLES, _MOST_SAMPLES) / len(y)
    members = [random.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    kept = [rows[: max(_FEWEST_OF_A_CLASS, round(share * len(rows)))] for rows in members]
    return np.sort(np.concatenate(kept))


def column_blocks(X: Any) -> Iterator[NDArray]:
    """Yield dense runs of columns, so that a wide X is never widened as a whole."""
    X = X.tocsc() if is_sparse(X) else X
    step = min(_BLOCK_COLUMNS, _BLOCK_CELLS // X.shape[0] + 1)
    return (dense(take(X, columns=span)) for span in spans(X.shape[1], step))


def column_means(values: NDArray) -> NDArray:
    """Return the mean of what was seen in each column, or NaN if nothing was."""
    if len(values) and not np.isnan(sums := values.sum(axis=0)).any():
        return sums / len(values)
    counts = (~np.isnan(values)).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True, eq=False)
class Overview:
    """Summaries of n training samples after preparation.

    Attributes
    ----------
    truth : ndarray of int, shape (n,)
    level : ndarray of shape (n,)
        Each sample's total signal: its mean distance above the features' own means.
    shifts : ndarray of shape (n_classes,)
        How far the median feature of each class lies above its mean, in standard deviations.
    sample_gaps : ndarray of shape (n,)
    feature_gaps, feature_means : ndarray of shape (n_features,)
    gap_map : ndarray of bool, shape (n, m)
        The gaps of up to 400 features, spread evenly from the most complete to the least.
    """

    truth: NDArray
    level: NDArray
    shifts: NDArray
    sample_gaps: NDArray
    feature_gaps: NDArray
    feature_means: NDArray
    gap_map: NDArray

    @classmethod
    def of(cls, prepared: Any, truth: NDArray) -> Self:
        n, p = prepared.shape
        totals, seen = np.zeros(n), np.zeros(n)
        means, gaps, shifts, spread = [], [], [], 0.0
        for block in column_blocks(prepared):
            means.append(column_means(block))
            gaps.append((is_gap := np.isnan(block)).sum(axis=0, dtype=np.int32) / n)
            deviations = block - means[-1]
            totals += deviations.sum(axis=1, where=~is_gap)
            scales = np.sqrt(column_means(deviations**2))
            spread += np.nansum(scales) / p
            by_class = np.array([column_means(deviations[truth == k]) for k in np.unique(truth)])
            comparable = (scales > 0) & ~np.isnan(by_class).any(axis=0)
            shifts.append(by_class[:, comparable] / scales[comparable])
            seen += block.shape[1] - is_gap.sum(axis=1, dtype=np.int32)
        feature_gaps = np.concatenate(gaps)
        evenly = np.linspace(0, p - 1, min(p, _MAPPED_FEATURES)).round().astype(int)
        mapped = np.argsort(feature_gaps, kind="stable")[evenly]
        level = totals / np.where(seen > 0, seen, np.nan)
        shifted = np.hstack(shifts)
        enough = shifted.shape[1] >= _FEWEST_FOR_A_TOTAL
        return cls(
            truth=truth,
            level=np.where(np.abs(level) < 1e-6 * spread, 0, level),  # Rounding, if centred
            shifts=np.median(shifted, axis=1) if enough else np.zeros(len(shifted)),
            sample_gaps=1 - seen / p,
            feature_gaps=feature_gaps,
            feature_means=np.concatenate(means),
            gap_map=np.isnan(dense(take(prepared, columns=mapped))),
        )
