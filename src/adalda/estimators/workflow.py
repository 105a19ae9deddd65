"""The workflow as a scikit-learn classifier, which takes a classifier of any package."""

from typing import Any, Self

from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from adalda import learners
from adalda.data import Study
from adalda.data.study import Covariates
from adalda.estimators.preparer import Preparer
from adalda.learners.validation import as_study, require_labels
from adalda.prepare.adjustment import CENTER


class Workflow(learners.Workflow, ClassifierMixin, BaseEstimator):
    """Prepare, then classify. Each of the two gets all that it can use of a study.

    `adalda.fit`, `evaluate` and `compare` fit everything in this way.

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
        y = require_labels(self, X, y)
        return super().fit(as_study(X, self, y=y, groups=groups, covariates=covariates))

    def prepare(
        self, X: Any, covariates: Covariates | None = None, new_batch: str | None = None
    ) -> Study:
        """Return the samples as the estimator sees them. See `Model.assess` for `new_batch`."""
        check_is_fitted(self)
        study = as_study(X, self, covariates=covariates)
        return self.preparer_.transform(study, new_batch=new_batch) if self.preparer_ else study

    def predict(self, X: Any, **context: Any) -> NDArray:
        """Return each row's class. Keyword arguments are those of `prepare`."""
        return self._ask("predict", X, context)

    def predict_proba(self, X: Any, **context: Any) -> NDArray:
        return self._ask("predict_proba", X, context)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any, **context: Any) -> NDArray:
        return self._ask("decision_function", X, context)

    @property
    def classifier_(self) -> Any:
        """The fitted estimator or, if that is a pipeline, its last step."""
        return last_step(self.estimator_)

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

    def _unfitted(self, step: Any) -> Any:
        step = clone(step)
        return step.set_output(transform="default") if isinstance(step, Preparer) else step

    def _fit_estimator(self, study: Study) -> None:
        if self._passes_studies():
            self.estimator_.fit(study)
        else:
            with config_context(enable_metadata_routing=False):
                self.estimator_.fit(study.X, study.y, **_metadata(self.estimator_, study))

    def _passes_studies(self) -> bool:
        """Another package's `fit`, or a subclass's own, expects arrays."""
        return self.estimator.fit.__module__.startswith("adalda.learners.")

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
