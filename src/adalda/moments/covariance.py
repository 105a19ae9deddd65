"""Covariances that need no data: a given matrix, and another covariance shrunk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.solver import Covariance


@dataclass(frozen=True, eq=False)
class Explicit:
    """weight_j S_jk weight_k for a dense matrix S, which is not copied."""

    S: NDArray
    weight: NDArray

    def block(self, features: NDArray) -> NDArray:
        weight = self.weight[features]
        return submatrix(self.S, features) * (weight[:, None] * weight)

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        product = (vectors * self.weight[features]) @ self.S[features]
        product *= self.weight
        return product


@dataclass(frozen=True, eq=False)
class Shrunk:
    """(1 - intensity) R + diag(intensity + lift)."""

    R: Covariance
    intensity: float
    lift: NDArray

    def block(self, features: NDArray) -> NDArray:
        block = (1 - self.intensity) * self.R.block(features)
        block.flat[:: len(features) + 1] += self.intensity + self.lift[features]
        return block

    def product(self, features: NDArray, vectors: NDArray) -> NDArray:
        product = self.R.product(features, (1 - self.intensity) * vectors)
        product[:, features] += (self.intensity + self.lift[features]) * vectors
        return product


def submatrix(S: NDArray, at: NDArray) -> NDArray:
    """Return S[at][:, at], without reading the rest of those rows."""
    return S.take(at[:, None] * len(S) + at)


def noise_share(R: NDArray, dof: NDArray) -> float:
    """Return the share of the squared correlations that is sampling noise.

    This is Schäfer and Strimmer's intensity, with the Gaussian variance (1 - r^2)^2 / dof.
    """
    squares = np.minimum(R**2, 1.0)
    noise = (1 - squares) ** 2 / np.maximum(dof, 1.0)
    signal = squares.sum() - squares.trace()
    return min(float(noise.sum() - noise.trace()) / signal, 1.0) if signal > 0 else 1.0
