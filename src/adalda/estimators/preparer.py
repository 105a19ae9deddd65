"""The learner of a preparation, as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from adalda import learners
from adalda.data import Study
from adalda.data.matrix import NamedArray
from adalda.data.study import Covariates
from adalda.estimators.columns import check_columns
from adalda.learners.validation import as_study


class Preparer(learners.Preparer, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    __doc__ = learners.Preparer.__doc__

    def fit(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Self:
        """Learn the steps. `y` keeps a rare marker, and the classes' part in a batch's mean."""
        return super().fit(self._labelled(X, y, covariates))

    def transform(
        self, X: Any, covariates: Covariates | None = None, new_batch: str | None = None
    ) -> Any:
        """Return the prepared features: a study for a study, and else a matrix.

        For a batch that training never saw, `new_batch` is "center" to move its mean to the
        training mean, "as-is", or the name of a known batch that it is like.
        """
        check_is_fitted(self)
        study = as_study(X, self, covariates=covariates)
        check_columns(self, study.feature_names, study.X.shape[1])
        return _in_the_form_of(X, super().transform(study, new_batch=new_batch))

    def fit_transform(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Any:
        """Fit, and prepare the training samples. See `depth_matched`."""
        if not self.fit(X, y, covariates)._kept_reads:
            return self.transform(X, covariates)
        study = self._measurements(self._labelled(X, y, covariates))
        return _in_the_form_of(X, super().transform(self.depth_matched(study)))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        """Return the names of the features, without the batch and the covariates."""
        names = super().get_feature_names_out(input_features)
        kept = self.schema_.feature_names
        return names if kept is None else np.array(kept, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _labelled(self, X: Any, y: Any, covariates: Covariates | None) -> Study:
        study = as_study(X, self, covariates=covariates)
        return study if y is None else replace(study, y=_as_classes(y))


def _in_the_form_of(X: Any, prepared: Study) -> Any:
    if isinstance(X, Study):
        return prepared
    is_named = prepared.feature_names is not None and isinstance(prepared.X, np.ndarray)
    return NamedArray.of(prepared.X, prepared.feature_names) if is_named else prepared.X


def _as_classes(y: Any) -> NDArray | None:
    """A pipeline may hand any response to a transformer."""
    labels = np.asarray(y)
    return (
        labels if labels.ndim == 1 and type_of_target(labels) in ("binary", "multiclass") else None
    )
