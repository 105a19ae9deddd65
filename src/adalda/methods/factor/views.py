"""The features as a candidate sees them: with some share of each principal component removed."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.constants import BULK_EDGE, FACTOR_STEEPNESS, MOST_FACTORS
from adalda.methods.factor.training import Training

_LOADINGS_AT_ONCE = 1 << 23
# A feature that the factors explain almost wholly has only rounding left.
_LEAST_RESIDUAL_VARIANCE = 1e-3


def factor_shares(training: Training, n_factors: int | None) -> NDArray:
    """Return the share to remove of each leading component: all, or 1 - (edge / value)^3."""
    spectrum = training.spectrum
    if n_factors is not None:
        return np.ones(min(n_factors, len(spectrum.values) - 1))
    ratios = BULK_EDGE * spectrum.median / spectrum.values[:MOST_FACTORS]
    return 1 - ratios[ratios < 1] ** FACTOR_STEEPNESS


class View:
    """Regression in the inner product x'P z, where P = I - B B' - U diag(shares) U'.

    That is a linear mixed model, with the batches B as fixed effects and the factors as random
    ones. A view is also the correlation matrix of the features in it, for the solver.
    """

    def __init__(self, training: Training, shares: NDArray) -> None:
        self.training, self.shares, self.Z = training, shares, training.Z
        self.fitted: dict[str, Any] = {}
        self.U = training.spectrum.U[:, : len(shares)]
        self.basis = np.c_[self.Z.batch_basis, self.U * np.sqrt(shares)]
        # A batch that is left out whole is still centred on its own mean.
        is_by_batch = training.holdout is not training.subjects
        self.smoother = self.basis[:, self.Z.batch_basis.shape[1] * is_by_batch :]

    def residuals(self, x: NDArray) -> NDArray:
        """Return P x."""
        fitted = self.basis @ (self.basis.T @ x)
        return np.subtract(x, fitted, out=fitted)

    def held_out(self, residuals: NDArray) -> NDArray:
        """Return what these residuals would be if each sample had no part in its own fit."""
        return self.training.holdout.residuals(self.smoother, residuals)

    def dual(self, scores: NDArray) -> NDArray:
        """Return the dual weights that take the factors out of a rule with these scores."""
        values = self.training.spectrum.values[: len(self.shares)]
        return -(self.U * (self.shares / values)) @ (self.U.T @ scores)

    def z_scores(self, r: NDArray, contrast: int) -> NDArray:
        """Put absolute correlations on the normal scale, by Wallace's (1959) formula for t."""
        size = (self.dof - 1) / self.design_effects[contrast]
        return np.sqrt(-size * np.log1p(-np.minimum(r * r, 0.999)))

    def columns(self, features: NDArray) -> NDArray:
        columns = self.Z.columns(features)
        columns /= self.norms[features]
        return columns

    def block(self, features: NDArray) -> NDArray:
        columns = self.columns(features)
        loadings = self.basis.T @ columns
        return columns.T @ columns - loadings.T @ loadings

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        return self.Z.directions(self.residuals(self.columns(features) @ vectors.T)) / self.norms

    @cached_property
    def norms(self) -> NDArray:
        """The root of z'P z for each feature."""
        squares, step = self.Z.squares.copy(), max(_LOADINGS_AT_ONCE // len(self.Z.squares), 8)
        for start in range(self.Z.batch_basis.shape[1], self.basis.shape[1], step):
            loadings = self.Z.directions(self.basis[:, start : start + step])
            squares -= np.einsum("kj,kj->j", loadings, loadings)
        return np.sqrt(np.maximum(squares, _LEAST_RESIDUAL_VARIANCE * self.Z.n))

    @cached_property
    def targets(self) -> NDArray:
        """P y / sqrt(y'P y) for each contrast y, of shape (n, P)."""
        Y = self.training.targets
        residuals = self.residuals(Y)
        return residuals / np.sqrt(np.maximum((Y * residuals).sum(axis=0), 1e-12))

    @cached_property
    def correlations(self) -> NDArray:
        """Of each contrast with each feature, of shape (P, p)."""
        return self.Z.directions(self.targets) / self.norms

    @cached_property
    def dof(self) -> float:
        """Satterthwaite's degrees of freedom, trace(P)^2 / trace(P^2)."""
        untouched, left = self.Z.dof - len(self.shares), 1 - self.shares
        return max((untouched + left.sum()) ** 2 / (untouched + left @ left), 2.0)

    @cached_property
    def design_effects(self) -> NDArray:
        """For each contrast, by what factor the groups change a correlation's variance by chance.

        It is the cluster-robust variance over the ordinary one, in the mean over the features.
        Replicates put it above 1, and pairs of both classes below.
        """
        spectrum, holdout = self.training.spectrum, self.training.subjects
        if not holdout.is_grouped:
            return np.ones(self.targets.shape[1])
        E = self.residuals(spectrum.U * np.sqrt(spectrum.values))
        robust = np.array([a @ holdout.own_part(E, a) for a in self.targets.T])
        ordinary = np.einsum("ij,ij->i", E, E) @ self.targets**2
        # Components that were not found are noise, which the groups do not share.
        rest = self.Z.squares @ spectrum.emphasis - spectrum.values.sum()
        noise = max(rest, 1e-9) / self.Z.n * (self.targets**2).sum(axis=0)
        return (robust + noise) / (ordinary + noise)
