"""LDA with a sparse precision matrix."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.covariance import graphical_lasso
from sklearn.exceptions import ConvergenceWarning

from adalda.baselines.base import Grid, TunedBaseline, differences, strongest
from adalda.baselines.components import inverse_by_component
from adalda.learners.validation import check_parameter
from adalda.moments import Moments
from adalda.storage import Matrix

_SIZES = (3, 6, 12, 25, 50, 100)  # Each about twice the last. The lasso's time grows as the cube.
_MOST_FEATURES = 2000
# From keeping only strong correlations down to their standard error, or to the second if less.
_STRONG, _WEAK = 0.6, 0.15
_ADMM_STEPS, _ADMM_TOLERANCE = 1000, 1e-4  # Far finer than the noise in a correlation


@dataclass(eq=False, repr=False)
class CovarianceRegularizedLDA(TunedBaseline):
    """Fisher's rule with the graphical lasso's precision matrix, on screened features.

    It keeps the features with the largest standardised mean differences. On their correlations
    R it maximises log det(P) - trace(R P) - penalty sum|P_jk|. Attributes, `cv` and `priors` are
    those of `RegularizedLDA`.

    Parameters
    ----------
    n_features : "auto" or int, default="auto"
        How many to keep, up to 2,000. "auto" tries 3 to 100 by cross-validation.
    penalty : "auto" or float, default="auto"
        From 0.001 to 1. "auto" tries three values, down to about the noise in a correlation.
    """

    n_features: int | str = "auto"
    penalty: float | str = "auto"
    cv: int = 5
    priors: Any = None

    def _grid(self, moments: Moments) -> Grid:
        check_parameter("n_features", self.n_features, "auto", low=1, whole=True)
        sizes = self._values("n_features", _SIZES, 1, _MOST_FEATURES)
        penalties = np.geomspace(_STRONG, min(1 / np.sqrt(moments.sizes.sum()), _WEAK), 3)
        return {
            "n_features": np.unique(np.minimum(sizes, len(moments.scale))),
            "penalty": self._values("penalty", penalties, 0.001, 1),
        }

    def _path(self, X: Matrix, labels: NDArray, moments: Moments, grid: Grid) -> Iterator[NDArray]:
        D, ranked = differences(moments), strongest(moments, grid["n_features"].max())
        R = moments.correlation.block(ranked)
        for k in grid["n_features"]:
            for penalty in grid["penalty"]:
                # The lasso's solution splits exactly where thresholding at its penalty does.
                lasso = partial(_precision, penalty=penalty)
                precision = inverse_by_component(R[:k, :k], penalty, lasso, 1 / (1 + penalty))
                directions = np.zeros_like(D)
                directions[:, ranked[:k]] = D[:, ranked[:k]] @ precision
                yield directions


def _precision(R: NDArray, penalty: float) -> NDArray:
    """Solve the graphical lasso by scikit-learn or, where that breaks down, by ADMM."""
    # scikit-learn spares the diagonal. Adding to it penalises it too, and allows a singular R.
    lifted = R + penalty * np.eye(len(R))
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            W, _ = graphical_lasso(lifted, penalty, tol=1e-3 * len(R), enet_tol=1e-6, max_iter=500)
    except FloatingPointError:  # Its iterates can lose definiteness on nearly equal features.
        return _precision_by_admm(R, penalty)
    return np.linalg.inv(W)  # Its own precision converges later, and may not be definite yet.


def _precision_by_admm(R: NDArray, penalty: float) -> NDArray:
    """Alternate a step that keeps the matrix definite with one that makes it sparse."""
    sparse, dual, rho = np.eye(len(R)), np.zeros_like(R), 4 * penalty**1.5
    for _ in range(_ADMM_STEPS):
        values, vectors = np.linalg.eigh(rho * (sparse - dual) - R)
        definite = vectors * (values + np.sqrt(values**2 + 4 * rho)) / (2 * rho) @ vectors.T
        previous, merged = sparse, definite + dual
        dual = np.clip(merged, -penalty / rho, penalty / rho)
        sparse = merged - dual
        if max(abs(definite - sparse).max(), abs(sparse - previous).max()) < _ADMM_TOLERANCE:
            break
    return definite
