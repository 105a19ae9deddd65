"""What a model keeps of the training samples, to check new ones: for its panel and sentinels."""

import numpy as np
from numpy.typing import NDArray

from adalda.moments import Moments
from adalda.prepare import TrainingRange
from adalda.storage import Matrix

_SENTINELS = 40
_MOST_FEATURES_FETCHED = 2000
_MOST_CELLS_JUDGED = 200_000


def choose_sentinels(moments: Moments, panel: NDArray, assays: NDArray) -> NDArray:
    """Return well-measured features from the panel's assays, of high levels and small spreads.

    They are taken evenly from the steadiest quarter. The very steadiest are so partly by chance.
    """
    is_eligible = (
        moments.usable & (np.bincount(assays[panel], minlength=assays.max() + 1) > 0)[assays]
    )
    is_eligible[panel] = len(panel) > _MOST_FEATURES_FETCHED
    if not len(features := np.flatnonzero(is_eligible)):
        return features
    if moments.has_gaps:
        seen = moments.counts.sum(axis=0)[features]
        features = features[seen >= np.median(seen)]
    # Means of whole numbers tie, which a plain sort settles by the machine. The steadier one wins.
    order = features[np.lexsort((-moments.scale[features], moments.means.min(axis=0)[features]))]
    upper = order[-max(len(order) // 2, _SENTINELS) :]
    steady = upper[np.argsort(moments.scale[upper])][: max(len(upper) // 4, _SENTINELS)]
    return np.unique(steady[np.linspace(0, len(steady) - 1, _SENTINELS).astype(int)])


def training_range(moments: Moments, features: NDArray, X: Matrix | None) -> TrainingRange:
    """Summarise these features. Where X is out of reach, their range is the likely one."""
    n, counts, means = moments.sizes.sum(), moments.counts[:, features], moments.means[:, features]
    center = (counts * means).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    means, spread = np.where(counts > 0, means, center), moments.scale[features]
    spread = np.where(np.isfinite(spread), spread, 1.0)  # One that only its gaps made usable.
    summary = int(n), means, spread, moments.sizes / n
    if X is None or not 0 < len(features) <= _MOST_FEATURES_FETCHED:
        reach = (1 + np.sqrt(2 * np.log(n))) * spread
        return TrainingRange(means.min(axis=0) - reach, means.max(axis=0) + reach, *summary)
    stride, ends, rows = 1 + n * means.size // (20 * _MOST_CELLS_JUDGED), [], []
    for _, strip in X.row_strips(features):
        ends += [np.fmin.reduce(strip), np.fmax.reduce(strip)]
        rows.append(strip[::stride])
    extent = TrainingRange(np.fmin.reduce(ends), np.fmax.reduce(ends), *summary)
    return extent.limited_by(np.concatenate(rows))
