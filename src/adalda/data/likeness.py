"""How alike samples are, judged on a few hundred of their features."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adalda.data.matrix import dense, is_lazy, is_sparse, map_parts, sum_parts, take

# The correlation of two samples is known to about 1 / sqrt(400) = 0.05 from this many features.
_MOST_FEATURES, _FEWEST_FEATURES, _MOST_CELLS = 400, 64, 4_000_000
# They are spread over the more abundant ones, which are measured best.
_ABUNDANT = 4000
# Values below this share of a feature's mean are mostly noise, which a logarithm would inflate.
_FLOOR = 0.05
# Scores are clipped, so that one wild value cannot make two samples alike.
_WIDEST_SCORE = 3.0
# With fewer features, or fewer values that are not zero, unrelated samples agree by chance.
FEWEST_TELLING = 20
# More neighbours than this, or than a third of the samples, are a subtype and no replicates.
_LARGEST_SET, _FEWEST_SETS = 15, 3
# Below these, a relative spread, a length, a variance or a float32 distance is rounding error.
_NO_SPREAD, _NO_LENGTH, _NO_VARIANCE, _NO_DISTANCE = 1e-9, 1e-6, 1e-12, 1e-4
# Hashing brings together only what is very close.
_FARTHEST_HASHED = 0.5
# All pairs are compared within a block. In more samples, those that hash alike share one.
_ONE_BLOCK, _BLOCK, _HASH_BITS, _ROUNDS = 2000, 128, 16, 6


class Nearness(NamedTuple):
    """When samples count as close. The distance is 1 - r.

    A sample's close neighbours lie within `farthest`, and within `contrast` times the distance of
    its next neighbour. So a cloud, such as a cohort or a cell type, has none, however tight it is.
    They count only if this `share` of the samples has one.
    """

    farthest: float
    contrast: float
    share: float = 0.0


NEARLY_IDENTICAL = Nearness(farthest=0.03, contrast=0.1)
"""As close as a copy that was rounded or rescaled, and far closer than any other sample."""


def profiles(X: Any, *others: Any) -> NDArray:
    """Return a unit vector for each sample, such that dot products are correlations.

    Features are logged if none is negative, and standardised. Gaps count as average. The choice
    of features does not depend on the order of rows or columns. The rows of `others` follow X's.
    """
    columns = _some_columns(X)
    chosen = (take(own, columns=columns) for own in (X, *others))
    values = np.vstack([part for own in chosen for part in map_parts(dense, own)])
    is_gap = ~np.isfinite(values)
    values[is_gap] = 0
    seen = np.maximum(len(values) - is_gap.sum(axis=0), 1)
    is_telling = np.count_nonzero(values, axis=1) >= min(FEWEST_TELLING, values.shape[1]) / 2
    if values.min(initial=0) >= 0:
        values = np.log(values + (_FLOOR * values.sum(axis=0) / seen + np.finfo(float).tiny))
        values[is_gap] = 0
    values -= values.sum(axis=0) / seen
    values[is_gap] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / seen)
    varies = spread > _NO_SPREAD * spread.max(initial=0)
    scores = (values[:, varies] / spread[varies]).astype(np.float32)
    np.clip(scores, -_WIDEST_SCORE, _WIDEST_SCORE, out=scores)
    scores -= scores.sum(axis=1, keepdims=True) / max(1, scores.shape[1])  # Depth, or dilution.
    scores[is_gap[:, varies]] = 0
    return unit_rows(scores) * is_telling[:, None]


def unit_rows(vectors: NDArray) -> NDArray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, _NO_LENGTH)[:, None]


def close_pairs(vectors: NDArray, nearness: Nearness) -> NDArray:
    """Return, in two rows, the pairs of samples that are each among the other's close ones."""
    pairs = np.empty((2, 0), dtype=int)
    is_findable = len(vectors) <= _ONE_BLOCK or nearness.farthest < _FARTHEST_HASHED
    for blocks in _rounds(vectors) if is_findable and vectors.shape[1] >= FEWEST_TELLING else ():
        found = [rows[_close_in_block(vectors[rows], nearness)] for rows in blocks]
        pairs = np.hstack([pairs, *found])
        if len(np.unique(pairs)) <= nearness.share * len(vectors) / _ROUNDS:
            break
    return pairs if len(np.unique(pairs)) >= nearness.share * len(vectors) else pairs[:, :0]


