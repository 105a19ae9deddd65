"""A preparation and a classifier that are learned together, once or inside each fold."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.learners.factor import FactorAdaLDA, Shaped
from adalda.learners.preparer import Preparer
from adalda.model import Model
from adalda.prepare import Preparation


class Workflow:
    """Prepare, then classify. `preparer_` and `estimator_` are the fitted copies of the two."""

    def __init__(self, preparer: Preparer | None, estimator: Any) -> None:
        self.preparer = preparer
        self.estimator = estimator

    def fit(self, X: Study) -> Self:
        """Learn both steps from these samples alone."""
        self.fit_shaped(X)
        return self

    def fit_shaped(self, X: Study) -> Shaped | None:
        """Fit, and return the samples as the estimator shaped them, if it is FactorAdaLDA."""
        self.preparer_ = self._unfitted(self.preparer).fit(X) if self.preparer else None
        self.estimator_, study = self._unfitted(self.estimator), self.training_samples(X)
        shaped = None
        if type(self.estimator_).fit is FactorAdaLDA.fit:  # A subclass may have its own.
            shaped = self.estimator_.fit_shaped(study)
        else:
            self._fit_estimator(study)
        self.classes_, sizes = np.unique(study.y, return_counts=True)
        self.priors_ = np.asarray(getattr(self.classifier_, "priors_", sizes / len(study)))
        return shaped

    def training_samples(self, study: Study) -> Study:
        """Return the study that this was fitted on, as the estimator saw it."""
        if not self.preparer_:
            return study
        return self.preparer_.transform(self.preparer_.depth_matched(self.kept_samples(study)))

    def kept_samples(self, study: Study) -> Study:
        """Return the study that this was fitted on, less the samples that were left out."""
        left_out = self.preparer_.left_out_ if self.preparer_ else []
        return study.with_samples(np.delete(np.arange(len(study)), left_out))

    def to_model(
        self,
        feature_names: Sequence[str] | None = None,
        descriptions: Sequence[str] | None = None,
        layer: str | None = None,
    ) -> Model:
        """Return what was learned as a `Model`, which can be saved.

        A workflow that was fitted on a study knows all three arguments already.
        """
        model = Model.from_estimator(self, feature_names=feature_names, descriptions=descriptions)
        return replace(model, layer=layer or model.layer)

    @property
    def classifier_(self) -> Any:
        return self.estimator_

    @property
    def preparation_(self) -> Preparation:
        return self.preparer_.preparation_ if self.preparer_ else Preparation()

    @property
    def is_linear_(self) -> bool:
        """Whether the estimator is a rule of this package, and so has a panel and a `Model`."""
        return hasattr(self.estimator_, "rule_")

    @property
    def ignored_features_(self) -> NDArray:
        """The features that the estimator could not use, other than those left out as rare."""
        ignored = self.estimator_.ignored_features_ if self.is_linear_ else np.zeros(0, int)
        return np.setdiff1d(ignored, self.preparation_.omitted())

    def _unfitted(self, step: Any) -> Any:
        return copy(step)

    def _fit_estimator(self, study: Study) -> None:
        self.estimator_.fit(study)
