"""Everything that can be settled, or refused, before the first fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.checks import check_seed
from adalda.data import Study
from adalda.data.labels import spelt_like
from adalda.estimators import Workflow
from adalda.options import pooled_for, vetted
from adalda.prepare.adjustment import AS_IS
from adalda.resampling.schemes import LeaveOneBatchOut, Scheme, SeparateTest, Split


@dataclass(frozen=True, eq=False)
class Design:
    """A workflow, the training samples, and sound splits of them."""

    workflow: Workflow
    study: Study
    scheme: Scheme
    splits: list[Split]
    copies: list[list[int]]
    seed: int

    @classmethod
    def of(
        cls,
        estimator: Any,
        study: Study,
        scheme: Scheme,
        seed: int,
        clinical: Sequence[str] = (),
        pool: str | bool = False,
    ) -> Self:
        workflow = Workflow.of(estimator)
        if not hasattr(workflow.estimator, "predict_proba"):
            raise ValueError("The estimator must have predict_proba.")
        check_seed(seed)
        adjusted = workflow.preparer.adjusted_for(study) if workflow.preparer else []
        columns = list(clinical)
        if isinstance(scheme, LeaveOneBatchOut):
            study = study.in_batches(scheme.batch)
            columns.append(scheme.batch)
        checked, copies = vetted(study, workflow, columns, pool)
        if isinstance(scheme, SeparateTest):
            test = scheme.study.with_covariates([*adjusted, *columns])
            test = pooled_for(test, workflow, pool) if pool else test
            scheme = replace(scheme, study=_spelt_like(test, study))
            scheme.check(checked if pool else replace(checked, groups=study.groups))
        return cls(workflow, checked, scheme, scheme.splits(checked, seed), copies, seed)

    @property
    def test(self) -> SeparateTest | None:
        return self.scheme if isinstance(self.scheme, SeparateTest) else None

    @property
    def batches(self) -> NDArray | None:
        """Each sample's batch, if batches are left out in turn."""
        scheme = self.scheme
        return self.study.levels(scheme.batch) if isinstance(scheme, LeaveOneBatchOut) else None

    @property
    def new_batch(self) -> str | None:
        """How the folds align a batch that they never saw."""
        scheme = self.scheme
        return (scheme.new_batch or AS_IS) if isinstance(scheme, LeaveOneBatchOut) else None


def _spelt_like(test: Study, training: Study) -> Study:
    """Give a class that differs only in spelling from one in training that spelling."""
    known = training.classes
    if test.y is None:
        raise ValueError("The test set has no classes. Read it with `read_study`, or give y.")
    if test.y.dtype.kind not in "UO":
        return test
    return replace(test, y=np.array(spelt_like(test.y.tolist(), known)))
