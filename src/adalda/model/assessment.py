"""What a model makes of new samples, and which of them it will not call."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.names import counted, listing
from adalda.prepare.adjustment import FEWEST_TO_MOVE

_MUCH_OF_A_FILE = 0.2

UNOBSERVED = "nothing observed"
FAR_OUTSIDE = "far outside the training data"
UNLIKE = "like none of the classes"
NO_EVIDENCE = "the model has no evidence"
UNSURE = "low confidence"


@dataclass(frozen=True, eq=False)
class Assessment:
    """The scores of n samples.

    Attributes
    ----------
    samples, classes, features : tuple
        The names along each axis of what follows. The features are the panel's.
    predicted : ndarray of shape (n,)
    probabilities : ndarray of shape (n, n_classes)
    decision : ndarray of shape (n,) for two classes, or (n, n_classes)
    values : ndarray of shape (n, k)
        The panel's values as the rule reads them.
    contributions : ndarray of shape (n, k)
        Each panel feature's part in the log-odds of the predicted class against the runner-up,
        measured from the training mean. Zero for a gap that says nothing.
    unobserved : ndarray of bool, shape (n,)
        Samples with nothing to go on, whose probabilities are the priors.
    far_outside : ndarray of bool, shape (n,)
        Samples that are not on the scale of the training data.
    unlike_any_class : ndarray of bool, shape (n,)
        Samples that are on that scale, but far from every class.
    implausible : ndarray of bool, shape (n, k)
        Single values that were too far out to count, and were taken as gaps.
    is_shifted : bool
        Whether the samples share a shift. That flags none of them, and gives a warning.
    has_evidence : bool
        That of the model.
    """

    samples: tuple[str, ...]
    classes: tuple
    features: tuple[str, ...]
    predicted: NDArray
    probabilities: NDArray
    decision: NDArray
    values: NDArray
    contributions: NDArray
    unobserved: NDArray
    far_outside: NDArray
    unlike_any_class: NDArray
    implausible: NDArray
    is_shifted: bool
    has_evidence: bool

    @property
    def withheld(self) -> NDArray:
        """Which samples get no call, whatever their probabilities."""
        return self.unobserved | self.far_outside | self.unlike_any_class

    def flags(self, min_confidence: float = 0.0) -> list[str]:
        """Return why each sample's call is withheld or is a mere guess, or else ""."""
        confidence = self.probabilities[self.predicted[:, None] == np.array(self.classes)]
        unsure = confidence < min_confidence
        reasons = [self.unobserved, unsure, self.far_outside, self.unlike_any_class]
        otherwise = "" if self.has_evidence else NO_EVIDENCE
        return np.select(reasons, [UNOBSERVED, UNSURE, FAR_OUTSIDE, UNLIKE], otherwise).tolist()

    def table(
        self, min_confidence: float | None = None, explain: int = 0, call_outliers: bool = False
    ) -> dict[str, list]:
        """Return the columns that `adalda predict` writes. Its flags are the keywords."""
        flags = self.flags(min_confidence or 0.0)
        tolerated = ("", NO_EVIDENCE, *[FAR_OUTSIDE, UNLIKE] * call_outliers)
        calls = zip(self.predicted, flags, strict=True)
        columns = {
            "sample": list(self.samples),
            "predicted": [str(call) if flag in tolerated else "" for call, flag in calls],
        }
        for name, probabilities in zip(self.classes, self.probabilities.T, strict=True):
            columns[f"p_{name}"] = probabilities.tolist()
        if any(flags) or min_confidence is not None:
            columns["flag"] = flags
        if self.implausible.any():
            features = np.array(self.features)
            columns["ignored"] = ["; ".join(features[row]) for row in self.implausible]
        if explain:
            columns["drivers"] = [self._drivers(row, explain) for row in self.contributions]
        return columns

    def warn(self) -> None:
        """Name the samples whose scores are not to be trusted."""
        for rows, problem in [
            (self.unobserved, "with nothing observed, and so the priors"),
            (
                self.far_outside,
                f"{FAR_OUTSIDE}. Check that units, logarithm and normalisation are those of the "
                "training data",
            ),
            (self.unlike_any_class, f"{UNLIKE}, as if of another type or damaged"),
            (
                self.implausible.any(axis=1),
                f"with an implausible value, taken as a gap, in "
                f"{listing(np.array(self.features)[self.implausible.any(axis=0)])}",
            ),
        ]:
            if names := [self.samples[i] for i in np.flatnonzero(rows)]:
                message = f"{counted(len(names), 'sample')} {problem}: {listing(names)}."
                warnings.warn(message, stacklevel=4)
        odd = np.count_nonzero(self.far_outside | self.unlike_any_class)
        if self.is_shifted or odd >= max(_MUCH_OF_A_FILE * len(self.samples), FEWEST_TO_MOVE):
            sign = "The file is shifted as a whole" if self.is_shifted else "Many samples are odd"
            warnings.warn(
                f"{sign}, as from another platform, protocol or population, so the calls may be "
                "wrong. To move the model to it, give `new_batch='center'`.",
                stacklevel=4,
            )

    def _drivers(self, contributions: NDArray, most: int) -> str:
        leading = [j for j in np.argsort(-contributions)[:most] if contributions[j] > 0]
        return "; ".join(f"{self.features[j]} ({contributions[j]:+.2f})" for j in leading)
