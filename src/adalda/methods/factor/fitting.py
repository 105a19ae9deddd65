"""The stages of FactorAdaLDA, in order."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from adalda.data.labels import independent_counts
from adalda.methods.discriminant import LEAST_NOISE, Discriminant, FactorForm, most_components
from adalda.methods.factor.candidates import FACTORS, FLATTENED, NONE, CandidateFitter
from adalda.methods.factor.distillation import Ranking, rankings
from adalda.methods.factor.judging import Judge
from adalda.methods.factor.stacking import stacking_weights
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized
from adalda.resampling.folds import stratified_folds

_MOST_CLASSES_IN_PAIRS = 5


@dataclass(frozen=True, eq=False)
class Panels:
    """The nested panels of one ranking, each calibrated by the folds' panels of the same size."""

    judge: Judge
    ranking: Ranking
    center: NDArray
    scale: NDArray
    folds: list[tuple[NDArray, Ranking, NDArray]]

    def sufficient_size(self) -> int:
        """Return the size past which held-out classes get hardly any further apart."""
        judge, k = self.judge, len(self.ranking.features)
        if not k:
            return 0
        distances = np.zeros(k)
        for index, contrast in enumerate(judge.contrasts):
            scores = np.zeros((len(judge.labels), k))
            for rows, ranking, values in self.folds:
                if len(rows) and len(ranking.features):
                    running = ranking.running_scores(values, index)
                    scores[rows] = running[:, np.minimum(np.arange(k), running.shape[1] - 1)]
            means, covariance = judge.moments(scores)
            distances += contrast @ means / np.sqrt(np.diag(covariance) + 1e-300)
        whole = distances[-1] / len(judge.contrasts)
        # Where errors are rare anyway, a few percent of the distance buy next to nothing.
        negligible = np.interp(whole, [4, 6], [0.002, 0.02])
        enough = distances >= distances[-1] - negligible * abs(distances[-1])
        # A size counts only if it is no fluke: the sizes up to four times it must do as well.
        return next(size for size in range(1, k + 1) if enough[size - 1 : 4 * size].all())

    def panel(self, size: int) -> Discriminant:
        held_out = np.empty((len(self.judge.labels), len(self.judge.contrasts)))
        for rows, ranking, values in self.folds:
            held_out[rows] = values[:, :size] @ ranking.weights(size).T
        by_class, offsets = self.judge.class_scores(held_out)
        at, ranking = np.argsort(self.ranking.features[:size]), self.ranking
        weights, within = (by_class @ ranking.weights(size))[:, at], ranking.within[at][:, at]
        return Discriminant(
            ranking.features[at], self.center[at], self.scale[at], weights, offsets, within
        )


@dataclass(frozen=True, eq=False)
class Stack:
    """Each fit's stacked rule for each contrast, on all features. The last fit has all rows."""

    Z: Standardized
    judge: Judge
    fit_of_row: NDArray
    spectra: list[Spectrum]
    phis: list[NDArray]
    unique: NDArray
    n_factors: int
    weights: NDArray
    held_out: NDArray

    def panels(self, forced: NDArray, most: int) -> Panels:
        Z, folds = self.Z, []
        # Coupling makes the contrasts' rules agree, so that a panel has less to reproduce.
        agreed = self.judge.contrasts @ self.judge.class_scores(self.held_out)[0]
        agreed /= np.maximum((self.held_out @ agreed.T).std(axis=0), 1e-300)[:, None]
        found = rankings(
            Z, self.spectra, self.phis, self.unique, agreed @ self.weights, forced, most
        )
        for fit, (ranking, spectrum) in enumerate(zip(found, self.spectra, strict=True)):
            rows, values = np.flatnonzero(self.fit_of_row == fit), Z.columns(ranking.features)
            folds.append((rows, ranking, values[rows] - values[spectrum.rows].mean(axis=0)))
        features = found[-1].features
        return Panels(self.judge, found[-1], Z.center[features], 1 / Z.weight[features], folds)

    def whole(self) -> Discriminant:
        Z, spectrum, features = self.Z, self.spectra[-1], np.flatnonzero(self.Z.usable)
        by_class, offsets = self.judge.class_scores(self.held_out)
        phi, K = self.phis[-1][: most_components(Z.n)], len(offsets)
        between = spectrum.averaging * np.sqrt(np.bincount(self.judge.labels))
        root = np.c_[between, spectrum.U[:, : len(phi)] * np.sqrt(phi)] / np.sqrt(Z.n)
        loadings = Z.directions(root).T[features]
        noise = np.maximum(Z.squares[features] / Z.n - (loadings**2).sum(axis=1), LEAST_NOISE)
        center, scale = Z.center[features], 1 / Z.weight[features]
        weights = by_class @ self.weights[-1][:, features]
        return Discriminant(
            features, center, scale, weights, offsets, FactorForm(loadings[:, K:], noise)
        )


def stacked(
    Z: Standardized,
    labels: NDArray,
    groups: NDArray | None,
    n_factors: int | None,
    forced: NDArray,
) -> Stack:
    # Split, and find the factors within classes in each part.
    fit_of_row, trainings = _cross_fitting(labels, groups)
    spectra = [Spectrum.of(Z, labels, rows) for rows in trainings]
    n_factors = spectra[-1].n_factors() if n_factors is None else n_factors

    # Fit every candidate for every contrast, and keep each row's held-out scores.
    fitter = CandidateFitter(Z, labels, spectra, n_factors, forced)
    contrasts = _contrasts(np.bincount(labels))
    candidates = [fitter.fit(contrast) for contrast in contrasts]
    held_out = np.array([own.scores[fit_of_row, np.arange(Z.n)] for own in candidates])

    # Weigh the candidates.
    errors = np.sqrt(contrasts**2 @ (1 / independent_counts(labels, groups)))
    judge = Judge(labels, contrasts, errors)
    stack = stacking_weights(held_out, judge)
    weights = np.stack([c.combined(Z, w) for c, w in zip(candidates, stack, strict=True)], axis=1)
    phis = [np.r_[own[FACTORS], own[FLATTENED][len(own[FACTORS]) :]] for own in fitter.phis]
    # What the components leave of each feature. Adding what the classes explain hides the labels.
    unique = (fitter.squares[FLATTENED] + Z.squares - fitter.squares[NONE]) / Z.n + LEAST_NOISE
    scores = np.einsum("pnc,pc->np", held_out, stack)
    return Stack(Z, judge, fit_of_row, spectra, phis, unique, n_factors, weights, scores)


def vectors_held(n_samples: int, n_classes: int) -> int:
    """Return about how many vectors of length p the fit holds at once."""
    return (_n_folds(n_samples) + 1) * (15 + 6 * len(_contrasts(np.ones(n_classes))))


def _n_folds(n_samples: int) -> int:
    # With few samples, a fit on four fifths of them is a poor guide to the fit on all.
    return int(np.clip(1000 // n_samples, 5, 10))


def _cross_fitting(labels: NDArray, groups: NDArray | None) -> tuple[NDArray, list[NDArray]]:
    """Return the fit that scores each row, and each fit's training rows. The last has them all.

    A class of one sample, or of one group, cannot be held out, so the last fit scores it.
    """
    rows = np.arange(len(labels))
    spare = rows[independent_counts(labels, groups)[labels] > 1]
    own_groups = None if groups is None else groups[spare]
    folds = stratified_folds(labels[spare], _n_folds(len(labels)), own_groups) if len(spare) else []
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
