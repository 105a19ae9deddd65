"""The features as a candidate sees them: with some share of each principal component removed."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.constants import BULK_EDGE, FACTOR_STEEPNESS, MOST_FACTORS
from adalda.methods.factor.training import Training
from adalda.methods.moderation import moderated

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

    def z_scores(self, r: NDArray, contrast: int, features: Any = slice(None)) -> NDArray:
        """Put absolute correlations on the normal scale, by Wallace's (1959) formula for t."""
        size = (self.dof - 1) / self.design_effects[contrast, features]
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
        factors = self.basis[:, self.Z.batch_basis.shape[1] :]
        squares = self.Z.squares - self.Z.squares_along(factors)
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
        """By what factor the groups change each correlation's variance by chance, of shape (P, p).

        Replicates put it above 1, and pairs of both classes below: the more so, the more the
        feature varies between subjects.
        """
        P, p = self.correlations.shape
        if not self.training.subjects.is_grouped:
            return np.broadcast_to(1.0, (P, p))
        return np.array([self._design_effect(contrast) for contrast in range(P)])

    def _design_effect(self, contrast: int) -> NDArray:
        """Return the cluster-robust variance over the ordinary one (Liang and Zeger, 1986).

        It is moderated across the features, and widened for the heavier tails of its own t.
        """
        y, a = self.training.targets[:, contrast], self.targets[:, contrast]
        clusters, r2 = self.training.clusters, self.correlations[contrast] ** 2
        parts = y[:, None] * (clusters[:, None] == np.unique(clusters[y != 0])) / max(y @ a, 1e-6)
        shares = a @ parts
        # Each cluster's part in the correlation, less its share of the whole.
        deviations = self.residuals(parts) - np.outer(a, shares)
        dof = max(1 / max(shares @ shares, 1e-6) - 1, 1e-3)  # Kish's number of clusters, less one.
        ordinary = np.maximum(1 - r2, _LEAST_RESIDUAL_VARIANCE) / (self.dof - 1)
        ratios = self.Z.squares_along(deviations) / self.norms**2 * (1 + 1 / dof) / ordinary
        ratios, dofs = moderated(np.maximum(ratios, _LEAST_RESIDUAL_VARIANCE), dof * self.Z.usable)
        t2, dofs = np.maximum(r2, 1e-12) / ordinary, np.maximum(dofs, dof)
        # The ratio of the two squared z-scores, each by Wallace's formula.
        plain = (self.dof - 1) * np.log1p(t2 / (self.dof - 1))
        return plain / (dofs * np.log1p(t2 / ratios / dofs))
