"""Values that are missing because they lie below a detection limit."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from adalda.moments.margins import Margins


def undetected_values(margins: Margins) -> NDArray:
    """Return E[x | x is below the limit] for normal features, from the values above it.

    Putting this in each gap gives the censored model's mean. It needs no class labels, so the
    same value serves at prediction.
    """
    seen = np.clip(margins.count, 0.5, margins.n - 0.5) / margins.n
    z = ndtri(1 - seen)
    hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / seen
    sigma = margins.sd / np.sqrt(1 + z * hazard - hazard**2)
    return margins.mean - sigma * hazard / (1 - seen)


def fewer_gaps_when_abundant(margins: Margins, usable: NDArray) -> bool:
    """Tell whether low features go missing more, as they do under a limit that they share."""
    count, mean = margins.count[usable], margins.mean[usable]
    if len(count) < 3 or np.ptp(count) == 0:
        return False
    # A missing feature's mean is also a noisier one, which ranks keep from mattering.
    ranks = np.argsort(np.argsort(mean))
    return bool(np.corrcoef(ranks, count)[0, 1] > max(0.25, 4 / np.sqrt(len(count))))


def cut_off_below(columns: NDArray) -> bool:
    """Tell whether these features look like normal ones that have lost their lower tails.

    Their lowest values then crowd together, unlike their highest. A strongly skewed feature
    does that too, but a truncated normal has a skewness of at most about 1.
    """
    edges = []
    for x in np.sort(columns, axis=0).T:
        x = x[~np.isnan(x)]
        if len(x) >= 15 and len(np.unique(x)) > len(x) / 2:
            z, step = (x - x.mean()) / x.std(), max(len(x) // 8, 3)
            inner = (z[2 * step] - z[step]) / step
            edges.append([z[1] - z[0], inner, z[-1] - z[-2], np.mean(z**3)])
    if len(edges) < 10:
        return False
    lowest, inner, highest, skewness = np.mean(edges, axis=0)
    return bool(lowest < 3 * inner and highest > 3 * lowest and skewness < 1.1)
