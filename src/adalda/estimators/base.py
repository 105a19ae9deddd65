"""What every classifier here shares: reading X and y, the fitted attributes, and prediction."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from adalda.estimators.validation import as_numbers, class_priors, encode_labels
from adalda.memory import require_memory
from adalda.moments import Moments, sample_moments
from adalda.moments.sample import UnboundedValues
from adalda.names import listing
from adalda.rule import LinearRule, Model
from adalda.rule.features import Features
from adalda.storage import Matrix, is_out_of_core, store


class LinearClassifier(ClassifierMixin, SelectorMixin, BaseEstimator):
    """A classifier whose scores are linear in the features that it selects.

    A subclass's `fit` calls `_read`, finds a rule, and hands it to `_adopt`.
    """

    priors: Any
    rule_: LinearRule
    _takes_gaps = False

    def predict(self, X: Any) -> NDArray:
        """Return the most probable class of each row."""
        decision = self.decision_function(X)
        best = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> NDArray:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._model().predict_proba(self._validated(X, reset=False))

    def decision_function(self, X: Any) -> NDArray:
        """Return class scores. For two classes, the log-odds of the second."""
        return self._model().decision_function(self._validated(X, reset=False))

    def transform(self, X: Any) -> Any:
        """Return the selected columns. AnnData and data on disk are sliced, not loaded."""
        if hasattr(X, "var_names") or is_out_of_core(X):
            self._validated(X, reset=False)
            return X[:, self.get_support(indices=True)]
        return super().transform(X)

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, for `adalda.load` or `adalda predict`."""
        check_is_fitted(self)
        Model.from_estimator(self).save(path)

    @property
    def selected_features_(self) -> NDArray:
        """The names of the features that the rule uses."""
        return self._names(self.support_)

    @property
    def ignored_feature_names_(self) -> NDArray:
        """The names of the features that are constant, or seen too seldom to compare classes."""
        return self._names(self.ignored_features_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_gaps
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def _read(self, X: Any, y: Any) -> tuple[Matrix, NDArray, Moments]:
        """Validate the training data, and return it with class numbers and its moments."""
        # A fit that fails must not leave the last fit's rule behind.
        if self.__sklearn_is_fitted__():
            del self.rule_
        matrix = store(self._validated(X, reset=True))
        self.classes_, labels = encode_labels(y, matrix.shape[0], type(self).__name__)
        self.priors_ = class_priors(self.priors, self.classes_, np.bincount(labels))
        vectors = self._vectors_held(len(labels), len(self.classes_))
        require_memory(
            8 * vectors * matrix.shape[1],
            f"Fitting {len(self.classes_)} classes to {matrix.shape[1]:,} features",
            "Compare fewer classes at a time, or drop the features that vary least.",
        )
        return matrix, labels, self._measured(matrix, labels)

    def _vectors_held(self, n_samples: int, n_classes: int) -> int:
        """Return about how many vectors of length p a fit holds at once."""
        return 20 + 5 * n_classes + n_classes * (n_classes - 1)

    def _measured(self, matrix: Matrix, labels: NDArray) -> Moments:
        try:
            moments = sample_moments(matrix, labels, len(self.classes_))
        except UnboundedValues as error:
            raise ValueError(
                f"X contains infinity, or a value too large to be a measurement, in "
                f"{listing(self._names(error.args[0]))}. Correct it, or make it NaN. "
                "The logarithm of zero is a common cause."
            ) from None
        if moments.has_gaps and not self._takes_gaps:
            raise self._gaps_refused()
        self.ignored_features_ = np.flatnonzero(~moments.usable)
        return moments

    def _adopt(self, support: NDArray, rule: LinearRule) -> None:
        """Set the fitted attributes from a rule on the sorted features `support`."""
        weights, intercepts = rule.weights, rule.intercepts
        if len(self.classes_) == 2:
            weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
        self.support_, self.rule_, self.intercept_ = support, rule, intercepts
        self.coef_ = np.zeros((len(weights), self.n_features_in_))
        self.coef_[:, support] = weights
        if not len(support):
            warnings.warn(
                "No signal was found: no feature separates the classes better than chance, so the "
                "model predicts the priors.",
                stacklevel=3,
            )

    def _validated(self, X: Any, reset: bool) -> Any:
        is_anndata = hasattr(X, "var_names")
        if named := is_anndata or hasattr(X, "columns"):
            header = X.var.iloc[:, :0].T if is_anndata else X
            validate_data(self, header, reset=reset, skip_check_array=True)
        X = X.X if is_anndata else X
        if not is_out_of_core(X):
            # In fitting, the moments reveal bad values, which spares a pass over X.
            X = as_numbers(X, self, finite=not reset)
            if not reset and not self._takes_gaps and np.isnan(X.sum()):
                raise self._gaps_refused()
        return X if named else validate_data(self, X, reset=reset, skip_check_array=True)

    def _gaps_refused(self) -> ValueError:
        return ValueError(
            f"X contains NaN, and {type(self).__name__} needs complete data. "
            "ADAM and FactorAdaLDA take gaps as they are."
        )

    def _model(self) -> Model:
        check_is_fitted(self)
        classes = tuple(range(len(self.classes_)))
        return Model(classes, self.n_features_in_, Features.at(self.support_, None), self.rule_)

    def _names(self, features: NDArray) -> NDArray:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_[features]
        return np.array([f"x{j}" for j in features], dtype=object)

    def _get_support_mask(self) -> NDArray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.support_)
