"""Values that are missing because they are low: telling whether they are, and how low."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from adalda.moments.margins import Margins
from adalda.storage import Matrix

_NEWTON_STEPS = 12


def looks_censored(X: Matrix, margins: Margins, own: NDArray) -> bool:
    """Tell gaps below a detection limit from gaps at random in these features, without labels."""
    return _fewer_gaps_when_abundant(margins, own) or _cut_off_below(X, margins, own)


def undetected_values(X: Matrix, margins: Margins, own: NDArray) -> NDArray:
    """Return E[x | x is missing] for the features that are `own`.

    Putting this in each gap gives the censored model's mean. It needs no class labels, so the
    same value serves at prediction. Under a sharp limit it is the mean of a normal's lower tail.
    """
    n = np.maximum(margins.n, 1)
    seen = np.clip(margins.count, 0.5, n - 0.5) / n
    z = ndtri(1 - seen)
    hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / seen
    sigma = margins.sd / np.sqrt(1 + z * hazard - hazard**2)
    depth = sigma * hazard / (1 - seen)
    if not _fewer_gaps_when_abundant(margins, own):
        return margins.mean - depth

    slope, expected = _dropout_curve(margins, own)
    if not _cut_off_below(X, margins, own):
        # Instruments lose low values only more often. A logistic curve tilts a normal this far.
        depth = np.minimum(depth, slope * margins.sd**2)
    # An abundant feature that is often missing is switched off there: as low as gaps usually are.
    switched_off = 1 - seen > np.maximum(5 * expected, 0.25)
    usual = np.average(margins.mean, weights=(1 - seen) * own)
    return np.minimum(margins.mean - depth, np.where(switched_off, usual, np.inf))


def _dropout_curve(margins: Margins, own: NDArray) -> tuple[float, NDArray]:
    """Return how fast the log-odds of being seen rise with the mean, and the expected gaps.

    This is a logistic regression by Newton's method, with a trace of ridge against separation.
    """
    unit = margins.mean[own].std()
    design = np.c_[np.ones(len(own)), (margins.mean - margins.mean[own].mean()) / unit]
    A, trials, curve = design[own], np.broadcast_to(margins.n, own.shape)[own], np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        p = expit(A @ curve)
        gradient = A.T @ (margins.count[own] - trials * p) - 0.01 * curve
        curve += np.linalg.solve((A.T * (trials * p * (1 - p))) @ A + 0.01 * np.eye(2), gradient)
    return max(curve[1], 0.0) / unit, expit(-design @ curve)


def _fewer_gaps_when_abundant(margins: Margins, usable: NDArray) -> bool:
    """Tell whether low features go missing more, as they do under a limit that they share."""
    count, mean = margins.count[usable], margins.mean[usable]
    if len(count) < 3 or np.ptp(count) == 0 or np.ptp(mean) == 0:
        return False
    ranks = np.argsort(np.argsort(mean))
    return bool(np.corrcoef(ranks, count)[0, 1] > max(0.25, 4 / np.sqrt(len(count))))


def _cut_off_below(X: Matrix, margins: Margins, own: NDArray) -> bool:
    """Tell whether the features with gaps look like normal ones that have lost their lower tails.

    Their lowest values then crowd together, unlike their highest. A strongly skewed feature
    does that too, but a truncated normal has a skewness of at most about 1.
    """
    gappy = own & (margins.count >= 15) & (margins.count < 0.95 * margins.n)
    edges = []
    for column in np.sort(
        X.sample_of_columns(gappy, margins.count + 1 / (1 + margins.sd)), axis=0
    ).T:
        x = column[~np.isnan(column)]
        if np.count_nonzero(np.diff(x)) > len(x) / 2:
            z, step = (x - x.mean()) / x.std(), max(len(x) // 8, 3)
            inner = (z[2 * step] - z[step]) / step
            edges.append([z[1] - z[0], inner, z[-1] - z[-2], np.mean(z * z * z)])
    if len(edges) < 10:
        return False
    lowest, inner, highest, skewness = np.mean(edges, axis=0)
    return bool(lowest < 3 * inner and highest > 3 * lowest and skewness < 1.1)
