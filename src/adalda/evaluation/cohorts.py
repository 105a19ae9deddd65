"""How a model does in each cohort, as it is and after moving it there."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.evaluation.heldout import HeldOut, Performance
from adalda.evaluation.intervals import Estimate


@dataclass(frozen=True)
class CohortResult:
    """The held-out samples of one cohort. The AUC is undefined if it has a single class."""

    n_samples: int
    error: Estimate
    auc: Estimate


@dataclass(frozen=True)
class Transfer:
    """The same held-out cohorts, scored by the model as it is and moved to each of them."""

    as_it_is: Performance
    moved: Performance
    is_moved: bool
    """Which of the two all other figures are for."""

    @classmethod
    def of(cls, held_out: HeldOut, others: NDArray, is_moved: bool) -> Self:
        own = replace(held_out, calls=held_out.probabilities.argmax(axis=2))
        other = replace(held_out, probabilities=others, calls=others.argmax(axis=2))
        as_it_is, moved = (other, own) if is_moved else (own, other)
        return cls(as_it_is.performance(), moved.performance(), is_moved)


def by_cohort(
    held_out: HeldOut, batches: NDArray | None, is_left_out: bool
) -> dict[str, CohortResult]:
    """A cohort that is left out whole is scored by one fit, like a separate test set."""
    held_out = replace(held_out, inflation=1.0) if is_left_out else held_out
    results = {}
    for name in () if batches is None else np.unique(batches):
        own = held_out.among(batches == name)
        performance = own.performance()
        results[str(name)] = CohortResult(len(own.truth), performance.error, performance.auc)
    return results
