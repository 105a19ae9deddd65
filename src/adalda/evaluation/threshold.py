"""Calling one class positive: a threshold for a wanted specificity, and how the calls do."""

import warnings
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from adalda.data import Study
from adalda.evaluation.heldout import HeldOut, log_odds
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.trials import Trial, assemble
from adalda.names import counted, listing, locate

# Keeps a threshold strictly between 0 and 1 in floating point.
_MOST_LOG_ODDS = 30.0
# Log-odds that are closer than this are a tie.
_MARGIN = 1e-6


@dataclass(frozen=True)
class OperatingPoint:
    """How the calls of one class against the rest do.

    Attributes
    ----------
    positive : str
    threshold : float, optional
        The least probability at which the final model calls the class, if one was learned.
    wanted_specificity : float, optional
    prevalence : float
        The share of positives at which the predictive values `ppv` and `npv` hold.
    """

    positive: str
    threshold: float | None
    wanted_specificity: float | None
    prevalence: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate


@dataclass(frozen=True)
class Goal:
    """The positive class, by its position, and what is wanted of its calls."""

    positive: int
    specificity: float | None
    prevalence: float | None

    @classmethod
    def of(
        cls, study: Study, positive: Any, specificity: float | None, prevalence: float | None
    ) -> Self:
        classes = np.unique(study.y)
        names = [str(label) for label in classes]
        for name, value in [("specificity", specificity), ("prevalence", prevalence)]:
            if value is not None and not 0 < value < 1:
                raise ValueError(f"The {name} must be above 0 and below 1, such as 0.95.")
        if positive is None:
            wish = "prevalence" if specificity is None else "specificity"
            raise ValueError(
                f"`{wish}=` needs `positive=`, the positive class: one of {listing(names)}."
            )
        labels = classes.tolist()
        at = labels.index(positive) if positive in labels else locate([positive], names, "class")[0]
        if specificity is not None:
            if len(classes) > 2:
                raise ValueError("A threshold needs two classes. Choose them (`classes=`).")
            n = len(np.unique(study.units[study.y != classes[at]]))
            if specificity > n / (n + 1):
                warnings.warn(
                    f"A threshold learned from {counted(n, 'negative')} can promise a specificity "
                    f"of about {n / (n + 1):.0%} at most.",
                    stacklevel=3,
                )
        return cls(at, specificity, prevalence)

    def threshold(self, held_out: NDArray, study: Study, rows: Any = slice(None)) -> float:
        """Learn the threshold from these rows' held-out probabilities."""
        cases = study.y[rows] == np.unique(study.y)[self.positive]
        n_negatives = len(np.unique(study.units[rows][~cases]))
        scores = log_odds(held_out, self.positive)
        return choose_threshold(scores[:, cases], scores[:, ~cases], n_negatives, self.specificity)

    def calls(self, trials: Sequence[Trial], training: Study) -> NDArray:
        """Call each trial's samples at a threshold learned from its training samples alone."""
        calls = []
        for trial in trials:
            threshold = self.threshold(trial.prevalidated, training, trial.split.train)
            is_positive = log_odds(trial.probabilities, self.positive) >= logit(threshold)
            calls.append(np.where(is_positive, self.positive, 1 - self.positive))
        return assemble(trials, calls)

    def measure(self, held_out: HeldOut, threshold: float | None) -> OperatingPoint:
        cases = held_out.truth == self.positive
        called = (held_out.calls == self.positive).mean(axis=0)
        sensitivity, specificity = held_out.share(called, cases), held_out.share(1 - called, ~cases)
        prevalence = self.prevalence or float(cases.mean())
        return OperatingPoint(
            positive=str(held_out.classes[self.positive]),
            threshold=threshold,
            wanted_specificity=self.specificity,
            prevalence=prevalence,
            sensitivity=sensitivity,
            specificity=specificity,
            ppv=_predictive_value(sensitivity, specificity, prevalence),
            npv=_predictive_value(specificity, sensitivity, 1 - prevalence),
        )


def choose_threshold(positives: NDArray, negatives: NDArray, n: int, specificity: Any) -> float:
    """Return a probability that has this specificity on average, from held-out log-odds.

    `n` is the number of independent negatives, each of which may have several scores.
    """
    # A new negative falls below the k-th of n with chance k / (n + 1).
    level = min(1.0, specificity * (n + 1) / n)
    floor = np.quantile(negatives, level, method="interpolated_inverted_cdf")
    # Up to the next positive, a higher threshold gains specificity at no cost.
    above = positives[positives > floor + _MARGIN]
    cut = (floor + above.min()) / 2 if above.size else floor + _MARGIN
    return float(expit(np.clip(cut, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)))


def _predictive_value(found: Estimate, cleared: Estimate, prevalence: float) -> Estimate:
    """Bayes' rule, at the two estimates and at the corners of their intervals."""

    def at(hit: float, clear: float) -> float:
        called = prevalence * hit + (1 - prevalence) * (1 - clear)
        return prevalence * hit / called if called > 0 else float("nan")

    return Estimate(*map(at, astuple(found), astuple(cleared)))
