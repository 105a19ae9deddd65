"""A preparation and a classifier that are learned together, once or inside each fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import has_fit_parameter

from adalda.prepare import Covariates, Preparer
from adalda.rule import Model


class Workflow(ClassifierMixin, BaseEstimator):
    """A two-step pipeline that hands covariates to the preparer and groups to the classifier.

    Parameters
    ----------
    preparer : Preparer
    estimator : classifier

    Attributes
    ----------
    preparer_, estimator_
        The fitted copies.
    classes_ : ndarray of shape (n_classes,)
    """

    def __init__(self, preparer: Preparer, estimator: Any) -> None:
        self.preparer = preparer
        self.estimator = estimator

    def fit(self, X: Any, y: Any, covariates: Covariates | None = None, groups: Any = None) -> Self:
        """Learn both steps from these samples alone."""
        self.preparer_ = clone(self.preparer)
        prepared = self.preparer_.fit_transform(X, y, covariates)
        grouped = groups is not None and has_fit_parameter(self.estimator, "groups")
        extra = {"groups": groups} if grouped else {}
        self.estimator_ = clone(self.estimator).fit(prepared, y, **extra)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any, **context: Any) -> NDArray:
        """Return class probabilities. Keyword arguments are those of `Preparer.transform`."""
        return self.estimator_.predict_proba(self.preparer_.transform(X, **context))

    def predict(self, X: Any, **context: Any) -> NDArray:
        return self.estimator_.predict(self.preparer_.transform(X, **context))

    def to_model(
        self,
        feature_names: Sequence[str] | None = None,
        descriptions: Sequence[str] | None = None,
        layer: str | None = None,
    ) -> Model:
        """Return what was learned as a `Model`, which can be saved."""
        model = Model.from_estimator(
            self.estimator_, self.preparer_, feature_names=feature_names, descriptions=descriptions
        )
        return replace(model, layer=layer)
