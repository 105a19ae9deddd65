"""The whole rule: all candidates, weighted by their held-out scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.methods.discriminant import LEAST_NOISE, Discriminant, FactorForm, most_components
from adalda.methods.factor.candidates import CANDIDATES, Views
from adalda.methods.factor.scores import ScoreModel
from adalda.methods.factor.stacking import stacking_weights
from adalda.methods.factor.training import Training
from adalda.methods.factor.views import View

# In standard errors. Held-out scores vary more by chance than independent ones.
_TOLD_APART = 2.5
# Keeps forced features that copy each other, or outnumber the samples, from a singular fit.
_FORCED_RIDGE = 0.02


@dataclass(frozen=True, eq=False)
class Stack:
    """A rule on all features for each of P contrasts.

    Attributes
    ----------
    training : Training
    shares : dict of str to float
        Each candidate's weight, on standardised scores.
    weights : ndarray of shape (P, p)
    held_out, unflattered : ndarray of shape (n, P)
        The second sums only the candidates whose held-out scores allow for their selection.
    score_model : ScoreModel
    """

    training: Training
    shares: dict[str, float]
    weights: NDArray
    held_out: NDArray
    unflattered: NDArray
    score_model: ScoreModel

    @classmethod
    def of(cls, views: Views) -> Self:
        training = views.plain.training
        candidates = [candidate(views) for candidate in CANDIDATES.values()]
        scores = np.array([rules.held_out for rules in candidates])
        scores -= scores.mean(axis=1, keepdims=True)
        spread = scores.std(axis=1, keepdims=True)
        units = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-100)
        handicaps = np.array([rules.handicap for rules in candidates])
        shares = stacking_weights(
            scores * units, training.targets, len(training.subjects.sizes), handicaps
        )

        # Where the other candidates see nothing, one that keeps its selection is flattering itself.
        is_flattered = np.array([rules.keeps_selection for rules in candidates])
        unflattered = (scores * units)[~is_flattered]
        t = (unflattered * training.targets).sum(axis=1).max(axis=0).clip(0) / np.sqrt(training.Z.n)
        trust = np.where(is_flattered[:, None], t**4 / (t**4 + _TOLD_APART**4), 1.0)
        factors = (shares[:, None] * trust)[:, None] * units
        dual = (factors * [rules.dual for rules in candidates]).sum(axis=0)
        weights = training.spectrum.weights(training.Z, dual)
        for rules, [by_contrast] in zip(candidates, factors, strict=True):
            for contrast, (features, own) in enumerate(rules.sparse):
                weights[contrast, features] += by_contrast[contrast] * own
        held_out = (factors * scores).sum(axis=0)
        if len(training.forced):
            _refit_forced(views.plain, weights, held_out)
        named = dict(zip(CANDIDATES, shares.tolist(), strict=True))
        return cls(
            training,
            named,
            weights,
            held_out,
            unflattered.sum(axis=0),
            ScoreModel.of(held_out, training),
        )

    def twins(self) -> list[tuple[int, int]]:
        """Return the pairs of classes whose held-out scores do not differ, where others do."""
        by_class = np.linalg.pinv(self.training.contrasts)
        labels, sizes = self.training.labels, self.training.sizes
        means = self.training.class_means(scores := self.unflattered @ by_class.T)
        deviations = scores - self.training.members @ means
        scatter = deviations.T @ deviations / len(labels)
        a, b = np.triu_indices(len(sizes), 1)
        variances = scatter[a, a] + scatter[b, b] - 2 * scatter[a, b]
        variances *= 1 / sizes[a] + 1 / sizes[b]
        gaps = means[a, a] - means[a, b] - means[b, a] + means[b, b]
        are_alike = gaps <= _TOLD_APART * np.sqrt(np.maximum(variances, 0))
        return [] if are_alike.all() else list(zip(a[are_alike], b[are_alike], strict=True))

    def discriminant(self, factor_shares: NDArray) -> Discriminant:
        """Return the whole rule, with the leading factors as the covariance within a class."""
        training, Z = self.training, self.training.Z
        features, shares = np.flatnonzero(Z.usable), factor_shares[: most_components(Z.n)]
        root = training.covariance_root(shares)
        loadings = Z.directions(root).T[features]
        noise = np.maximum(Z.squares[features] / Z.n - (loadings**2).sum(axis=1), LEAST_NOISE)
        covariance = FactorForm(loadings[:, len(training.sizes) :], noise)
        by_class, offsets = self.score_model.log_likelihoods()
        center, scale = Z.center[features], 1 / Z.weight[features]
        weights = by_class @ self.weights[:, features]
        return Discriminant(features, center, scale, weights, offsets, covariance)


def _refit_forced(view: View, weights: NDArray, held_out: NDArray) -> None:
    """Regress each target on its held-out score and the forced features, with no penalty."""
    training, columns = view.training, view.Z.columns(view.training.forced)
    for contrast, target in enumerate(training.targets.T):
        design = np.c_[held_out[:, contrast], columns]
        U, values, Vt = np.linalg.svd(design, full_matrices=False)
        damped = values / (values**2 + _FORCED_RIDGE * len(target))
        slope, *own = Vt.T @ (damped * (target @ U))
        smoother = np.c_[view.smoother, U * np.sqrt(values * damped)]
        residuals = training.holdout.residuals(smoother, (target - design @ [slope, *own])[:, None])
        weights[contrast] *= max(slope, 0)
        weights[contrast, training.forced] += own
        held_out[:, contrast] = (view.held_out(target[:, None]) - residuals)[:, 0]