def excess_correlation(vectors: NDArray, sets: NDArray, labels: NDArray) -> tuple[float, float]:
    """Return how much more alike samples of one set are than others of their classes, and its z.

    This is Mantel's test, with the mean and variance that shuffling within the classes gives.
    """
    sizes, n = np.bincount(labels), len(labels)
    vectors = unit_rows(vectors - (sum_rows(vectors, labels) / sizes[:, None])[labels])
    own = np.einsum("ij,ij->i", vectors, vectors)
    members = sum_rows(np.eye(len(sizes))[labels], sets)
    in_sets = members.T @ members - np.diag(sizes)  # Ordered pairs, for each two classes.
    if not (n_pairs := in_sets.sum()):
        return 0.0, 0.0
    totals = sum_rows(vectors, labels)
    usual = totals @ totals.T - np.diag(np.bincount(labels, own))
    usual /= np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    observed = np.square(sum_rows(vectors, sets)).sum() - own.sum()
    excess = (observed - (in_sets * usual).sum()) / n_pairs
    some = vectors[:: 1 + n // _ONE_BLOCK]
    variance = np.square(np.triu(some @ some.T, 1)).sum() / (len(some) * (len(some) - 1) / 2)
    return float(excess), float(excess * np.sqrt(n_pairs / 2 / max(variance, _NO_VARIANCE)))


def sum_rows(vectors: NDArray, codes: NDArray) -> NDArray:
    """Add up the rows of each code. Codes run from 0, and all occur."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(vectors[order], np.flatnonzero(np.diff(codes[order], prepend=-1)))


def _some_columns(X: Any) -> NDArray:
    n, p = X.shape
    wanted = min(_MOST_FEATURES, max(_FEWEST_FEATURES, _MOST_CELLS // max(n, 1)))
    if p <= wanted:
        return np.arange(p)
    order = np.arange(p)  # A pass over a store costs more than the choice is worth.
    if not is_lazy(X):
        sums = _column_sums(X)
        if np.isfinite(sums).sum() < wanted:
            sums = sum_parts(lambda part: np.nansum(dense(part), axis=0), X)
        order = np.argsort(-sums)[: max(wanted, np.isfinite(sums).sum())]
    order = order[: max(wanted, min(_ABUNDANT, len(order) // 2))]
    return np.sort(order[np.linspace(0, len(order) - 1, wanted).astype(int)])


def _column_sums(X: Any) -> NDArray:
    def of(part: Any) -> NDArray:
        return np.ones(part.shape[0], np.result_type(part.dtype, np.float32)) @ part

    is_whole = is_sparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f")
    return of(X) if is_whole else sum_parts(of, X)


def _rounds(vectors: NDArray) -> Iterator[list[NDArray]]:
    """Yield ways to part the samples into blocks. Those with like signs of projections meet."""
    n, k = vectors.shape
    if n <= _ONE_BLOCK:
        yield [np.arange(n)]
        return
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        signs = vectors @ rng.standard_normal((k, _HASH_BITS), dtype=np.float32) > 0
        order = np.argsort(signs @ (1 << np.arange(_HASH_BITS)), kind="stable")
        yield np.array_split(order, n // _BLOCK)


def _close_in_block(vectors: NDArray, nearness: Nearness) -> NDArray:
    farthest, contrast, share = nearness
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    rows = np.flatnonzero(distances.min(axis=1) <= farthest)
    most = min(_LARGEST_SET, len(vectors) // _FEWEST_SETS)
    if len(rows) <= share * len(vectors) / _ROUNDS or most < 2:
        return np.empty((2, 0), dtype=int)
    nearest = np.sort(np.partition(distances[rows], most - 1, axis=1)[:, :most], axis=1)
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    is_edge = (inner <= farthest) & (inner < contrast * outer) & (outer > _NO_DISTANCE)
    radii = np.where(is_edge, inner, -np.inf).max(axis=1)
    is_close = distances[np.ix_(rows, rows)] <= np.minimum.outer(radii, radii)
    return rows[np.array(np.nonzero(np.triu(is_close)))]
