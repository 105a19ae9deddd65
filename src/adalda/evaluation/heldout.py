"""Each sample's predictions from fits that never saw it, and the measures taken of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.evaluation import intervals
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.trials import Trial, assemble
from adalda.methods.ranks import midranks

SMALLEST_PROBABILITY = 1e-15
_BY_SAMPLE, _BY_REPEAT = ("truth", "units", "sample_names"), ("probabilities", "priors", "calls")


@dataclass(frozen=True)
class Performance:
    """Errors are fractions. With several classes, the AUC is the mean of each against the rest."""

    error: Estimate
    balanced_error: Estimate
    auc: Estimate
    log_loss: Estimate


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for n samples in each of r repeats. Classes are positions in `classes`.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    truth, units, sample_names : ndarray of shape (n,)
    probabilities, priors : ndarray of shape (r, n, n_classes)
        The priors are those of the fit that scored the sample.
    calls : ndarray of shape (r, n)
    inflation : float
        The variance of a mean over these predictions, relative to that of independent ones.
    """

    classes: NDArray
    truth: NDArray
    units: NDArray
    sample_names: NDArray
    probabilities: NDArray
    priors: NDArray
    calls: NDArray
    inflation: float

    @classmethod
    def of(cls, trials: Sequence[Trial], study: Study, training: Study | None = None) -> Self:
        """Gather the trials that scored this study, calling the most probable class.

        They are its own folds, unless they were fitted on a separate `training` study.
        """
        training = study if training is None else training
        classes = np.unique(training.y)
        probabilities = assemble(trials, (trial.probabilities for trial in trials))
        priors = assemble(trials, (np.tile(t.priors, (len(t.split.test), 1)) for t in trials))
        held_out = cls(
            classes=classes,
            truth=np.searchsorted(classes, study.y),
            units=study.units,
            sample_names=np.array(study.samples),
            probabilities=probabilities,
            priors=priors,
            calls=probabilities.argmax(axis=2),
            inflation=1.0,
        )
        if training is not study:
            return held_out
        # The weakest signal that the data allows decides how far the predictions go together.
        weakest = replace(held_out, inflation=intervals.MOST_INFLATION).performance().auc.low
        return replace(held_out, inflation=intervals.inflation(weakest))

    def among(self, rows: NDArray) -> Self:
        """Return the predictions for some of the samples."""
        own: dict[str, Any] = {name: getattr(self, name)[rows] for name in _BY_SAMPLE}
        own |= {name: getattr(self, name)[:, rows] for name in _BY_REPEAT}
        return replace(self, **own)

    @cached_property
    def cells(self) -> NDArray:
        """A number for each subject's samples of one class. See `pairing` for a pair's sides."""
        return np.unique(self.units * len(self.classes) + self.truth, return_inverse=True)[1]

    @cached_property
    def agreement(self) -> float:
        return intervals.intraclass_correlation(self.wrong, self.cells)

    @cached_property
    def pairing(self) -> float:
        return intervals.pairing_effect(self.wrong, self.truth, self.cells, self.units)

    @property
    def present(self) -> NDArray:
        """The classes that have samples. A test set may lack some."""
        return np.unique(self.truth)

    @property
    def wrong(self) -> NDArray:
        """The share of repeats in which each sample was misclassified."""
        return (self.calls != self.truth).mean(axis=0)

    @property
    def losses(self) -> NDArray:
        """Each sample's log loss, averaged over the repeats."""
        right = self.probabilities[:, np.arange(len(self.truth)), self.truth]
        return -np.log(np.clip(right, SMALLEST_PROBABILITY, 1)).mean(axis=0)

    def evidence(self, k: int) -> NDArray:
        """Return the log likelihood ratio of class k against the rest, of shape (r, n).

        Samples are ranked by this. A fold that holds out more of a class has a lower prior for
        it, so pooled probabilities would rank a rule with no signal below chance.
        """
        return np.round(log_odds(self.probabilities, k) - log_odds(self.priors, k), 9)

    def share(self, outcomes: NDArray, among: NDArray | None = None) -> Estimate:
        """Return the mean over some samples of outcomes between 0 and 1."""
        rows = slice(None) if among is None else among
        return intervals.proportion(outcomes[rows].mean(), self._size(rows))

    def error_rate(self, wrong: NDArray, weights: NDArray | None = None) -> Estimate:
        """Return the mean of each sample's share of wrong calls."""
        value, size = np.average(wrong, weights=weights), self._size(slice(None), weights)
        return intervals.error_rate(value, size / self.pairing, self.inflation > 1)

    def _size(self, rows: NDArray | slice, weights: NDArray | None = None) -> float:
        return intervals.effective_size(self.cells[rows], self.agreement, weights) / self.inflation

    def class_errors(self) -> dict[int, Estimate]:
        return {int(k): self.share(self.wrong, self.truth == k) for k in self.present}

    def class_auc(self, k: int) -> float:
        members, evidence = self.truth == k, self.evidence(k)
        if np.isnan(evidence).any():  # A NaN has no rank.
            return np.nan
        m, n = members.sum(), (~members).sum()
        rank_sum = midranks(evidence.T)[members].sum(axis=0).mean()
        return float((rank_sum - m * (m + 1) / 2) / (m * n))

    def auc(self) -> float:
        if len(self.present) < 2:
            return np.nan
        return float(np.mean([self.class_auc(k) for k in self.present]))

    def confusion(self) -> NDArray:
        """Return counts of true class by called class, averaged over the repeats."""
        n_classes = len(self.classes)
        cells = np.bincount((self.truth * n_classes + self.calls).ravel(), minlength=n_classes**2)
        return cells.reshape(n_classes, n_classes) / len(self.calls)

    def performance(self) -> Performance:
        counts, error = np.bincount(self.truth), self.error_rate(self.wrong)
        weights = 1 / (len(self.present) * counts[self.truth])
        auc = Estimate(np.nan, np.nan, np.nan)
        if len(self.present) > 1:
            # Replicates' scores agree more closely than their errors do.
            sides = [(self.truth == k, self.truth != k) for k in self.present]
            sizes = [
                [intervals.effective_size(self.cells[s], self.agreement**0.5) for s in pair]
                for pair in sides
            ]
            auc = intervals.area(self.auc(), np.array(sizes) / self.pairing, self.inflation > 1)
        return Performance(
            error=error,
            balanced_error=error if np.ptp(weights) == 0 else self.error_rate(self.wrong, weights),
            auc=auc,
            log_loss=intervals.positive_mean(self.losses, self.units, self.inflation),
        )

    def chance(self) -> dict[str, float]:
        """Return each measure for the best rule that ignores the features."""
        shares = np.unique(self.truth, return_counts=True)[1] / len(self.truth)
        return {
            "error": float(1 - shares.max()),
            "balanced_error": 1 - 1 / len(shares),
            "auc": 0.5,
            "log_loss": float(-shares @ np.log(shares)),
        }


def log_odds(probabilities: NDArray, k: int) -> NDArray:
    """Return the log-odds of class k against the rest, without cancellation near certainty."""
    floored = np.maximum(probabilities, np.finfo(float).tiny, dtype=float)
    return np.log(floored[..., k]) - np.log(np.delete(floored, k, axis=-1).sum(axis=-1))
