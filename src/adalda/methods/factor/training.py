"""What all stages of the fit share."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.constants import POOL_CELLS
from adalda.methods.factor.holdout import HoldOut
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

# Beyond this there would be more than twice as many pairs as classes.
_MOST_CLASSES_IN_PAIRS = 5


@dataclass(frozen=True, eq=False)
class Training:
    """The training samples.

    Attributes
    ----------
    Z : Standardized
    spectrum : Spectrum
    labels : ndarray of shape (n,)
    contrasts : ndarray of shape (P, K)
        The weights that each of P contrasts gives to the class means.
    targets : ndarray of shape (n, P)
        Each contrast as a response to regress on, with mean 0 and variance 1.
    holdout : HoldOut
    assays : ndarray of shape (p,)
        A number for each feature's assay.
    multiplicity : ndarray of shape (p,)
        How many features each one competes with, if every assay has an equal share of chances.
    forced : ndarray of int
    """

    Z: Standardized
    spectrum: Spectrum
    labels: NDArray
    contrasts: NDArray
    targets: NDArray
    holdout: HoldOut
    assays: NDArray
    multiplicity: NDArray
    forced: NDArray

    @classmethod
    def of(
        cls,
        Z: Standardized,
        labels: NDArray,
        key: NDArray,
        groups: NDArray | None,
        assays: NDArray,
        forced: NDArray,
    ) -> Self:
        sizes = np.bincount(labels)
        contrasts = class_contrasts(sizes)
        targets = (contrasts / sizes).T[labels]
        widths = np.bincount(assays, Z.usable)
        multiplicity = np.maximum(widths * np.count_nonzero(widths), 1)[assays]
        # Soft block scaling: an assay's variance grows with the root of its number of features.
        spectrum = Spectrum.of(Z, multiplicity**-0.5, key)
        targets, holdout = targets / targets.std(axis=0), HoldOut(Z.n, groups)
        return cls(Z, spectrum, labels, contrasts, targets, holdout, assays, multiplicity, forced)

    @property
    def sizes(self) -> NDArray:
        return np.bincount(self.labels)

    def class_means(self, x: NDArray) -> NDArray:
        return (np.eye(len(self.sizes))[self.labels] / self.sizes).T @ x

    def covariance_root(self, shares: NDArray) -> NDArray:
        """Return R, such that Z'R R'Z is the covariance between classes and along components.

        Its first K columns are for the classes. The others are for these shares of the leading
        components, within the classes.
        """
        between = np.eye(len(self.sizes))[self.labels] / np.sqrt(self.sizes)
        U = self.spectrum.U[:, : len(shares)] * np.sqrt(shares)
        return np.c_[between, U - between @ (between.T @ U)] / np.sqrt(self.Z.n)

    def pool_size(self, wanted: int) -> int:
        return min(wanted, max(POOL_CELLS // self.Z.n, wanted // 5))


def class_contrasts(sizes: NDArray) -> NDArray:
    """Return all pairs of classes or, for many classes, each against the rest."""
    identity = np.eye(K := len(sizes))
    if K <= _MOST_CLASSES_IN_PAIRS:
        return np.array([identity[b] - identity[a] for a, b in combinations(range(K), 2)])
    others = (1 - identity) * sizes
    return identity - others / others.sum(axis=1, keepdims=True)
