"""A test of each feature that allows for latent factors, with control of the false discovery rate.

Much of a feature's difference between classes is the chance difference of the factors, times its
loadings. Features that show no difference of their own, the controls, tell what that part is, and
it is taken out. This follows the ridged inverse method, RUV-rinv, of Gagnon-Bartsch, Jacob and
Speed (2013): generalised least squares, with the samples' covariance estimated from the controls.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, fdtri

from adalda.methods.evidence import Units
from adalda.methods.factor.training import Training
from adalda.methods.moderation import FEWEST_FEATURES
from adalda.methods.rotation import Rotated, rotated_assays, squares

# As a share of the mean eigenvalue. From 0.1 to 1, the power hardly depends on it.
_RIDGE = 0.5
# A control has a q above this. It is lenient, since a marker among the controls misleads, while
# a control that is lost costs next to nothing.
_CONTROL_Q = 0.2
# Where nearly all features differ, this share still serves as controls.
_LEAST_CONTROLS = 0.25
# By then the controls have settled, but for a few at the threshold.
_MOST_ROUNDS = 4
# The plain test starts with one vote, and the adjusted one with a vote for each so many features.
# Among many, a factor moves many, so a few that the plain test alone finds are likely chance.
_FEATURES_PER_VOTE, _MOST_VOTES = 40, 5
_USUAL_RATE = 0.05
# Only the leading features are fetched, for the bound on heavy tails.
_MOST_BOUNDED = 2000


class MarkerTests(NamedTuple):
    """For each feature, or NaN for one that cannot be tested."""

    p: NDArray
    q: NDArray


def marker_tests(training: Training, units: Units, is_ranked: bool) -> MarkerTests:
    """Test each assay against its own controls, and control the error rate over all of them."""
    Z = training.Z
    p, q = np.full((2, len(Z.usable)), np.nan)
    for positions, features in rotated_assays(training, units, is_ranked):
        p[positions] = plain = plain_p_values(features)
        if len(features.loadings) and len(positions) >= FEWEST_FEATURES:
            p[positions] = blended(adjusted_p_values(features, plain), plain)

    count = min(np.count_nonzero(p < _USUAL_RATE), training.pool_size(_MOST_BOUNDED))
    leaders = np.argsort(p)[:count]
    p[leaders] = np.maximum(p[leaders], units.heavy_tail_bounds(Z.columns(leaders)))
    q[Z.usable] = q_values(p[Z.usable])
    return MarkerTests(p, q)


def plain_p_values(features: Rotated) -> NDArray:
    """Test each feature by itself, with the moderated F test."""
    within = squares(features.loadings) + features.rest
    F, dof = features.f_statistics(squares(features.differences), within)
    return fdtrc(len(features.differences), dof, F)


def adjusted_p_values(features: Rotated, p: NDArray) -> NDArray:
    """Choose the controls by these p-values, test against them, and repeat until they settle."""
    c, controls = len(features.differences), np.zeros(len(p), bool)
    for _ in range(_MOST_ROUNDS):
        chosen = (q_values(p) > _CONTROL_Q) | (p >= np.quantile(p, 1 - _LEAST_CONTROLS))
        if np.array_equal(chosen, controls):
            break
        F, dof = ridged_inverse(features, controls := chosen)
        # Where the typical control is past its null, the null is widened (Devlin and Roeder, 1999).
        inflation = np.median(F[controls]) / fdtri(c, np.median(dof), 0.5)
        p = fdtrc(c, dof, F / max(inflation, 1))
    return p


def ridged_inverse(features: Rotated, controls: NDArray) -> tuple[NDArray, NDArray]:
    """Return the F statistics of d - a'L and their degrees of freedom.

    Here d are the differences and L the loadings. Over the controls, a = M L d' is the ridge
    regression of d on L, with M = (L L' + ridge)^-1. Then d - a'L has the covariance v (I + a'a),
    where a feature's v is estimated by |M L|^2 / trace(M^2): its variance within the classes, with
    each direction weighted as the adjustment leaves it.
    """
    d, L, rest_dof = features.differences, features.loadings, features.rest_dof
    of_controls = L * controls
    values, vectors = np.linalg.eigh(of_controls @ L.T)
    # The directions past the leading components are taken to share one eigenvalue.
    rest_value = features.rest @ controls / max(rest_dof, 1)
    spectrum = np.r_[values, np.full(rest_dof, rest_value)]
    ridge = _RIDGE * spectrum.sum() / min(len(spectrum), controls.sum())
    M = (vectors / (values + ridge)) @ vectors.T
    a = M @ (of_controls @ d.T)
    left = d - a.T @ L
    between = (left * (np.linalg.inv(np.eye(len(d)) + a.T @ a) @ left)).sum(axis=0)

    whitened, weights = M @ L, (spectrum + ridge) ** -2.0
    # Leaving a feature out of the controls multiplies its M L by this (Sherman and Morrison).
    # That must go for its rest too, which is otherwise the same in or out.
    stretch = 1 + np.einsum("ij,ij->j", L, whitened) * ~controls
    rest = features.rest * (stretch / (rest_value + ridge)) ** 2
    within = (squares(whitened) + rest) / weights.mean()
    # Satterthwaite's (1946) degrees of freedom, for the typical feature.
    terms = weights * spectrum
    return features.f_statistics(between, within, terms.mean() ** 2 / np.mean(terms**2))


def blended(adjusted: NDArray, plain: NDArray) -> NDArray:
    """Combine the tests by a weighted Bonferroni bound, with weights from what each alone finds.

    A factor that the class drives is no chance, yet the adjustment takes it out. The plain test
    finds its features.
    """
    is_found = q_values(adjusted) <= _USUAL_RATE
    only_adjusted = np.count_nonzero(is_found & (q_values(plain) > _USUAL_RATE))
    # Among the others alone, or markers would lower the bar for a factor that differs by chance.
    only_plain = np.count_nonzero(q_values(plain[~is_found]) <= _USUAL_RATE)
    head_start = min(len(plain) / _FEATURES_PER_VOTE, _MOST_VOTES)
    # A discovery does not vote for itself.
    votes = np.array([head_start, 1]) + np.maximum([only_adjusted - 1, only_plain - 1], 0)
    return np.minimum((np.c_[adjusted, plain] * votes.sum() / votes).min(axis=1), 1)


def q_values(p: NDArray) -> NDArray:
    """Benjamini and Hochberg's (1995) adjusted p-values."""
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q
