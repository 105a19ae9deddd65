"""The principal components within classes, and the factor adjustments that they define.

With W the class-centred training rows and W = U sqrt(values) V', an adjustment removes a share
phi of each component: b -> b - V phi V'b. All of it is done with vectors over samples, since
V phi V'b = Z'a for a = `Spectrum.removed(phi, Z b)`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.moments.standardized import Standardized

_MOST_FACTORS = 30


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The within-class components of some training rows.

    Attributes
    ----------
    rows : ndarray of shape (n_train,)
    averaging : ndarray of shape (n, K)
        averaging.T @ Z holds the training rows' class means.
    values : ndarray of shape (R,)
        Falling eigenvalues of W W'.
    U : ndarray of shape (n, R)
        Its eigenvectors, zero on the other rows.
    rank : int
        The rank of W. If it is above R, the other eigenvalues are taken to be `rest`.
    dof : int
    """

    rows: NDArray
    averaging: NDArray
    values: NDArray
    U: NDArray
    rank: int
    rest: float
    dof: int

    @classmethod
    def of(cls, Z: Standardized, labels: NDArray, rows: NDArray) -> Self:
        members = np.zeros((Z.n, labels.max() + 1))
        members[rows, labels[rows]] = 1.0
        averaging = members / np.maximum(members.sum(axis=0), 1)
        E = Z.embedding
        W = E[rows] - (averaging.T @ E)[labels[rows]]
        wide = W.shape[0] <= W.shape[1]
        values, vectors = np.linalg.eigh(W @ W.T if wide else W.T @ W)
        dof = len(rows) - int(members.any(axis=0).sum())
        count = min(int((values > 1e-8 * Z.squares.sum()).sum()), dof, Z.n_usable)
        values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
        U = np.zeros((Z.n, count))
        U[rows] = vectors if wide else W @ (vectors / np.sqrt(values))
        unexplained = (Z.squares.sum() - np.vdot(E, E)) * len(rows) / Z.n
        rank = min(dof, Z.n_usable) if unexplained > 1e-6 * Z.squares.sum() else count
        rest = unexplained / (rank - count) if rank > count else 0.0
        return cls(rows, averaging, values, U, rank, rest, dof)

    def contrast(self, weights: NDArray) -> NDArray:
        """Return the a with Z'a = weights @ class means, or zero if a class of it is absent."""
        return self.averaging @ weights * self.averaging[:, weights != 0].any(axis=0).all()

    def n_factors(self) -> int:
        """Count the eigenvalues that stand clear of the bulk, by Onatski's edge method.

        Near the bulk's edge, eigenvalue j falls linearly in j^(2/3). A factor is followed by a
        gap of more than twice that slope.
        """
        most = found = min(len(self.values) - 6, _MOST_FACTORS, len(self.rows) // 4)
        if most < 1:
            return 0
        gaps = -np.diff(self.values[: most + 1])
        for _ in range(4):
            x = np.arange(found, found + 5) ** (2 / 3)
            x -= x.mean()
            slope = -x @ self.values[found : found + 5] / (x @ x)
            found = int(np.max(np.flatnonzero(gaps > 2 * slope), initial=-1)) + 1
        return found

    def projecting(self, n_factors: int) -> NDArray:
        """Return the phi that removes the leading factors whole."""
        return np.ones(min(n_factors, len(self.values)))

    def flattening(self) -> NDArray:
        """Return the phi that removes what each component has beyond twice the median."""
        if not len(self.values):
            return np.zeros(0)
        middle = self.rank // 2
        level = 2 * (self.values[middle] if middle < len(self.values) else self.rest)
        return 1 - level / self.values[self.values > level]

    def ridge(self, share: float, n_features: int) -> NDArray:
        """Return the phi that turns d into a multiple of (S + a I)^-1 d, where a is this share
        of the mean eigenvalue.
        """
        total = self.values.sum() + self.rest * (self.rank - len(self.values))
        a = share * total / max(min(self.dof, n_features), 1)
        return np.maximum(1 - (self.rest + a) / (self.values + a), 0)

    def removed(self, phi: NDArray, scores: NDArray) -> NDArray:
        """Return the a with Z'a = V phi V'b, given the scores Z b."""
        U = self.U[:, : len(phi)]
        return U @ (phi / self.values[: len(phi)] * (scores @ U))

    def residual_dof(self, phi: NDArray, n_features: int) -> float:
        """Return the degrees of freedom that are left in the rows of W after the adjustment."""
        lost = (2 * phi - phi**2).sum() if n_features > self.dof else phi.sum()
        return max(self.dof - lost, 1.0)
