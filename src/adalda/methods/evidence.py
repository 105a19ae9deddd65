"""Tests of the hypothesis that the classes do not differ at all.

They do not use the fitted rule, whose held-out scores have no known distribution in small studies.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import betainc, chdtrc

from adalda.moments import Moments
from adalda.moments.spectrum import components
from adalda.storage import Matrix

LEADERS = 20
"""Only this many of the strongest features are tested, each with the burden of all."""

# Belief is one half at this p-value, from this many samples on. With fewer, chance mimics a far
# stronger signal, so it takes a smaller one.
_EVEN_ODDS, _AMPLE_SAMPLES = 0.25, 80
# It falls with this power of their number, which keeps noise from confidence even at 3 against 3.
_SMALL_STUDY_POWER = 1.75
# Beyond this kurtosis a few samples carry a feature, and the F test cannot be trusted in its tail.
_HEAVY_TAILS = 4.5
_TILTS = np.geomspace(0.1, 30, 12)
_TILTED_AT_ONCE = 2**15  # Values, which stay in the processor's cache.
# A class of this size has a nearly normal mean, whatever the feature.
_LARGE_CLASS = 500


def belief(p_value: float, n_samples: int) -> float:
    """Return the factor on the log-likelihoods, which falls smoothly as the evidence weakens."""
    even_odds = _EVEN_ODDS * min(n_samples / _AMPLE_SAMPLES, 1) ** _SMALL_STUDY_POWER
    return 1 / (1 + p_value / even_odds)


def simes(p_values: NDArray) -> float:
    """Combine p-values that have each been multiplied by the number of tests (Simes, 1986)."""
    return float((np.sort(p_values) / np.arange(1, len(p_values) + 1)).min(initial=1.0))


def anova_p_values(explained: NDArray, dof_between: NDArray, dof_within: NDArray) -> NDArray:
    """Return the p-values of the F test, from the share of the variance between classes."""
    tail = betainc(np.maximum(dof_within, 1) / 2, dof_between / 2, (1 - explained).clip(0, 1))
    return np.where((dof_within > 0) & (dof_between > 0), tail, 1.0)


def strongest_features_p_value(
    moments: Moments, X: Matrix | None, labels: NDArray, wanted_too: NDArray
) -> float:
    """Return the p-value for any signal, from each feature's F test.

    With the samples at hand it allows for heavy tails. `wanted_too` are fetched in the same pass.
    """
    leaders = moments.strongest(LEADERS)
    counts, separation = moments.counts[:, leaders], moments.separation[leaders]
    seen, classes = counts.sum(axis=0), (counts > 0).sum(axis=0)
    p_values = anova_p_values(separation / (separation + seen), classes - 1, seen - classes)
    if X is not None and len(leaders):
        X.prefetch(leaders, wanted_too)
        p_values = np.maximum(p_values, Units(labels, None).heavy_tail_bounds(X.columns(leaders)))
    return simes(p_values * np.count_nonzero(moments.usable))


class Units:
    """The independent observations: the mean of a subject's samples in each class.

    Where most subjects have several classes, each unit is compared with its subject's others,
    and otherwise with those of its batch.
    """

    def __init__(
        self, labels: NDArray, groups: NDArray | None, batches: NDArray | None = None
    ) -> None:
        self.labels, self._averaging = labels, None
        self.blocks = np.zeros(len(labels), int) if batches is None else batches
        if groups is not None:
            cells, first, unit = np.unique(np.c_[groups, labels], True, True, axis=0)
            unit = unit.ravel()  # NumPy 2.0.0 gives a column.
            shares = 1 / np.bincount(unit)[unit]
            self._averaging = csr_array((shares, (unit, np.arange(len(labels)))))
            self.labels, is_paired = cells[:, 1], np.mean(np.bincount(cells[:, 0]) > 1) > 0.5
            blocks = cells[:, 0] if is_paired else self.blocks[first]
            self.blocks = np.unique(blocks, return_inverse=True)[1]

    @cached_property
    def dof(self) -> int:
        return len(self.labels) - len(np.unique(self.blocks))

    @cached_property
    def class_basis(self) -> NDArray:
        members = self._centered(np.eye(self.labels.max() + 1)[self.labels])
        return components(members * (np.abs(members) > 1e-12))[1]

    def of(self, x: NDArray) -> NDArray:
        """Return the centred units for a value of each sample. A gap counts as the mean."""
        if (is_gap := np.isnan(x)).any():
            x = np.where(is_gap, np.nansum(x, axis=0) / np.maximum((~is_gap).sum(axis=0), 1), x)
        return self._centered(x if self._averaging is None else self._averaging @ x)

    def spread(self, A: NDArray) -> NDArray:
        """Return the weights on the samples that these weights on the centred units come to."""
        return A if self._averaging is None else self._averaging.T @ self._centered(A)

    def feature_p_values(self, columns: NDArray) -> NDArray:
        """Test each feature by one-way analysis of variance."""
        x, between = self._unit_length(columns), np.array(self.class_basis.shape[1])
        explained = ((self.class_basis.T @ x) ** 2).sum(axis=0)
        p_values = anova_p_values(explained, between, self.dof - between)
        return np.maximum(p_values, self._bounds(x))

    def heavy_tail_bounds(self, columns: NDArray) -> NDArray:
        """Return a p-value that needs no normality for each heavy-tailed feature, and else 0."""
        return self._bounds(self._unit_length(columns))

    def _unit_length(self, columns: NDArray) -> NDArray:
        x = self.of(columns)
        return x / np.maximum(np.linalg.norm(x, axis=0), 1e-100)

    def _bounds(self, x: NDArray) -> NDArray:
        bounds = np.zeros(x.shape[1])
        is_heavy = len(x) * np.square(x * x).sum(axis=0) > _HEAVY_TAILS
        if is_heavy.any() and np.bincount(self.labels).min() < _LARGE_CLASS:
            bounds[is_heavy] = self._chernoff(x[:, is_heavy])
        return bounds

    def global_p_value(self, U: NDArray, weights: NDArray) -> float:
        """Test whether the classes lie along these components more than chance would put them.

        The statistic is Goeman's (2004) trace(B'H B), with H = U diag(weights) U' and B an
        orthonormal basis of the classes. Its null distribution, that of a random rotation, is
        taken as a chi-square with the same three moments (Pearson, 1959).
        """
        if self._averaging is not None:
            weights, U = components(self.of(U * np.sqrt(weights)))
        B, dof, rank = self.class_basis, self.dof, self.class_basis.shape[1]
        if not 0 < rank < dof:
            return 1.0
        # A sample's similarity to itself says nothing, and would favour a class with an outlier.
        own = (U * U) @ weights
        statistic = weights @ ((U.T @ B) ** 2).sum(axis=1) - (B * B).sum(axis=1) @ (
            own - own.mean()
        )
        deviations = np.r_[weights, np.zeros(max(dof - len(weights), 0))] - weights.sum() / dof
        second, third = (deviations**2).sum(), (deviations**3).sum()
        variance = 2 * rank * (dof - rank) * second / (dof * (dof - 1) * (dof + 2))
        if variance <= 1e-12 * weights.sum() ** 2 / dof**4:
            return 1.0
        z = (statistic - rank * weights.sum() / dof) / np.sqrt(variance)
        chi_dof = rank * second**3 / max(third, 1e-3 * second**1.5) ** 2
        return float(chdtrc(chi_dof, max(chi_dof + z * np.sqrt(2 * chi_dof), 0)))

    def _centered(self, x: NDArray) -> NDArray:
        if not self.blocks.any():
            return x - x.mean(axis=0)
        members = csr_array((np.ones(len(x)), (self.blocks, np.arange(len(x)))))
        return x - (members @ x / np.bincount(self.blocks)[:, None])[self.blocks]

    def _chernoff(self, x: NDArray) -> NDArray:
        """Bound the chance that shuffled labels give the most deviant class so large a sum."""
        members = np.eye(self.labels.max() + 1)[self.labels]
        shares, sums = members.mean(axis=0)[:, None], members.T @ x
        deviant = (sums**2 / (shares * (1 - shares))).argmax(axis=0)
        share, total = shares[deviant, 0], sums[deviant, np.arange(x.shape[1])]
        tilts = _TILTS[:, None] * np.sign(total) / np.abs(x).max(axis=0)
        step = 1 + _TILTED_AT_ONCE // x.size
        tilted = (tilts[at : at + step, None] * x for at in range(0, len(tilts), step))
        cumulants = np.concatenate([np.log1p(share * np.expm1(z)).sum(axis=1) for z in tilted])
        return np.exp((cumulants - tilts * total).min(axis=0))
