"""The stages of FactorAdaLDA, in order."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from adalda.folds import stratified_folds
from adalda.methods.factor.candidates import FACTORS, FLATTENED, NONE, CandidateFitter
from adalda.methods.factor.distillation import Ranking, ranked
from adalda.methods.factor.stacking import class_scores, stacking_weights
from adalda.methods.panel import FactorForm, Panel, most_components
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

_FOLDS = 5
_MOST_CLASSES_IN_PAIRS = 5


@dataclass(frozen=True, eq=False)
class FullRule:
    """The stacked rule on all standardised features, with what is needed to shorten it."""

    Z: Standardized
    spectrum: Spectrum
    n_factors: int
    phi: NDArray
    variances: NDArray
    weights: NDArray
    offsets: NDArray

    def ranking(self, forced: NDArray, most: int) -> Ranking:
        return ranked(
            self.Z, self.spectrum, self.phi, self.variances, self.weights, self.offsets, forced, most
        )

    def panel(self) -> Panel:
        Z, phi = self.Z, self.phi[: most_components(self.Z.n)]
        root = self.spectrum.U[:, : len(phi)] * np.sqrt(phi / max(self.spectrum.dof, 1))
        features = np.flatnonzero(Z.usable)
        loadings, variances = Z.directions(root).T[features], self.variances[features]
        noise = np.maximum(variances - (loadings**2).sum(axis=1), 0.02 * variances)
        center, scale, weights = Z.center[features], 1 / Z.weight[features], self.weights[:, features]
        return Panel(features, center, scale, weights, self.offsets, FactorForm(loadings, noise))


def full_rule(
    Z: Standardized,
    labels: NDArray,
    groups: NDArray | None,
    n_factors: int | None,
    forced: NDArray,
) -> FullRule:
    # Split, and find the factors within classes in each part.
    fit_of_row, trainings = _cross_fitting(labels, groups)
    spectra = [Spectrum.of(Z, labels, rows) for rows in trainings]
    n_factors = spectra[-1].n_factors() if n_factors is None else n_factors

    # Fit every candidate for every contrast, and keep each row's held-out scores.
    fitter = CandidateFitter(Z, labels, spectra, n_factors, forced)
    contrasts = _contrasts(np.bincount(labels))
    candidates = [fitter.fit(contrast) for contrast in contrasts]
    held_out = np.array([own.scores[fit_of_row, np.arange(Z.n)] for own in candidates])

    # Weigh the candidates, and then the contrasts.
    errors = np.sqrt(contrasts**2 @ (1 / independent_samples(labels, groups)))
    stack = stacking_weights(held_out, labels, contrasts, errors)
    stacked = np.einsum("pnc,pc->np", held_out, stack)
    by_class, offsets = class_scores(stacked, labels, contrasts, errors)

    primal, dual = zip(*(c.combined(w) for c, w in zip(candidates, stack, strict=True)), strict=True)
    weights = by_class @ primal + Z.directions((by_class @ dual).T)
    factors, flattened = fitter.phis[-1][FACTORS], fitter.phis[-1][FLATTENED]
    phi = np.r_[factors, flattened[len(factors) :]]
    return FullRule(Z, spectra[-1], len(factors), phi, fitter.variances[NONE], weights, offsets)


def independent_samples(labels: NDArray, groups: NDArray | None) -> NDArray:
    """Count each class's samples or, where there are replicates, its groups."""
    return np.bincount(labels if groups is None else np.unique([labels, groups], axis=1)[0])


def _cross_fitting(labels: NDArray, groups: NDArray | None) -> tuple[NDArray, list[NDArray]]:
    """Return the fit that scores each row, and each fit's training rows. The last has them all.

    A class of one sample, or of one group, cannot be held out, so the last fit scores it.
    """
    rows = np.arange(len(labels))
    spare = rows[independent_samples(labels, groups)[labels] > 1]
    own_groups = None if groups is None else groups[spare]
    folds = stratified_folds(labels[spare], _FOLDS, own_groups) if len(spare) else []
    fit_of_row = np.full(len(labels), len(folds))
    for fit, (_, test) in enumerate(folds):
        fit_of_row[spare[test]] = fit
    return fit_of_row, [*(rows[fit_of_row != fit] for fit in range(len(folds))), rows]


def _contrasts(sizes: NDArray) -> NDArray:
    """Return weights on the class means: all pairs or, for many classes, each against the rest."""
    K = len(sizes)
    if K <= _MOST_CLASSES_IN_PAIRS:
        return np.array([np.eye(K)[b] - np.eye(K)[a] for a, b in combinations(range(K), 2)])
    others = (1 - np.eye(K)) * sizes
    return np.eye(K) - others / others.sum(axis=1, keepdims=True)
