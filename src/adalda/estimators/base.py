"""What makes a learner of a rule a scikit-learn classifier and feature selector."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from adalda.data.features import Features
from adalda.data.matrix import column_names, is_anndata, is_out_of_core
from adalda.estimators.columns import check_columns
from adalda.learners.linear import LinearLearner
from adalda.learners.validation import Schema, as_numbers
from adalda.model import Model


class LinearClassifier(LinearLearner, ClassifierMixin, SelectorMixin, BaseEstimator):
    """A classifier whose scores are linear in the features that it selects."""

    def predict(self, X: Any) -> NDArray:
        """Return the most probable class of each row."""
        decision = self.decision_function(X)
        best = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> NDArray:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._model().predict_proba(self._validated(X))

    def decision_function(self, X: Any) -> NDArray:
        """Return class scores. For two classes, the log-odds of the second."""
        return self._model().decision_function(self._validated(X))

    def transform(self, X: Any) -> Any:
        """Return the selected columns. AnnData and data on disk are sliced, not loaded."""
        if is_anndata(X) or is_out_of_core(X):
            self._validated(X)
            return X[:, self.get_support(indices=True)]
        if hasattr(X, "columns"):
            check_is_fitted(self)
            check_columns(self, column_names(X), X.shape[1])
        return super().transform(X)

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, for `adalda.load` or `adalda predict`."""
        check_is_fitted(self)
        Model.from_estimator(self).save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_gaps
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def _validated(self, X: Any) -> Any:
        check_is_fitted(self)
        values = as_numbers(X, self, finite=True)
        check_columns(self, Schema.of(X).feature_names, values.shape[1])
        if not (self._takes_gaps or is_out_of_core(values)) and np.isnan(values.sum()):
            raise self._gaps_refused()
        return values

    def _model(self) -> Model:
        check_is_fitted(self)
        classes = tuple(range(len(self.classes_)))
        panel = Features.at(self.support_, None)
        return Model(classes, self.n_features_in_, panel, self.rule_, self.preparation_)

    def _get_support_mask(self) -> NDArray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.support_)
