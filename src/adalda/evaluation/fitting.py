"""One face for a bare classifier, a `Workflow` and a pipeline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from adalda.evaluation.cohort import Cohort
from adalda.prepare import Preparation, Preparer
from adalda.rule import Model
from adalda.workflow import Workflow


def as_workflow(estimator: Any) -> Any:
    """Return a pipeline of a `Preparer` and a classifier as a `Workflow`, and all else as it is."""
    steps = [step for _, step in getattr(estimator, "steps", [])]
    return Workflow(*steps) if len(steps) == 2 and isinstance(steps[0], Preparer) else estimator


def adjusted_for(estimator: Any) -> list[str]:
    """Name the covariates that the estimator's preparation removes."""
    if not isinstance(estimator, Workflow):
        return []
    preparer = estimator.preparer
    return [name for name in (preparer.batch, *preparer.covariates) if name is not None]


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned from one set of samples."""

    classifier: Any
    preparer: Preparer | None
    priors: NDArray

    @classmethod
    def of(cls, estimator: Any, cohort: Cohort) -> Self:
        fitted = clone(estimator)
        known = {"covariates": cohort.covariates, "groups": cohort.groups}
        extra = {
            name: value
            for name, value in known.items()
            if value is not None and has_fit_parameter(fitted, name)
        }
        fitted.fit(cohort.X, cohort.y, **extra)
        prepares = isinstance(fitted, Workflow)
        classifier = fitted.estimator_ if prepares else fitted
        shares = np.unique(cohort.y, return_counts=True)[1] / len(cohort)
        priors = np.asarray(getattr(classifier, "priors_", shares))
        return cls(classifier, fitted.preparer_ if prepares else None, priors)

    @property
    def support(self) -> NDArray | None:
        """The positions of the selected features, if the classifier selects any."""
        support = getattr(self.classifier, "support_", None)
        return np.asarray(support, dtype=int) if hasattr(self.classifier, "rule_") else None

    @property
    def preparation(self) -> Preparation:
        return self.preparer.preparation_ if self.preparer else Preparation()

    def prepare(self, cohort: Cohort, new_batch: str | None = None) -> Any:
        """Return the cohort's features as the classifier sees them.

        A level too rare to be among the training samples counts as the commonest one, unless
        `new_batch` says how to align it.
        """
        if self.preparer is None:
            return cohort.X
        covariates = cohort.covariates if new_batch else self._with_known_levels(cohort.covariates)
        return self.preparer.transform(cohort.X, covariates, new_batch)

    def model(self, cohort: Cohort) -> Model | None:
        """Return the model that can be saved, if the classifier is a linear rule."""
        if self.support is None:
            return None
        return Model.from_estimator(
            self.classifier,
            self.preparer,
            feature_names=cohort.feature_names,
            descriptions=cohort.descriptions,
        )

    def _with_known_levels(self, covariates: pd.DataFrame) -> pd.DataFrame:
        adjustment = self.preparation.adjustment
        shares: dict[str, dict[str, float]] = {}
        for term in adjustment.terms if adjustment else ():
            if term.level is not None:
                shares.setdefault(term.covariate, {})[term.level] = term.mean
        columns = {}
        for name, known in shares.items():
            levels = covariates[name].astype(str).str.removesuffix(".0")
            columns[name] = levels.where(levels.isin(known), max(known, key=known.__getitem__))
        return covariates.assign(**columns)
