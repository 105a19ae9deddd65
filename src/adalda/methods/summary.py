"""What a model keeps of the training samples, to check new ones: for its panel and sentinels."""

import numpy as np
from numpy.typing import NDArray

from adalda.moments import Moments
from adalda.prepare import Signatures, TrainingRange
from adalda.storage import Matrix

_SENTINELS = 40
# The features of the signatures. Half as many again found few more samples of an unseen type.
_MARKERS, _LOW_FEATURES = 20, 12
# The length of the low features' weights, where the markers' is 1. They are the noisier sign.
_LOW_WEIGHT = 0.5
_MOST_FEATURES_FETCHED = 2000
_MOST_CELLS_JUDGED = 4_000_000

Watched = dict[str, tuple[NDArray, TrainingRange | Signatures]]
"""By the name of a model's field, the positions of some features and the check that reads them."""


def watched(
    moments: Moments, panel: NDArray, assays: NDArray, X: Matrix, with_signatures: bool
) -> Watched:
    """Return the sentinels and any signatures, of well-measured features in the panel's assays."""
    is_eligible = (
        moments.usable & (np.bincount(assays[panel], minlength=assays.max() + 1) > 0)[assays]
    )
    marked, signatures = panel[:0], None
    if with_signatures and is_eligible.any():
        marked, signatures = _signatures(moments, _well_measured(moments, is_eligible))
    is_eligible[panel] = len(panel) > _MOST_FEATURES_FETCHED
    steady = _steady(moments, _well_measured(moments, is_eligible))
    X.prefetch(steady, marked, panel)
    found: Watched = {"sentinels": (steady, training_range(moments, steady, X, is_weighted=True))}
    if signatures:
        rows = [strip[:: _stride(moments, marked)] for _, strip in X.row_strips(marked)]
        found["signatures"] = marked, signatures.limited_by(np.concatenate(rows))
    return found


def training_range(
    moments: Moments, features: NDArray, X: Matrix | None, is_weighted: bool = False
) -> TrainingRange:
    """Summarise these features. Where X is out of reach, their range is the likely one."""
    n, (means, spread) = moments.sizes.sum(), _means_and_spread(moments, features)
    summary = int(n), means, spread, moments.sizes / n
    if X is None or not 0 < len(features) <= _MOST_FEATURES_FETCHED:
        reach = (1 + np.sqrt(2 * np.log(n))) * spread
        return TrainingRange(means.min(axis=0) - reach, means.max(axis=0) + reach, *summary)
    ends, rows = [], []
    for _, strip in X.row_strips(features):
        ends += [np.fmin.reduce(strip), np.fmax.reduce(strip)]
        rows.append(strip[:: _stride(moments, features)])
    extent = TrainingRange(np.fmin.reduce(ends), np.fmax.reduce(ends), *summary)
    return extent.limited_by(np.concatenate(rows), is_weighted)


def _well_measured(moments: Moments, is_eligible: NDArray) -> NDArray:
    features = np.flatnonzero(is_eligible)
    if not (moments.has_gaps and len(features)):
        return features
    seen = moments.counts.sum(axis=0)[features]
    return features[seen >= np.median(seen)]


def _steady(moments: Moments, features: NDArray) -> NDArray:
    """Return some of these features that have high levels and small spreads.

    They are taken evenly from the steadiest quarter. The very steadiest are so partly by chance.
    """
    if not len(features):
        return features
    levels, count = moments.means.min(axis=0)[features], max(len(features) // 2, _SENTINELS)
    edge = np.partition(levels, at := max(len(levels) - count, 0))[at]
    upper, tied = features[levels > edge], features[levels == edge]
    # Means of whole numbers tie. The steadier ones win.
    upper = np.concatenate([upper, tied[_least(moments.scale[tied], count - len(upper))]])
    steady = upper[_least(moments.scale[upper], max(len(upper) // 4, _SENTINELS))]
    return np.unique(steady[np.linspace(0, len(steady) - 1, _SENTINELS).astype(int)])


def _signatures(moments: Moments, features: NDArray) -> tuple[NDArray, Signatures]:
    """Return each class's best markers and the features that are lowest in all, with no limits.

    A marker weighs in a class as far as that lies above the mean of the classes.
    """
    means, scale = _means_and_spread(moments, features)
    excess = (means - means.mean(axis=0)) / scale
    ranked = [_least(-row, max(_MARKERS // len(means), 1)) for row in excess]
    markers = np.unique(np.concatenate(ranked)[:_MARKERS])
    low = _least(means.max(axis=0), _LOW_FEATURES)
    low = low[~np.isin(low, markers)]
    raised = np.maximum(excess[:, markers], 0)
    raised /= np.maximum(np.linalg.norm(raised, axis=1, keepdims=True), np.finfo(float).tiny)
    even = np.full((len(means), len(low)), _LOW_WEIGHT / np.sqrt(max(len(low), 1)))
    own, weights = np.concatenate([markers, low]), np.hstack([-raised, even])
    return features[own], Signatures(
        means[:, own], weights, scale[own], np.full(len(means), np.nan)
    )


def _least(keys: NDArray, count: int) -> NDArray:
    """Return the places of the least keys. Of those that tie the first wins, on every machine."""
    if len(keys) <= count:
        return np.arange(len(keys))
    places = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return places[keys[places].argsort(kind="stable")[:count]]


def _means_and_spread(moments: Moments, features: NDArray) -> tuple[NDArray, NDArray]:
    means, spread = moments.means.take(features, axis=1), moments.scale[features]
    if not (counts := moments.counts.take(features, axis=1)).all():
        center = (counts * means).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        means = np.where(counts > 0, means, center)
    return means, np.where(np.isfinite(spread), spread, 1.0)  # One that only its gaps made usable.


def _stride(moments: Moments, features: NDArray) -> int:
    """Limits are learned from one row in this many."""
    return 1 + moments.sizes.sum() * len(moments.sizes) * len(features) // _MOST_CELLS_JUDGED
