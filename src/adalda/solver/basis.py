"""A basis of the program on its working set, and the upkeep of its inverse."""

import numpy as np
from numpy.typing import NDArray

from adalda.solver import simplex
from adalda.solver.program import Status

# Multiply-adds in one call of the kernel: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 3e8
_PIVOTS_PER_FEATURE = 50
_INVERSE_ERROR = 1e-8


class Basis:
    """The state of the simplex method. It carries over when t changes or features are appended."""

    def __init__(self) -> None:
        self.k = 0
        self.n_pivots = 0
        self._indices = np.zeros((2, 0), dtype=np.int64)
        self._inverse = np.zeros((0, 0))
        self._values = np.zeros((2, 0))

    def optimize(self, S: NDArray, vectors: NDArray, t: float) -> Status:
        """Solve the program with the dense block S, where `vectors` holds d, u, w and g."""
        m = len(S)
        self._make_room(m)
        limit = self.n_pivots + 1000 + _PIVOTS_PER_FEATURE * m
        while self.n_pivots < limit:
            self._evaluate(S, vectors, t)
            budget = int(min(max(_WORK_PER_CALL / (m * (self.k + 100)), 10), 1000))
            outcome, self.k, count = simplex.pivot(
                S, vectors, self._indices, self.k, self._inverse, self._values, budget
            )
            self.n_pivots += count
            # A verdict counts only when it comes from fresh values, with no rounding built up.
            if count == 0:
                return Status.OPTIMAL if outcome == simplex.OPTIMAL else Status.INFEASIBLE
        return Status.LIMIT_REACHED

    def solution(self) -> tuple[NDArray, NDArray, NDArray]:
        """Return beta, the signed dual, and the sum of the dual's two parts."""
        parts = self._values.reshape(2, 2, -1, 2)
        x, y = parts[0, 0], parts[1, 1]
        return x[:, 0] - x[:, 1], y[:, 0] - y[:, 1], y[:, 0] + y[:, 1]

    def _evaluate(self, S: NDArray, vectors: NDArray, t: float) -> None:
        state = (S, vectors, t, self._indices, self.k, self._inverse, self._values)
        if not simplex.evaluate(*state) < _INVERSE_ERROR:
            self._refactorize(S, vectors)
            simplex.evaluate(*state)

    def _refactorize(self, S: NDArray, vectors: NDArray) -> None:
        _, u, _, g = vectors
        rows, columns = self._indices[:, : self.k] >> 1
        sigma, tau = 1 - 2 * (self._indices[:, : self.k] & 1)
        block = tau * (sigma[:, None] * S[np.ix_(rows, columns)] + np.outer(u[rows], g[columns]))
        self._inverse[: self.k, : self.k] = np.linalg.pinv(block, 1e-15)

    def _make_room(self, m: int) -> None:
        if self._values.shape[1] == 4 * m:
            return
        k, indices, inverse = self.k, self._indices, self._inverse
        self._indices = np.empty((2, m + 2), dtype=np.int64)
        self._inverse = np.empty((m + 2, m + 2))
        self._values = np.empty((2, 4 * m))
        self._indices[:, :k], self._inverse[:k, :k] = indices[:, :k], inverse[:k, :k]
