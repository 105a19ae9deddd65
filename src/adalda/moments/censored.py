"""Values that are missing because they are low: telling whether they are, and how low."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression

from adalda.moments.margins import Margins
from adalda.storage import Matrix

_FEATURES_IN_CURVE = 2000


def looks_censored(X: Matrix, usable: NDArray) -> bool:
    """Tell gaps below a detection limit from gaps at random, without class labels."""
    margins = Margins.of(X)
    return _fewer_gaps_when_abundant(margins, usable) or _cut_off_below(X, margins)


def undetected_values(X: Matrix) -> NDArray:
    """Return each feature's E[x | x is missing].

    Putting this in each gap gives the censored model's mean. It needs no class labels, so the
    same value serves at prediction. Under a sharp limit it is the mean of a normal's lower tail.
    """
    margins = Margins.of(X)
    seen = np.clip(margins.count, 0.5, margins.n - 0.5) / margins.n
    z = ndtri(1 - seen)
    hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / seen
    sigma = margins.sd / np.sqrt(1 + z * hazard - hazard**2)
    depth = sigma * hazard / (1 - seen)
    if not _fewer_gaps_when_abundant(margins, margins.sd > 0):
        return margins.mean - depth

    slope, expected = _dropout_curve(margins)
    if not _cut_off_below(X, margins):
        # Instruments lose low values only more often. A logistic curve tilts a normal this far.
        depth = np.minimum(depth, slope * margins.sd**2)
    # An abundant feature that is often missing is switched off there: as low as gaps usually are.
    switched_off = 1 - seen > np.maximum(5 * expected, 0.25)
    usual = np.average(margins.mean, weights=(1 - seen) * (margins.sd > 0))
    return np.minimum(margins.mean - depth, np.where(switched_off, usual, np.inf))


def _dropout_curve(margins: Margins) -> tuple[float, NDArray]:
    """Return how fast the log-odds of being seen rise with the mean, and the expected gaps."""
    at = np.flatnonzero(margins.sd > 0)
    at = at[:: 1 + len(at) // _FEATURES_IN_CURVE]
    unit = margins.mean[at].std()
    level = ((margins.mean - margins.mean[at].mean()) / unit)[:, None]
    counts = np.r_[margins.n - margins.count[at], margins.count[at]]
    curve = LogisticRegression(C=100, solver="newton-cholesky")
    curve.fit(np.r_[level[at], level[at]], np.repeat([0, 1], len(at)), sample_weight=counts)
    return max(curve.coef_.item(), 0.0) / unit, curve.predict_proba(level)[:, 0]


def _fewer_gaps_when_abundant(margins: Margins, usable: NDArray) -> bool:
    """Tell whether low features go missing more, as they do under a limit that they share."""
    count, mean = margins.count[usable], margins.mean[usable]
    if len(count) < 3 or np.ptp(count) == 0 or np.ptp(mean) == 0:
        return False
    ranks = np.argsort(np.argsort(mean))
    return bool(np.corrcoef(ranks, count)[0, 1] > max(0.25, 4 / np.sqrt(len(count))))


def _cut_off_below(X: Matrix, margins: Margins) -> bool:
    """Tell whether the features with gaps look like normal ones that have lost their lower tails.

    Their lowest values then crowd together, unlike their highest. A strongly skewed feature
    does that too, but a truncated normal has a skewness of at most about 1.
    """
    gappy = (margins.count >= 15) & (margins.count < 0.95 * margins.n)
    edges = []
    for column in np.sort(X.sample_of_columns(gappy), axis=0).T:
        x = column[~np.isnan(column)]
        if np.count_nonzero(np.diff(x)) > len(x) / 2:
            z, step = (x - x.mean()) / x.std(), max(len(x) // 8, 3)
            inner = (z[2 * step] - z[step]) / step
            edges.append([z[1] - z[0], inner, z[-1] - z[-2], np.mean(z * z * z)])
    if len(edges) < 10:
        return False
    lowest, inner, highest, skewness = np.mean(edges, axis=0)
    return bool(lowest < 3 * inner and highest > 3 * lowest and skewness < 1.1)
