"""Leaving out each sample, or each group of samples, without fitting again.

A fit whose values are H y has the held-out residuals (I - H_gg)^-1 r_g in group g, where r holds
its own residuals (Cook and Weisberg, 1982, 3.6). Here H is always L L' for some L.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

# A sample that its own fit reproduces would otherwise divide by zero.
_LEAST_FREEDOM = 1e-6


class HoldOut:
    """The blocks of samples that are left out together. Without groups, each sample is one."""

    def __init__(self, n: int, groups: NDArray | None) -> None:
        self.groups = np.arange(n) if groups is None else groups
        self.sizes = np.bincount(self.groups)
        self.is_grouped = len(self.sizes) < n
        if self.is_grouped:
            self._members = csr_array((np.ones(n), (self.groups, np.arange(n))))
            order, starts = np.argsort(self.groups), np.cumsum(self.sizes) - self.sizes
            self._blocks_by_size = [
                order[starts[self.sizes == size, None] + np.arange(size)]
                for size in np.unique(self.sizes)
            ]

    def sums(self, x: NDArray) -> NDArray:
        """Return, in each row, the sum of its block's rows."""
        return (self._members @ x)[self.groups] if self.is_grouped else x

    def own_part(self, L: NDArray, x: NDArray) -> NDArray:
        """Return L_g L_g' x_g in each block g, for a vector x."""
        if not self.is_grouped:
            return np.einsum("ij,ij->i", L, L) * x
        return np.einsum("ij,ij->i", L, self.sums(L * x[:, None]))

    def residuals(self, L: NDArray, r: NDArray) -> NDArray:
        """Return (I - L_g L_g')^-1 r_g in each block g, for r of shape (n, c)."""
        one = 1 + _LEAST_FREEDOM
        if not self.is_grouped:
            return r / (one - np.einsum("ij,ij->i", L, L))[:, None]
        held_out = np.empty_like(r)
        for rows in self._blocks_by_size:
            A, At, (size, rank) = L[rows], L[rows].swapaxes(1, 2), (rows.shape[1], L.shape[1])
            if size <= rank:
                held_out[rows] = np.linalg.solve(one * np.eye(size) - A @ At, r[rows])
            else:  # Woodbury's identity
                inner = np.linalg.solve(one * np.eye(rank) - At @ A, At @ r[rows])
                held_out[rows] = (r[rows] + A @ inner) / one
        return held_out
