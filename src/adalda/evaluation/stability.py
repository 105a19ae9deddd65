"""How the panel changes from fold to fold, and how much of it is needed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.trials import Trial, assemble


def selection_frequency(folds: Sequence[Trial], n_features: int) -> NDArray:
    """Return the share of the folds that selected each feature."""
    chosen = np.concatenate([fold.support for fold in folds])
    return np.bincount(chosen, minlength=n_features) / len(folds)


def error_by_size(folds: Sequence[Trial], resampled: HeldOut) -> dict[int, Estimate]:
    """A fold whose whole panel is smaller than a size counts with its whole panel."""
    if not any(fold.by_size for fold in folds):
        return {}
    largest = max(len(fold.support) for fold in folds)
    errors = {}
    for size in [*sorted({k for fold in folds for k in fold.by_size}), largest]:
        calls = (fold.by_size.get(size, fold.probabilities.argmax(axis=1)) for fold in folds)
        wrong = assemble(folds, calls) != resampled.truth
        errors[size] = resampled.error_rate(wrong.mean(axis=0))
    return errors
