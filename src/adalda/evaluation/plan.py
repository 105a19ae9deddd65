"""Everything that can be settled, or refused, before the first fit."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.evaluation.clinical import clinical_variables
from adalda.evaluation.cohort import Cohort
from adalda.evaluation.fitting import adjusted_for, as_workflow
from adalda.evaluation.schemes import CrossValidation, LeaveOneBatchOut, Scheme, SeparateTest, Split
from adalda.names import folded
from adalda.prepare.copies import find_copies


@dataclass(frozen=True, eq=False)
class Plan:
    """An estimator, the training samples, and sound splits of them."""

    estimator: Any
    cohort: Cohort
    classes: NDArray
    scheme: Scheme
    splits: list[Split]
    copies: list[list[int]]
    seed: int

    @classmethod
    def of(
        cls, estimator: Any, cohort: Cohort, scheme: Scheme | None, clinical: list[str], seed: int
    ) -> Self:
        estimator, scheme = as_workflow(estimator), scheme or CrossValidation()
        if not hasattr(estimator, "predict_proba"):
            raise ValueError("The estimator must have predict_proba.")
        classes = np.unique(cohort.y)
        described = [*adjusted_for(estimator), *clinical]
        if isinstance(scheme, LeaveOneBatchOut):
            _check_alignment(scheme, adjusted_for(estimator))
            described.append(scheme.batch)
        cohort = cohort.with_covariates(described)
        copies = find_copies(cohort.X)
        cohort = cohort.tied(copies)
        clinical_variables(cohort, clinical)
        if isinstance(scheme, SeparateTest):
            scheme = scheme.with_covariates(described)
            scheme.check(cohort)
            clinical_variables(scheme.cohort, clinical)
        return cls(estimator, cohort, classes, scheme, scheme.splits(cohort, seed), copies, seed)

    @property
    def test(self) -> SeparateTest | None:
        return self.scheme if isinstance(self.scheme, SeparateTest) else None

    @property
    def batches(self) -> NDArray | None:
        """Each sample's batch, if batches are left out in turn."""
        by_batch = self.scheme if isinstance(self.scheme, LeaveOneBatchOut) else None
        return by_batch.batches(self.cohort) if by_batch else None

    @property
    def new_batch(self) -> str | None:
        """How the folds align a batch that they never saw."""
        return self.scheme.new_batch if isinstance(self.scheme, LeaveOneBatchOut) else None


def _check_alignment(scheme: LeaveOneBatchOut, adjusted: list[str]) -> None:
    if folded(scheme.batch) in map(folded, adjusted) and scheme.new_batch != "center":
        raise ValueError(
            f"The preparation adjusts for {scheme.batch!r}, and has never seen the batch that is "
            "left out. Set new_batch (--new-batch) to 'center', to centre each batch on its own "
            "mean, or do not adjust for it."
        )
