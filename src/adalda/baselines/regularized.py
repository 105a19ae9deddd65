"""LDA with the covariance shrunk toward its diagonal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.baselines.base import Grid, TunedBaseline, differences
from adalda.moments import Moments
from adalda.storage import Matrix

# Closest near 1, where a few large eigenvalues already change the rule.
_SHRINKAGES = (1.0, 0.99, 0.97, 0.9, 0.7, 0.5, 0.3, 0.1, 0.03, 0.01)
_LARGEST_SYSTEM = 10_000  # Its matrix takes 800 MB.


@dataclass(eq=False, repr=False)
class RegularizedLDA(TunedBaseline):
    """Fisher's rule with (1 - shrinkage) S + shrinkage diag(S) for the covariance.

    It uses every feature, and solves a system of order min(n_samples, n_features).

    Parameters
    ----------
    shrinkage : "auto" or float, default="auto"
        From 1e-6 to 1. "auto" is chosen by cross-validation.
    cv : int, default=5
        The number of stratified folds.
    priors : None, "equal", mapping or array of shape (n_classes,), default=None

    Attributes
    ----------
    best_params_ : dict
    direction_ : ndarray of shape (n_features,) or (n_classes - 1, n_features)
        The estimate of beta, for each later class against the first. The rest are as in `AdaLDA`.
    """

    shrinkage: float | str = "auto"
    cv: int = 5
    priors: Any = None

    def _grid(self, moments: Moments) -> Grid:
        if min(moments.sizes.sum(), len(moments.scale)) > _LARGEST_SYSTEM:
            raise ValueError(
                f"Regularised LDA needs at most {_LARGEST_SYSTEM:,} samples, or at most that many "
                "features. Use AdaLDA."
            )
        return {"shrinkage": self._values("shrinkage", _SHRINKAGES, 1e-6, 1)}

    def _path(self, X: Matrix, labels: NDArray, moments: Moments, grid: Grid) -> Iterator[NDArray]:
        if X.shape[1] > X.shape[0]:
            yield from _by_samples(X, labels, moments, grid["shrinkage"])
            return
        values, vectors = np.linalg.eigh(moments.correlation.block(np.arange(X.shape[1])))
        rotated = differences(moments) @ vectors
        for alpha in grid["shrinkage"]:
            yield rotated / ((1 - alpha) * values + alpha) @ vectors.T * moments.usable


def _by_samples(X: Matrix, labels: NDArray, moments: Moments, shrinkages: NDArray) -> NDArray:
    """Apply Woodbury's identity to Z'Z / n, where Z is the class-centred, standardised data."""
    rows, n = np.flatnonzero(labels >= 0), moments.sizes.sum()
    members = np.eye(len(moments.sizes))[labels[rows]]

    def centered(A: NDArray) -> NDArray:
        return A - members @ (members.T @ A / moments.sizes[:, None])

    D, center, weight = differences(moments), moments.means[0], 1 / moments.scale
    gram = centered(centered(X.gram(center, weight)[np.ix_(rows, rows)]).T)
    values, vectors = np.linalg.eigh(gram / n)
    rotated = vectors.T @ centered(X.product(D * weight, center)[rows]) / n
    gains = [(1 - alpha) / ((1 - alpha) * values + alpha) for alpha in shrinkages]
    U = np.zeros((len(labels), len(shrinkages) * len(D)))
    U[rows] = centered(vectors @ np.hstack([gain[:, None] * rotated for gain in gains]))
    explained = (X.transposed_product(U, center) * weight).reshape(-1, *D.shape)
    return (D - explained) / shrinkages[:, None, None]
