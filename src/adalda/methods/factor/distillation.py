"""From rules on all features to the short panel that best reproduces their scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from adalda.methods.discriminant import LEAST_NOISE
from adalda.methods.factor.candidates import best_features
from adalda.methods.factor.forward import forward_selection
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

_POOL = 500
# This share of the minor components is taken to be real, and the rest to be sampling noise.
_MINOR_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Ranking:
    """Features in the order chosen. The regression of P scores on any first few makes a panel.

    Attributes
    ----------
    features : ndarray of shape (k,)
    root : ndarray of shape (k, k)
        The Cholesky factor of their total covariance.
    coordinates : ndarray of shape (P, k)
        The scores' covariance with each feature's part that the earlier ones do not explain.
    within : ndarray of shape (k, k)
        Their covariance within a class.
    """

    features: NDArray
    root: NDArray
    coordinates: NDArray
    within: NDArray

    def weights(self, size: int) -> NDArray:
        """Return the weights of the first `size` features, of shape (P, size)."""
        root, coordinates = self.root[:size, :size], self.coordinates[:, :size]
        return solve_triangular(root, coordinates.T, lower=True, trans="T", check_finite=False).T

    def running_scores(self, values: NDArray, contrast: int) -> NDArray:
        """Return the scores of `values` (n, k) under the panels of each size from 1 to k."""
        parts = solve_triangular(self.root, values.T, lower=True, check_finite=False).T
        return np.cumsum(parts * self.coordinates[contrast], axis=1)


def rankings(
    Z: Standardized,
    spectra: list[Spectrum],
    phis: list[NDArray],
    unique: NDArray,
    weights: NDArray,
    forced: NDArray,
    most: int,
) -> list[Ranking]:
    """Rank up to `most` features for each fit's rules, where `weights` has shape (n_fits, P, p).

    The scores are matched over a model of new samples. Its covariance has the class means, the
    share `phi` of each leading component, a little of the others, and each feature's own variance.
    A feature with little `unique` variance measures the components well, so it is preferred.
    """
    n_fits, _, p = weights.shape
    roots = [_root(spectrum, phi) for spectrum, phi in zip(spectra, phis, strict=True)]
    scores = np.split(Z.scores(weights.reshape(-1, p)), n_fits, axis=1)
    smoothed = [root @ (root.T @ own) for root, own in zip(roots, scores, strict=True)]
    shared = Z.directions(np.hstack(smoothed)).reshape(weights.shape)

    size, pools = min(max(_POOL, 3 * most) + len(forced), Z.n_usable), []
    for own, covariances in zip(weights, shared, strict=True):
        direct, marginal = (own**2).sum(axis=0) / unique, (covariances**2).sum(axis=0)
        merit = np.maximum(direct / (direct.sum() or 1.0), marginal / (marginal.sum() or 1.0))
        pools.append(best_features(merit, Z.usable, forced, size))
    Z.X.select(np.unique(pools))

    found, K = [], spectra[0].averaging.shape[1]
    for f, pool in enumerate(pools):
        loadings = roots[f].T @ Z.columns(pool)
        total = loadings.T @ loadings
        noise = np.maximum(Z.squares[pool] / Z.n - np.diag(total), LEAST_NOISE)
        total.flat[:: size + 1] += noise
        targets = shared[f][:, pool] + weights[f][:, pool] * noise
        order, _ = forward_selection(total, targets, len(forced), most, 0.0)
        total = total[order][:, order]
        root, between = np.linalg.cholesky(total), loadings[:K, order]
        coordinates = solve_triangular(root, targets[:, order].T, lower=True).T
        found.append(Ranking(pool[order], root, coordinates, total - between.T @ between))
    return found


def _root(spectrum: Spectrum, phi: NDArray) -> NDArray:
    """Return the A for which Z'A A'Z is the covariance that features share, class means first."""
    shares = np.count_nonzero(spectrum.averaging, axis=0) / len(spectrum.rows)
    between = (spectrum.averaging - (spectrum.averaging @ shares)[:, None]) * np.sqrt(shares)
    kept = np.full(len(spectrum.values), _MINOR_SHARE)
    kept[: len(phi)] += (1 - _MINOR_SHARE) * phi
    return np.c_[between, spectrum.U * np.sqrt(kept / len(spectrum.rows))]
