"""scikit-learn's penalised logistic regression."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adalda.learners.validation import check_parameter
from adalda.resampling.folds import stratified_folds

_FOLDS, _N_COSTS = 5, 12  # Few enough to tune again in every fold of a comparison
# The least C n, and for ridge C n p. The lasso is empty below 2, and ridge keeps a trace of signal.
_FIRST_LASSO, _FIRST_RIDGE = 3, 0.1
_LAST_WIDE, _LAST_TALL = 300, 3000  # Wide data is separated, and so overfitted, sooner.
_DUAL_FROM = 10  # With this many features for each sample, the dual is much the smaller problem.


@dataclass(eq=False, repr=False)
class PenalizedLogistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's logistic regression on standardised features, tuned by 5-fold log loss.

    `penalty` is "lasso" or "ridge". Several classes are fitted one against the rest.
    `coef_` and `intercept_` are in the units of X.
    """

    penalty: str = "lasso"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        check_parameter("penalty", self.penalty, "lasso", "ridge")
        scaler = StandardScaler(with_mean=not issparse(X))
        Z = scaler.fit_transform(X)
        (n, p), is_lasso = Z.shape, self.penalty == "lasso"
        first = _FIRST_LASSO if is_lasso else _FIRST_RIDGE / p
        costs = np.geomspace(first, _LAST_WIDE if p > n else _LAST_TALL, _N_COSTS) / n
        search = GridSearchCV(
            OneVsRestClassifier(_liblinear(is_lasso, dual=not is_lasso and p > _DUAL_FROM * n)),
            {"estimator__C": costs},
            scoring=_log_likelihood,
            cv=stratified_folds(y, _FOLDS, groups),
            error_score="raise",
            n_jobs=1,
        )
        best = search.fit(Z, y).best_estimator_
        self.pipeline_, self.classes_ = make_pipeline(scaler, best), best.classes_
        parts = best.estimators_
        self.coef_ = np.vstack([part.coef_ for part in parts]) / scaler.scale_
        shift = self.coef_ @ scaler.mean_ if scaler.with_mean else 0.0
        self.intercept_ = np.concatenate([part.intercept_ for part in parts]) - shift
        return self

    def predict(self, X: Any) -> NDArray:
        return self.pipeline_.predict(X)

    def predict_proba(self, X: Any) -> NDArray:
        return self.pipeline_.predict_proba(X)


lasso, ridge = partial(PenalizedLogistic, "lasso"), partial(PenalizedLogistic, "ridge")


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
