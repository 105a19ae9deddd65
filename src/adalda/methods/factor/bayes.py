"""Empirical Bayes means of many z-scores: hard thresholding if few are real, linear if many.

The priors are a grid of spikes at 0 with bumps at +-mu, averaged by how well each explains the
scores. Efron (2009), Empirical Bayes estimates for large-scale prediction problems.
"""

import numpy as np
from numpy.typing import NDArray

_BIN = 0.05
_Z = np.arange(0, 12, _BIN)


def _priors() -> tuple[NDArray, NDArray]:
    """Tabulate log f(z) and E[effect | z] under each prior."""
    share = np.geomspace(1e-5, 0.7, 18)[:, None, None]
    mu = np.array([0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 9])[:, None]
    variance = 1 + np.where(mu == 0, 0.5, (0.2 * mu) ** 2)
    density, moment = (1 - share) * np.exp(-(_Z**2) / 2), 0.0
    for center in (mu, -mu):
        bump = share * np.exp(-((_Z - center) ** 2) / (2 * variance)) / (2 * np.sqrt(variance))
        density = density + bump
        moment = moment + bump * (_Z - (_Z - center) / variance)
    return np.log(density).reshape(-1, len(_Z)), (moment / density).reshape(-1, len(_Z))


_LOG_DENSITIES, _MEANS = _priors()


class PosteriorMean:
    """E[effect | z] for z >= 0, under the prior that these absolute z-scores suggest."""

    def __init__(self, z: NDArray) -> None:
        bins = np.minimum(z / _BIN + 0.5, len(_Z) - 1).astype(np.intp)
        likelihood = _LOG_DENSITIES @ np.bincount(bins, minlength=len(_Z))
        posterior = np.exp(likelihood - likelihood.max())
        self._means = posterior @ _MEANS / posterior.sum()

    def __call__(self, z: NDArray) -> NDArray:
        return np.interp(z, _Z, self._means) * np.maximum(z / _Z[-1], 1)
