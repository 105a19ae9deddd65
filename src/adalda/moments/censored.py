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


def fill_gaps(values: NDArray, undetected: NDArray) -> NDArray:
    return np.where(np.isnan(values), undetected, values)
