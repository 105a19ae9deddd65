"""A test of each feature that allows for latent factors, with control of the false discovery rate.

Much of a feature's difference between classes is the chance difference of the factors, times its
loadings. Regressing the differences on the loadings, over all features, finds that part and takes
it out (Gagnon-Bartsch, Jacob and Speed, 2013; Wang, Zhao, Hastie and Owen, 2017).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, fdtrc, fdtri, polygamma

from adalda.methods.evidence import Units
from adalda.methods.factor.training import Training
from adalda.moments.spectrum import components

_SAMPLES_PER_FACTOR = 6
_FEATURES_PER_FACTOR = 20
_MOST_FACTORS = 30
# Tukey's biweight gives no weight to a feature with a p-value below this.
_OUTLYING = 0.001
_ROBUST_STEPS = 8
# Features share noise in small clusters, so the regression has this many times its nominal error.
_CLUSTER_SIZE = 5
# The test that suits the study gets this share of the error rate, and the other the rest.
_MAIN_SHARE = 0.85
# The plain test suits it if that finds more at the first rate than the adjusted at the second.
_STRICT, _USUAL = 0.025, 0.05
_MOST_PRIOR_DOF = 50.0
_MOST_BOUNDED = 2000
# The error squares at each step, and is rounding after this many for any variance of logarithms.
_NEWTON_STEPS = 12
_LOADINGS_AT_ONCE = 1 << 23


class MarkerTests(NamedTuple):
    """For each feature, or NaN for one that cannot be tested."""

    p: NDArray
    q: NDArray


def marker_tests(training: Training, units: Units, is_ranked: bool) -> MarkerTests:
    Z, spectrum, classes = training.Z, training.spectrum, units.class_basis
    usable, (_, c) = np.flatnonzero(Z.usable), classes.shape
    embedding = units.of(spectrum.U * np.sqrt(spectrum.values))
    rank = min(units.dof // _SAMPLES_PER_FACTOR, len(usable) // _FEATURES_PER_FACTOR, _MOST_FACTORS)
    factors = components(embedding - classes @ (classes.T @ embedding))[1][:, :rank]
    projections = Z.directions(units.spread(np.c_[classes, factors]))[:, usable]
    differences, loadings = projections[:c], projections[c:]

    total = _total_squares(training, units)[usable]
    # A gap counts as the mean, and so takes away a degree of freedom.
    seen, scale = Z.counts[usable] / Z.n, 1 if is_ranked else Z.weight[usable] ** -2.0
    dof = np.maximum(seen * units.dof - c, 0)

    def variances(squares: NDArray, dof: NDArray) -> tuple[NDArray, NDArray]:
        own = np.maximum(squares, 1e-9 * total) / np.maximum(dof, 1e-3) * scale
        own, dof = (own, dof) if is_ranked else _moderated(own, dof, training.assays[usable])
        return own / scale * seen, np.maximum(dof, 1e-3)

    within = total - (differences**2).sum(axis=0)
    variance, plain_dof = variances(within, dof)
    p = plain = fdtrc(c, plain_dof, (differences**2).sum(axis=0) / c / variance)
    if len(loadings):
        variance, dof = variances(within - (loadings**2).sum(axis=0), dof - seen * len(loadings))
        adjusted = _adjusted_p_values(differences, loadings, variance, dof)
        is_plain = _discoveries(plain, _STRICT) > _discoveries(adjusted, _USUAL)
        share = 1 - _MAIN_SHARE if is_plain else _MAIN_SHARE
        p = np.minimum(np.minimum(adjusted / share, plain / (1 - share)), 1)

    leaders = np.argsort(p)[: min(np.count_nonzero(p < _USUAL), training.pool_size(_MOST_BOUNDED))]
    p[leaders] = np.maximum(p[leaders], units.heavy_tail_bounds(Z.columns(usable[leaders])))
    tests = MarkerTests(*np.full((2, len(Z.usable)), np.nan))
    tests.p[usable], tests.q[usable] = p, q_values(p)
    return tests


def q_values(p: NDArray) -> NDArray:
    """Benjamini and Hochberg's (1995) adjusted p-values."""
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def _discoveries(p: NDArray, rate: float) -> int:
    return int(np.count_nonzero(q_values(p) <= rate))


def _total_squares(training: Training, units: Units) -> NDArray:
    if not training.subjects.is_grouped:
        return training.Z.squares
    basis, step = (
        units.spread(np.eye(len(units.labels))),
        _LOADINGS_AT_ONCE // len(training.assays) + 1,
    )
    parts = (
        training.Z.directions(basis[:, at : at + step]) for at in range(0, basis.shape[1], step)
    )
    return np.sum([np.einsum("ij,ij->j", part, part) for part in parts], axis=0) + 1e-100


def _adjusted_p_values(
    differences: NDArray, loadings: NDArray, variance: NDArray, dof: NDArray
) -> NDArray:
    """Test d - a'L, whose covariance is the residual variance times I + a'a."""
    d, L, c = differences / np.sqrt(variance), loadings / np.sqrt(variance), len(differences)
    weights = np.ones(d.shape[1])
    for _ in range(_ROBUST_STEPS):
        influence = np.linalg.pinv((L * weights) @ L.T, hermitian=True) @ L
        a = (influence * weights) @ d.T
        residuals = d - a.T @ L
        F = (residuals * np.linalg.solve(np.eye(c) + a.T @ a, residuals)).sum(axis=0) / c
        # The error of `a` matters most to a feature that is nearly a factor by itself.
        F /= 1 + _CLUSTER_SIZE * (L * influence).sum(axis=0)
        # Where the typical feature is past its null, the null is widened (Devlin and Roeder, 1999).
        F /= max(np.median(F) / fdtri(c, np.median(dof), 0.5), 1)
        weights = np.maximum(1 - F / fdtri(c, np.median(dof), 1 - _OUTLYING), 0) ** 2
    return fdtrc(c, dof, F)


def _moderated(variances: NDArray, dof: NDArray, assays: NDArray) -> tuple[NDArray, NDArray]:
    """Shrink each variance toward those of its assay, and add degrees of freedom (Smyth, 2004)."""
    variances, dof = variances.copy(), dof.copy()
    for own in (assays == assay for assay in np.unique(assays)):
        half, is_known = np.maximum(dof[own], 1) / 2, dof[own] >= 1
        if is_known.sum() < _FEATURES_PER_FACTOR:
            continue
        logs = (np.log(variances[own]) - digamma(half) + np.log(half))[is_known]
        excess = logs.var() - polygamma(1, np.median(half))
        prior = _MOST_PRIOR_DOF / 2
        if excess > polygamma(1, prior):
            prior = _inverse_trigamma(excess)
        typical = np.exp(logs.mean() + digamma(prior) - np.log(prior))
        variances[own] = (dof[own] * variances[own] + 2 * prior * typical) / (dof[own] + 2 * prior)
        dof[own] += 2 * prior
    return variances, dof


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly linear (Smyth, 2004)."""
    x = 0.5 + 1 / value
    for _ in range(_NEWTON_STEPS):
        trigamma = polygamma(1, x)
        x += trigamma * (1 - trigamma / value) / polygamma(2, x)
    return x
