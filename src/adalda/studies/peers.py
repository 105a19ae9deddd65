"""scikit-learn's penalised logistic regression, and mean imputation for methods that need it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from adalda.estimators.validation import check_parameter
from adalda.folds import stratified_folds


class _Chain(ClassifierMixin, BaseEstimator):
    """A fitted transformer and classifier. Unlike a pipeline's, its `fit` takes groups."""

    transformer_: Any
    classifier_: Any

    @property
    def classes_(self) -> NDArray:
        return self.classifier_.classes_

    def predict(self, X: Any) -> NDArray:
        return self.classifier_.predict(self.transformer_.transform(X))

    def predict_proba(self, X: Any) -> NDArray:
        return self.classifier_.predict_proba(self.transformer_.transform(X))


class MeanImputed(_Chain):
    """Fill each gap with the feature's training mean, then apply a linear classifier."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.transformer_ = SimpleImputer(keep_empty_features=True)
        extra = {"groups": groups} if has_fit_parameter(self.estimator, "groups") else {}
        self.classifier_ = clone(self.estimator).fit(self.transformer_.fit_transform(X), y, **extra)
        for name in ("coef_", "intercept_", "direction_"):
            if hasattr(self.classifier_, name):
                setattr(self, name, getattr(self.classifier_, name))
        return self


class PenalizedLogistic(_Chain):
    """scikit-learn's logistic regression on standardised features, tuned by 5-fold log loss.

    `penalty` is "lasso" or "ridge". Several classes are fitted one against the rest.
    `coef_` and `intercept_` are in the units of X.
    """

    def __init__(self, penalty: str = "lasso") -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        check_parameter("penalty", self.penalty, "lasso", "ridge")
        scaler = self.transformer_ = StandardScaler(with_mean=not issparse(X))
        Z = scaler.fit_transform(X)
        (n, p), lasso = Z.shape, self.penalty == "lasso"
        # The lasso is empty below C = 2 / n. Ridge goes from a trace of signal to interpolation.
        costs = np.geomspace(3 if lasso else 0.1 / p, 300 if p > n else 3000, 12) / n
        search = GridSearchCV(
            OneVsRestClassifier(_liblinear(lasso, dual=not lasso and p > 10 * n)),
            {"estimator__C": costs},
            scoring=_log_likelihood,
            cv=stratified_folds(y, 5, groups),
            error_score="raise",
            n_jobs=1,
        )
        self.classifier_ = search.fit(Z, y).best_estimator_
        parts = self.classifier_.estimators_
        self.coef_ = np.vstack([part.coef_ for part in parts]) / scaler.scale_
        shift = self.coef_ @ scaler.mean_ if scaler.with_mean else 0.0
        self.intercept_ = np.concatenate([part.intercept_ for part in parts]) - shift
        return self


def _liblinear(lasso: bool, dual: bool) -> LogisticRegression:
    # liblinear penalises the intercept too, unless it is scaled up.
    model = LogisticRegression(
        solver="liblinear", dual=dual, intercept_scaling=10, max_iter=1000, random_state=0
    )
    if not lasso:
        return model
    # scikit-learn 1.8 replaced `penalty` by `l1_ratio`.
    by_name = model.get_params().get("penalty") == "l2"
    return model.set_params(penalty="l1") if by_name else model.set_params(l1_ratio=1)


def _log_likelihood(classifier: Any, X: Any, y: Any) -> float:
    """scikit-learn's log loss refuses a fold that lacks a class."""
    right = classifier.predict_proba(X) * (np.asarray(y)[:, None] == classifier.classes_)
    return float(np.log(np.maximum(right.sum(axis=1), 1e-15)).mean())
