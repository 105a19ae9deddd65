"""Each feature's values, turned into its class differences, its loadings and a remainder."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.methods.evidence import Units
from adalda.methods.factor.training import Training
from adalda.methods.moderation import moderated
from adalda.moments.spectrum import components

# Further components add little power. They help the false share where the features are few, and
# there they are cheap, so as many are kept as make this many loadings.
_USUAL_COMPONENTS, _CHEAP_LOADINGS = 40, 400_000
# With more samples than this, a class is not constant by chance.
_SMALL_STUDY = 50
# A smaller share of a sum of squares is rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Rotated:
    """The usable features of one assay, in an orthonormal basis of the independent units.

    Attributes
    ----------
    differences : ndarray of shape (c, p)
        The coordinates along the c contrasts of the classes.
    loadings : ndarray of shape (k, p)
        Those along the leading principal components within the classes.
    rest : ndarray of shape (p,)
        The sum of squares along the other `rest_dof` directions.
    rest_dof : int
    informative : ndarray of shape (p,)
        The share of the values that tell of the variance.
    gap_factors : ndarray of shape (2, p)
        What undoes the effect of gaps on the sums of squares between and within the classes.
    scale : ndarray of shape (p,) or None
        What takes a variance back to the measured unit. Normal scores have none.
    """

    differences: NDArray
    loadings: NDArray
    rest: NDArray
    rest_dof: int
    informative: NDArray
    gap_factors: NDArray
    scale: NDArray | None

    def f_statistics(
        self, between: NDArray, within: NDArray, efficiency: float = 1.0
    ) -> tuple[NDArray, NDArray]:
        """Return the moderated F and its denominator's degrees of freedom, from sums of squares.

        `within` is worth the share `efficiency` of its degrees of freedom.
        """
        between, within = self.gap_factors * [between, within]
        c = len(self.differences)
        n = 1 + c + len(self.loadings) + self.rest_dof
        dof = np.maximum(self.informative * n - (c + 1), 1e-3)
        variances, dof = within / dof, dof * efficiency
        if self.scale is not None:
            variances, dof = moderated(variances * self.scale, dof)
            variances /= self.scale
        return between / c / variances, dof


def rotated_assays(
    training: Training, units: Units, is_ranked: bool
) -> Iterator[tuple[NDArray, Rotated]]:
    """Yield the positions of each assay's usable features, and their coordinates."""
    Z, spectrum, classes = training.Z, training.spectrum, units.class_basis
    embedding = units.of(spectrum.U * np.sqrt(spectrum.values))
    values, factors = components(embedding - classes @ (classes.T @ embedding))
    factors = factors[:, values > _ROUNDING * spectrum.values[0]]
    basis = np.c_[classes, factors[:, : max(_USUAL_COMPONENTS, _CHEAP_LOADINGS // Z.n_usable)]]
    coordinates, total = Z.directions(units.spread(basis)), _total_squares(training, units)
    # The floor gives some variance to a feature that is constant within the classes.
    rest = np.maximum(total - squares(coordinates), _ROUNDING * total + 1e-100)
    informative = Z.counts - (0 if is_ranked or Z.n > _SMALL_STUDY else _lost_dof(training))
    gap_factors = _gap_factors(training)
    for assay in np.unique(training.assays[Z.usable]):
        own = np.flatnonzero(Z.usable & (training.assays == assay))
        differences, loadings = np.split(coordinates.take(own, axis=1), [classes.shape[1]])
        features = Rotated(
            differences,
            loadings,
            rest[own],
            rest_dof=units.dof - len(coordinates),
            informative=informative[own] / Z.n,
            gap_factors=gap_factors[:, own],
            scale=None if is_ranked else Z.weight[own] ** -2.0,
        )
        yield own, features


def squares(A: NDArray) -> NDArray:
    """Return the sum of squares of each column."""
    return np.einsum("ij,ij->j", A, A)


def _total_squares(training: Training, units: Units) -> NDArray:
    if not training.subjects.is_grouped:
        return training.Z.squares
    return training.Z.squares_along(units.spread(np.eye(len(units.labels))))


def _gap_factors(training: Training) -> NDArray:
    """A gap counts as the overall mean, which draws the classes together and spreads each out.

    With these factors, the plain test of two classes is the one on the values that were seen.
    """
    Z, sizes = training.Z, training.sizes[:, None]
    factors, has_gaps = np.ones((2, len(Z.usable))), Z.usable & (Z.counts < Z.n)
    if has_gaps.any():
        statistics = Z.X.class_statistics(training.labels, len(sizes))
        counts, means, within = (values[..., has_gaps] for values in statistics)
        # The mean square between the classes, if the variance is 1 and they do not differ.
        expected = (counts * (1 - counts / counts.sum(0)) / sizes).sum(0) / (len(sizes) - 1)
        added = (counts * (1 - counts / sizes) * (means - Z.center[has_gaps]) ** 2).sum(0)
        factors[0, has_gaps] = 1 / np.maximum(expected, _ROUNDING)
        factors[1, has_gaps] = np.maximum(within / (within + added + 1e-100), _ROUNDING)
    return factors


def _lost_dof(training: Training) -> NDArray:
    """Count the degrees of freedom of a class that is all at the floor (Lun and Smyth, 2017).

    Such a class, as one that is all zeros, shows no noise but does not lack it.
    """
    Z, members = training.Z, np.eye(len(training.sizes))[training.labels].T
    counts, means, _ = Z.X.class_statistics(training.labels, len(members))
    within = Z.X.map_centered(lambda values, _: members @ values**2, training.labels, means)
    is_constant = within * Z.weight**2 < _ROUNDING * Z.squares
    is_lowest = np.arange(len(means))[:, None] == np.where(counts, means, np.inf).argmin(axis=0)
    return ((counts - 1) * (is_constant & is_lowest)).sum(axis=0)
