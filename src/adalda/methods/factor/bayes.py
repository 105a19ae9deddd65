"""Empirical Bayes means of many z-scores: hard thresholding if few are real, linear if many."""

import numpy as np
from numpy.typing import NDArray

_BIN = 0.05
_Z = np.arange(_BIN / 2, 12, _BIN)


def _family() -> tuple[NDArray, NDArray]:
    """Tabulate log f(z) and E[effect | z] / z for priors with a spike at 0 and bumps at +-mu."""
    share = np.geomspace(1e-5, 0.7, 18)[:, None, None]
    mu = np.array([0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 9])[:, None]
    variance = 1 + np.where(mu == 0, 0.5, (0.2 * mu) ** 2)
    density, moment = (1 - share) * np.exp(-(_Z**2) / 2), 0.0
    for center in (mu, -mu):
        bump = share * np.exp(-((_Z - center) ** 2) / (2 * variance)) / (2 * np.sqrt(variance))
        density = density + bump
        moment = moment + bump * (_Z - (_Z - center) / variance)
    return np.log(density).reshape(-1, len(_Z)), (moment / density / _Z).reshape(-1, len(_Z))


_LOG_DENSITY, _KEPT = _family()


def kept_shares(z: NDArray, usable: NDArray) -> NDArray:
    """Return E[effect | z] / z, for z >= 0, averaging the priors by how well each explains z."""
    position = np.minimum(z / _BIN, len(_Z) - 1)
    bins = position.astype(np.intp)
    likelihood = _LOG_DENSITY @ np.bincount(bins[usable], minlength=len(_Z))
    posterior = np.exp(likelihood - likelihood.max())
    kept = posterior @ _KEPT / posterior.sum()
    # Interpolating keeps the fit continuous in the data.
    return kept[bins] + np.diff(kept, append=kept[-1])[bins] * (position - bins)
