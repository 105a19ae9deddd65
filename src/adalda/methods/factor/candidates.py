"""The rules that are stacked. Each is fitted once, and its held-out scores have a closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import ndtri

from adalda.methods.factor.bayes import PosteriorMean
from adalda.methods.factor.constants import (
    BAYES_POOL,
    NEIGHBOURHOOD_LEADERS,
    NEIGHBOURHOOD_POOL,
    NEIGHBOURHOOD_VARIANCE,
    POOL_CELLS,
    PROGRAM_BOUND,
    PROGRAM_SHRINKAGE,
    RIDGE_PENALTIES,
    SEARCH_HANDICAP,
)
from adalda.methods.factor.views import View
from adalda.moments.covariance import Shrunk
from adalda.solver import Program, Status, solve

_FEWEST_FOR_EMPIRICAL_NULL = 100
# The variance that a near-perfect marker leaves is moderated by this many degrees of freedom.
_PRIOR_DOF = 4
_DERIVATIVE_STEP = 1e-4


class Views(NamedTuple):
    """The features as they are, and with the factors removed."""

    plain: View
    adjusted: View


@dataclass(frozen=True, eq=False)
class Rules:
    """One candidate's rule for each of P contrasts. Its weights are a sparse and a dual part.

    Attributes
    ----------
    held_out, dual : ndarray of shape (n, P)
        See `Spectrum.weights` for the second.
    sparse : list of (features, weights)
    keeps_selection : bool
        Whether the held-out scores use features that were chosen on all samples.
    handicap : float
        Standard errors that the stack takes off for that.
    """

    held_out: NDArray
    dual: NDArray
    sparse: list[tuple[NDArray, NDArray]]
    keeps_selection: bool = False
    handicap: float = 0.0


def ridge(views: Views, penalty: float) -> Rules:
    """w = Z'(Z Z' + lambda I)^-1 y, with the exact held-out scores of a linear smoother."""
    training = views.plain.training
    spectrum, holdout, Y = training.spectrum, training.holdout, training.targets
    damped = spectrum.values + penalty * spectrum.mean
    smoother = View(training, spectrum.values / damped)
    # Leaving a block out moves the intercept against its class, which is no fault of the weights.
    in_batch = np.bincount(training.Z.batches)[training.Z.batches]
    others = np.maximum(in_batch - holdout.sizes[holdout.groups], 1)[:, None]
    held_out = Y - smoother.held_out(smoother.residuals(Y)) + holdout.sums(Y) / others
    return Rules(held_out, spectrum.U @ (spectrum.U.T @ Y / damped[:, None]), [])


def empirical_bayes(views: Views, adjusted: bool) -> Rules:
    """Each feature by itself, weighted by its posterior mean effect.

    A weight b_j is a smooth function of the correlation u_j, and leaving sample i out lowers u_j
    by r_ij a_i / P_ii, with r = P z. To first order that lowers its score by the sum of
    b'(u_j) r_ij^2 a_i / P_ii.
    """
    view = views.adjusted if adjusted else views.plain
    if "bayes" not in view.fitted:  # Without factors, the two views are one.
        view.fitted["bayes"] = _empirical_bayes(view)
    return view.fitted["bayes"]


def _empirical_bayes(view: View) -> Rules:
    fits = [_shrunken(view, contrast) for contrast in range(len(view.correlations))]
    view.Z.X.prefetch(*(features for features, _, _ in fits))
    scores, optimism = np.zeros((2, *view.targets.shape))
    for contrast, a in enumerate(view.held_out(view.targets).T):
        n_parts = 1 + len(fits[contrast][0]) * view.Z.n // POOL_CELLS
        parts = (np.array_split(values, n_parts) for values in fits[contrast])
        for features, weights, slopes in zip(*parts, strict=True):
            columns = view.columns(features)
            scores[:, contrast] += columns @ weights
            columns *= np.sqrt(slopes)
            optimism[:, contrast] += view.training.holdout.own_part(view.residuals(columns), a)
    sparse = [(features, weights / view.norms[features]) for features, weights, _ in fits]
    return Rules(view.held_out(view.residuals(scores) - optimism), view.dual(scores), sparse)


def linear_program(views: Views, shrinkage: float = PROGRAM_SHRINKAGE) -> Rules:
    """Cai and Liu's (2011) program: the least l1 norm with |S b - u| below a bound.

    Held-out scores are approximate leave-one-out (Rahnama Rad and Maleki, 2020), which keeps the
    active set and takes the fit on it as a linear smoother.
    """
    view, training = views.plain, views.plain.training
    zero = np.zeros(len(view.norms))
    chance = np.sqrt(2 * np.log(np.maximum(training.multiplicity, 2)) / view.Z.n)
    programs = []
    for u, design_effect in zip(view.correlations, view.design_effects, strict=True):
        own = chance * np.sqrt(design_effect)
        bound = PROGRAM_BOUND * min(np.abs(u / own).max(), 1)
        programs.append(Program(u, own, bound, chance / chance.max(), zero))

    held_out, sparse = np.empty_like(view.targets), []
    for contrast, found in enumerate(solve(Shrunk(view, shrinkage, zero), programs)):
        is_active = (found.beta != 0) & (found.status == Status.OPTIMAL)
        features, weights = found.features[is_active], (1 - shrinkage) * found.beta[is_active]
        R = view.columns(features)
        root = np.linalg.cholesky(R.T @ R + shrinkage / (1 - shrinkage) * np.eye(len(features)))
        held_out[:, contrast] = _smoothed(view, contrast, R, root, weights)
        sparse.append((features, weights / view.norms[features]))
    return Rules(held_out, np.zeros_like(held_out), sparse, keeps_selection=True)


def neighbourhoods(views: Views) -> Rules:
    """Ridge on the clear markers and the features that correlate with them, to cancel their noise.

    A feature's prior variance is its largest squared correlation with a marker, beyond chance.
    An l1 norm misses such a feature when that correlation is high.
    """
    view, training = views.plain, views.plain.training
    n, chance = view.Z.n, 2 * np.log(np.maximum(training.multiplicity, 2))
    held_out, sparse = np.zeros_like(view.targets), []
    for contrast, u in enumerate(view.correlations):
        excess = view.z_scores(np.abs(u), contrast) ** 2 - chance
        leaders = view.Z.leading(excess, NEIGHBOURHOOD_LEADERS + 1)
        clarity = np.tanh(np.maximum(excess[leaders] - max(excess[leaders[-1]], 0), 0) / 4)
        if not len(leaders := leaders[clarity > 0]):
            sparse.append((leaders, np.zeros(0)))
            continue
        links = view.product(leaders, np.eye(len(leaders))) ** 2 - chance / n
        variances = (np.maximum(links, 0) * clarity[: len(leaders), None]).max(axis=0)
        pool = view.Z.leading(variances, training.pool_size(NEIGHBOURHOOD_POOL) + 1)
        variances = variances[pool] - variances[pool[-1]] * (len(pool) < view.Z.n_usable)
        pool, variances = pool[variances > 0], variances[variances > 0]
        spread = np.sqrt(NEIGHBOURHOOD_VARIANCE * n * variances / max(variances.sum(), 1))
        R = view.columns(pool) * spread
        root = np.linalg.cholesky(R.T @ R + np.eye(len(pool)))
        weights = cho_solve((root, True), u[pool] * spread, check_finite=False)
        held_out[:, contrast] = _smoothed(view, contrast, R, root, weights)
        sparse.append((pool, weights * spread / view.norms[pool]))
    return Rules(held_out, np.zeros_like(held_out), sparse, True, SEARCH_HANDICAP)


CANDIDATES: dict[str, Callable[[Views], Rules]] = {
    **{f"ridge {penalty:g}": partial(ridge, penalty=penalty) for penalty in RIDGE_PENALTIES},
    "empirical Bayes": partial(empirical_bayes, adjusted=False),
    "empirical Bayes without factors": partial(empirical_bayes, adjusted=True),
    "linear program": linear_program,
    "neighbourhoods": neighbourhoods,
}


def _smoothed(view: View, contrast: int, R: NDArray, root: NDArray, weights: NDArray) -> NDArray:
    """Return the held-out values of R @ weights, a fit with the hat matrix R (root root')^-1 R'."""
    a = view.targets[:, [contrast]]
    factor = solve_triangular(root, R.T, lower=True, check_finite=False)
    residuals = view.training.holdout.residuals(
        np.c_[view.smoother, factor.T], a - R @ weights[:, None]
    )
    return (view.held_out(a) - residuals)[:, 0]


def _shrunken(view: View, contrast: int) -> tuple[NDArray, NDArray, NDArray]:
    """Return the features with a weight, those weights, and their slopes in the correlation."""
    training, u = view.training, view.correlations[contrast]
    assays = [view.Z.usable & (training.assays == a) for a in range(training.assays.max() + 1)]
    parts = []
    for features in filter(len, map(np.flatnonzero, assays)):
        r, pool = np.abs(u[features]), training.pool_size(BAYES_POOL)
        z = view.z_scores(r, contrast, features)
        weight = _weight_function(view, contrast, z, pool)
        kept = features[np.argpartition(z, -min(pool, len(z)))[-pool:]]
        weights, higher = (weight(kept, np.abs(u[kept]) + step) for step in (0, _DERIVATIVE_STEP))
        slopes = np.maximum(higher - weights, 0) / _DERIVATIVE_STEP
        parts.append((kept, weights * np.sign(u[kept]), slopes))
    features, weights, slopes = map(np.concatenate, zip(*parts, strict=True))
    return features, weights, slopes


def _weight_function(
    view: View, contrast: int, z: NDArray, pool: int
) -> Callable[[NDArray, NDArray], NDArray]:
    """Return the map from absolute correlations to weights: effect over residual variance."""
    null = 1.0
    if len(view.shares) and len(z) > _FEWEST_FOR_EMPIRICAL_NULL:
        # The factors were fitted to the noise, which narrows it (Efron, 2004).
        null = float(np.clip(np.median(z) / ndtri(0.75), 0.5, 1))
    effect = PosteriorMean(z / null)
    # Less the largest effect outside the pool, a weight falls to 0 smoothly at the pool's edge.
    floor = effect(np.partition(z, -pool - 1)[-pool - 1] / null) if len(z) > pool else 0.0

    def weight(features: NDArray, r: NDArray) -> NDArray:
        z = view.z_scores(r, contrast, features) / null
        residual_variance = 1 - r * r * view.dof / (view.dof + _PRIOR_DOF)
        kept_share = np.maximum(effect(z) - floor, 0) / np.maximum(z, 1e-12)
        return kept_share * r / np.maximum(residual_variance, 1e-3)

    return weight
