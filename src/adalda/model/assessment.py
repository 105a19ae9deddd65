"""What a model makes of new samples, and which of them it will not call."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.names import counted, listing

UNOBSERVED = "nothing observed"
FAR_OUTSIDE = "far outside the training data"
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
    contributions : ndarray of shape (n, k)
        Each panel feature's part in the log-odds of the predicted class against the runner-up,
        measured from the training mean. Zero for a gap that says nothing.
    unobserved : ndarray of bool, shape (n,)
        Samples with nothing to go on, whose probabilities are the priors.
    far_outside : ndarray of bool, shape (n,)
        Samples that are not on the scale of the training data.
    """

    samples: tuple[str, ...]
    classes: tuple
    features: tuple[str, ...]
    predicted: NDArray
    probabilities: NDArray
    decision: NDArray
    contributions: NDArray
    unobserved: NDArray
    far_outside: NDArray

    def flags(self, min_confidence: float = 0.0) -> list[str]:
        """Return why each sample gets no call, or "" if it gets one."""
        confidence = self.probabilities[self.predicted[:, None] == np.array(self.classes)]
        unsure = confidence < min_confidence
        reasons = [self.unobserved, unsure, self.far_outside]
        return np.select(reasons, [UNOBSERVED, UNSURE, FAR_OUTSIDE], "").tolist()

    def table(
        self, min_confidence: float | None = None, explain: int = 0, call_outliers: bool = False
    ) -> dict[str, list]:
        """Return the columns that `adalda predict` writes. Its flags are the keywords."""
        flags = self.flags(min_confidence or 0.0)
        tolerated = ("", FAR_OUTSIDE) if call_outliers else ("",)
        calls = zip(self.predicted, flags, strict=True)
        columns = {
            "sample": list(self.samples),
            "predicted": [str(call) if flag in tolerated else "" for call, flag in calls],
        }
        for name, probabilities in zip(self.classes, self.probabilities.T, strict=True):
            columns[f"p_{name}"] = probabilities.tolist()
        if any(flags) or min_confidence is not None:
            columns["flag"] = flags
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
        ]:
            if names := [self.samples[i] for i in np.flatnonzero(rows)]:
                message = f"{counted(len(names), 'sample')} {problem}: {listing(names)}."
                warnings.warn(message, stacklevel=4)

    def _drivers(self, contributions: NDArray, most: int) -> str:
        leading = [j for j in np.argsort(-contributions)[:most] if contributions[j] > 0]
        return "; ".join(f"{self.features[j]} ({contributions[j]:+.2f})" for j in leading)
