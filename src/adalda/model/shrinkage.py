"""Empirical Bayes estimates of how a batch scales each feature, in the manner of ComBat."""

import numpy as np
from numpy.typing import NDArray

# Features are correlated, so their median is as uncertain as that of this many.
_INDEPENDENT_FEATURES = 8


def shrunk_log_scales(estimates: NDArray, noise: NDArray, most: float) -> NDArray:
    """Shrink estimates with these variances to a common value, and that to 0. NaN is unknown.

    None departs from the common value by more than `most`.
    """
    if not (is_known := ~np.isnan(estimates)).any():
        return np.zeros(len(estimates))
    middle = np.median(estimates[is_known])
    scatter = (1.4826 * np.median(np.abs(estimates[is_known] - middle))) ** 2
    error = max(scatter, np.median(noise)) / min(is_known.sum(), _INDEPENDENT_FEATURES)
    middle *= max(1 - error / max(middle**2, 1e-300), 0)
    variance = max(scatter - np.median(noise[is_known]), 0)
    own = variance / (variance + noise) * np.nan_to_num(estimates - middle)
    return middle + own.clip(-most, most)
