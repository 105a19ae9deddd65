"""A preparation and a classifier that are learned together, once or inside each fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from adalda.data import Study
from adalda.data.matrix import column_names
from adalda.data.study import Covariates
from adalda.estimators.preparer import Preparer
from adalda.estimators.validation import as_numbers, require_labels
from adalda.model import Model
from adalda.prepare import Preparation
from adalda.prepare.adjustment import CENTER


class Workflow(ClassifierMixin, BaseEstimator):
    """Prepare, then classify. Each of the two gets all that it can use of a study.

    `adalda.fit`, `evaluate` and `compare` fit everything through this class.

    Parameters
    ----------
    preparer : Preparer or None
    estimator : classifier
        Of any package. In a `Pipeline`, each step whose `fit` takes `groups` gets them.

    Attributes
    ----------
    preparer_, estimator_
        The fitted copies.
    classes_, priors_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> workflow = adalda.Workflow(adalda.Preparer(), adalda.FactorAdaLDA(forced=["gene7"]))
    >>> "gene7" in workflow.fit(study).to_model().panel.names
    True
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012  scikit-learn's own convention.

    def __init__(self, preparer: Preparer | None, estimator: Any) -> None:
        self.preparer = preparer
        self.estimator = estimator

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Return any classifier as a workflow. A pipeline may begin with the `Preparer`."""
        if isinstance(estimator, cls):
            return estimator
        if isinstance(estimator, Pipeline) and isinstance(estimator[0], Preparer):
            return cls(estimator[0], estimator[1] if len(estimator) == 2 else estimator[1:])
        return cls(None, estimator)

    def fit(
        self, X: Any, y: Any = None, covariates: Covariates | None = None, groups: Any = None
    ) -> Self:
        """Learn both steps from these samples alone. X may be a `Study`, with all else in it."""
        study = self._study(X, require_labels(self, X, y), groups, covariates)
        self.preparer_ = clone(self.preparer) if self.preparer else None
        if self.preparer_:
            self.preparer_.set_output(transform="default").fit(study)
            study = self.training_samples(study)
        self.estimator_ = clone(self.estimator)
        if self._passes_studies():
            self.estimator_.fit(study)
        else:
            with config_context(enable_metadata_routing=False):
                self.estimator_.fit(study.X, study.y, **_metadata(self.estimator_, study))
        self.classes_, sizes = np.unique(study.y, return_counts=True)
        self.priors_ = np.asarray(getattr(self.classifier_, "priors_", sizes / len(study)))
        return self

    def training_samples(self, study: Study) -> Study:
        """Return the study that this was fitted on, as the estimator saw it."""
        if not self.preparer_:
            return study
        kept = np.delete(np.arange(len(study)), self.preparer_.left_out_)
        return self.preparer_.transform(self.preparer_.depth_matched(study.with_samples(kept)))

    def prepare(
        self, X: Any, covariates: Covariates | None = None, new_batch: str | None = None
    ) -> Study:
        """Return the samples as the estimator sees them. See `Model.assess` for `new_batch`."""
        check_is_fitted(self)
        study = self._study(X, None, None, covariates)
        return self.preparer_.transform(study, new_batch=new_batch) if self.preparer_ else study

    def predict(self, X: Any, **context: Any) -> NDArray:
        """Return each row's class. Keyword arguments are those of `prepare`."""
        return self._ask("predict", X, context)

    def predict_proba(self, X: Any, **context: Any) -> NDArray:
        return self._ask("predict_proba", X, context)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any, **context: Any) -> NDArray:
        return self._ask("decision_function", X, context)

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
        """The fitted estimator or, if that is a pipeline, its last step."""
        return last_step(self.estimator_)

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

    @property
    def has_model_(self) -> bool:
        """Whether `to_model` gives the same answers. A subclass may have its own."""
        kind = type(self.estimator_)
        return self.is_linear_ and kind.predict_proba.__module__.startswith("adalda.")

    @property
    def n_features_in_(self) -> int:
        return (self.preparer_ or self.estimator_).n_features_in_

    @property
    def feature_names_in_(self) -> NDArray:
        return (self.preparer_ or self.estimator_).feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

    def _study(self, X: Any, y: Any, groups: Any, covariates: Covariates | None) -> Study:
        if not isinstance(X, Study) and column_names(X) is None:
            X = as_numbers(X, self)
        return Study.of(X, y, groups, covariates=covariates)

    def _passes_studies(self) -> bool:
        """Another package's `fit`, or a subclass's own, expects arrays."""
        return self.estimator.fit.__module__.startswith("adalda.estimators.")

    def _ask(self, method: str, X: Any, context: dict[str, Any]) -> NDArray:
        if context.get("new_batch") == CENTER and self.has_model_:
            return getattr(self.to_model(), method)(X, **context)
        study = self.prepare(X, **context)
        return getattr(self.estimator_, method)(study if self._passes_studies() else study.X)


def last_step(estimator: Any) -> Any:
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _metadata(estimator: Any, study: Study) -> dict[str, Any]:
    """Return the keywords that take groups and covariates to every `fit` that asks for them."""
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{keyword}": value
            for name, step in estimator.steps
            for keyword, value in _metadata(step, study).items()
        }
    known = {"groups": study.groups, "covariates": study.columns or None}
    return {k: v for k, v in known.items() if v is not None and has_fit_parameter(estimator, k)}
