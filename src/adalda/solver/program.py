"""The program, its answer, and what the solver needs of a covariance."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Covariance(Protocol):
    """A symmetric p x p matrix S that is never formed. It need not be positive semidefinite.

    The solver's tolerances are absolute, so the diagonal should be of order one.
    """

    def block(self, features: NDArray) -> NDArray:
        """Return S[features][:, features]."""

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        """Return vectors @ S[features], of shape (n_vectors, p)."""


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise w'|beta| subject to |S beta - d| <= u (t + g'beta), element by element.

    Its dual is to maximise d'y - t u'|y| subject to |S y + g u'|y|| <= w.
    All vectors have length p, and w and u are non-negative.
    """

    d: NDArray
    u: NDArray
    t: float
    w: NDArray
    g: NDArray


class Status(StrEnum):
    OPTIMAL = "optimal"
    INFEASIBLE = "infeasible"
    LIMIT_REACHED = "limit reached"


@dataclass(frozen=True, eq=False)
class Solution:
    """An answer, with the certificate that proves it on all p features.

    Attributes
    ----------
    status : Status
    features : ndarray of shape (m,)
        The working set. The solution and its dual are zero outside it.
    beta, dual : ndarray of shape (m,)
        If the program is infeasible, `dual` is a ray along which the dual objective grows.
    objective : float
    primal_residual, dual_residual : float
        The largest violation of any constraint of the program, and of its dual.
    gap : float
        The primal objective less the dual's.
    n_pivots : int
    """

    status: Status
    features: NDArray
    beta: NDArray
    dual: NDArray
    objective: float
    primal_residual: float
    dual_residual: float
    gap: float
    n_pivots: int

    def optimum(self) -> NDArray:
        """Return beta, or raise a SolverError if it is no optimum."""
        if self.status != Status.OPTIMAL:
            raise SolverError(self.status)
        return self.beta

    def expanded(self, p: int) -> NDArray:
        """Return the optimum on all p features."""
        beta = np.zeros(p)
        beta[self.features] = self.optimum()
        return beta


class SolverError(ValueError):
    """A program has no solution, or the solver gave up on it."""

    def __str__(self) -> str:
        cause = (
            "is infeasible" if self.args[0] == Status.INFEASIBLE else "reached the solver's limit"
        )
        return (
            f"The linear program {cause}. Widen its bound (a larger `scale` or `tolerance`), "
            "or use more `shrinkage`."
        )
