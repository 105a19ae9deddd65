"""What all stages of the fit share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.methods.contrasts import class_pairs, contrast_weights
from adalda.methods.factor.constants import POOL_CELLS
from adalda.methods.factor.holdout import HoldOut
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

# Beyond this there would be more than twice as many pairs as classes.
_MOST_CLASSES_IN_PAIRS = 5
_MOST_IN_ONE_BATCH = 0.7
# Each cluster costs a product with X for each contrast. Fewer would leave its variance too rough.
_CLUSTERS_IN_ALL, _FEWEST_CLUSTERS = 80, 16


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
    subjects, holdout : HoldOut
        The independent blocks, and those that are left out: the same, or whole batches.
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
    subjects: HoldOut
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
        targets = Z.centered(plain := (contrasts / sizes).T[labels])
        widths = np.bincount(assays, Z.usable)
        multiplicity = np.maximum(widths * np.count_nonzero(widths), 1)[assays]
        # Soft block scaling: an assay's variance grows with the root of its number of features.
        spectrum = Spectrum.of(Z, multiplicity**-0.5, key)
        # A contrast that the batches explain wholly is left with nothing.
        spread = targets.std(axis=0)
        targets /= np.where(spread > 1e-6 * plain.std(axis=0), spread, np.inf)
        subjects = HoldOut(Z.n, groups)
        holdout = (
            HoldOut(Z.n, Z.batches) if _can_leave_out(Z.batches, targets, groups) else subjects
        )
        return cls(
            Z, spectrum, labels, contrasts, targets, subjects, holdout, assays, multiplicity, forced
        )

    @property
    def sizes(self) -> NDArray:
        return np.bincount(self.labels)

    @cached_property
    def members(self) -> NDArray:
        """The indicators of the classes, centred within batches."""
        return self.Z.centered(np.eye(len(self.sizes))[self.labels])

    @cached_property
    def clusters(self) -> NDArray:
        """The subjects, dealt into a few clusters by their length, so that names do not matter."""
        lengths = np.bincount(self.subjects.groups, self.spectrum.U**2 @ self.spectrum.values)
        count = max(_CLUSTERS_IN_ALL // len(self.contrasts), _FEWEST_CLUSTERS)
        return (np.argsort(np.argsort(lengths)) % count)[self.subjects.groups]

    @property
    def information(self) -> NDArray:
        """For each class, the share of its samples' worth that is left within batches."""
        left = (self.members**2).sum(axis=0) / (self.sizes * (1 - self.sizes / self.Z.n))
        return np.maximum(left, 1e-6)

    @cached_property
    def _inverse_root(self) -> NDArray:
        values, vectors = np.linalg.eigh(self.members.T @ self.members)
        return (vectors / np.sqrt(np.where(values > 1e-8, values, np.inf))) @ vectors.T

    def class_means(self, x: NDArray) -> NDArray:
        """Return the classes' effects within batches, which average to zero over the samples."""
        effects = self._inverse_root @ self._inverse_root @ (self.members.T @ x)
        return effects - self.sizes @ effects / self.Z.n

    def covariance_root(self, shares: NDArray, of_classes: float = 1.0) -> NDArray:
        """Return R, such that Z'R R'Z is the covariance between classes and along components.

        Its first K columns are for the classes. The others are for these shares of the leading
        components, within the classes. Between them, the share `of_classes` is kept in any case,
        and of the rest what the components explain.
        """
        between = self.members @ self._inverse_root
        U = self.spectrum.U[:, : len(shares)] * np.sqrt(shares)
        explained = between.T @ U
        kept = of_classes * np.eye(len(explained)) + (1 - of_classes) * explained @ explained.T
        values, vectors = np.linalg.eigh(kept)
        root = vectors * np.sqrt(np.maximum(values, 0))
        return np.c_[between @ root, U - between @ explained] / np.sqrt(self.Z.n)

    def disagreement(self, columns: NDArray) -> NDArray:
        """Return the variance of each column's class effects between batches, beyond chance."""
        if not self.Z.has_batches:
            return np.zeros(columns.shape[1])
        cells = np.unique(self.Z.batches * len(self.sizes) + self.labels, return_inverse=True)[1]
        residuals, counts = columns - self.members @ self.class_means(columns), np.bincount(cells)
        between = (1 / counts) @ (np.eye(len(counts))[cells].T @ residuals) ** 2
        within = ((residuals**2).sum(axis=0) - between) / max(self.Z.n - len(counts), 1)
        dof = len(counts) - self.Z.batch_basis.shape[1] - len(self.sizes) + 1
        return np.maximum(between - max(dof, 0) * within, 0) / self.Z.n

    def pool_size(self, wanted: int) -> int:
        return min(wanted, max(POOL_CELLS // self.Z.n, wanted // 5))


def _can_leave_out(batches: NDArray, targets: NDArray, groups: NDArray | None) -> bool:
    """No batch may hold most of what is known of a contrast, nor share a subject with another."""
    if groups is not None and len(np.unique(np.c_[groups, batches], axis=0)) > groups.max() + 1:
        return False
    shares = [np.bincount(batches, target**2) / len(target) for target in targets.T]
    return bool(batches.any() and np.max(shares) <= _MOST_IN_ONE_BATCH)


def class_contrasts(sizes: NDArray) -> NDArray:
    return contrast_weights(class_pairs(len(sizes), _MOST_CLASSES_IN_PAIRS), sizes)
