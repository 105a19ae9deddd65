"""What users would otherwise pick: an elastic net, a forest, PLS-DA and shrunken centroids."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import StandardScaler

from adalda.data.matrix import dense
from adalda.resampling.folds import stratified_folds

_FOLDS = 5
# As in glmnet: the last penalty over the first on wide data, and a floor for the probabilities.
_PENALTY_RATIO, _LEAST_PROBABILITY = 0.01, 1e-5
_N_PENALTIES, _N_THRESHOLDS = 25, 20  # Few enough to tune again in every fold of a comparison
_MOST_STEPS, _SETTLED = 10, 1e-4  # Each penalty starts from the last solution, so it is near.
# The inputs are in Fortran order already, and change at each step, so no Gram matrix would pay.
_ENET = {"precompute": False, "check_input": False, "tol": 1e-5}
_NO_THRESHOLD = 1e-9  # scikit-learn refuses 0.
_MOST_COMPONENTS = 8  # Studies of usual size support fewer.
_WEAK_PENALTY = 10  # As C. It only keeps the calibration finite where the classes separate.


class _Tuned(ClassifierMixin, BaseEstimator):
    """A path of fits on standardised features, of which five-fold cross-validation picks one."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.scaler_ = StandardScaler().fit(X := dense(X))
        self.used_ = self.scaler_.var_ > 0
        self.classes_, labels = np.unique(y, return_inverse=True)
        Z = self._scaled(X)
        self.grid_ = self._grid(Z, labels)
        held_out = np.zeros((len(self.grid_), len(labels), len(self.classes_)))
        for train, test in stratified_folds(labels, _FOLDS, groups):
            path = self._path(Z[train], labels[train], self.grid_)
            held_out[:, test] = [outputs(Z[test]) for outputs, _ in path]
        best = self._choose(held_out, labels)
        self._outputs, is_used = self._path(Z, labels, self.grid_[: best + 1])[-1]
        self.support_ = np.flatnonzero(self.used_)[is_used]
        return self

    def predict_proba(self, X: Any) -> NDArray:
        return self._outputs(self._scaled(dense(X)))

    def predict(self, X: Any) -> NDArray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _scaled(self, X: NDArray) -> NDArray:
        return self.scaler_.transform(X)[:, self.used_]

    def _choose(self, held_out: NDArray, labels: NDArray) -> int:
        right = held_out[:, np.arange(len(labels)), labels]
        return int(np.log(np.maximum(right, 1e-15)).sum(axis=1).argmax())

    def _grid(self, Z: NDArray, labels: NDArray) -> NDArray:
        raise NotImplementedError

    def _path(self, Z: NDArray, labels: NDArray, grid: NDArray) -> list[tuple[Any, NDArray]]:
        """Return, for each value, a function of new rows, and which features it reads."""
        raise NotImplementedError


class ElasticNet(_Tuned):
    """Logistic regression with glmnet's penalty at alpha = 0.5, tuned by log loss.

    Several classes are fitted one against the rest.
    """

    def _grid(self, Z: NDArray, labels: NDArray) -> NDArray:
        Y = np.eye(len(self.classes_))[labels]
        largest = 2 * np.abs(Z.T @ (Y - Y.mean(axis=0))).max() / len(Z)
        return largest * np.geomspace(1, _PENALTY_RATIO, _N_PENALTIES)

    def _path(self, Z: NDArray, labels: NDArray, grid: NDArray) -> list[tuple[Any, NDArray]]:
        wanted = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        paths = np.array([_logistic_path(Z, 1.0 * (labels == k), grid) for k in wanted])
        fits = paths.swapaxes(0, 1)
        return [(partial(_one_against_rest, own), own[:, 1:].any(axis=0)) for own in fits]


def _one_against_rest(coefficients: NDArray, Z: NDArray) -> NDArray:
    p = expit(Z @ coefficients[:, 1:].T + coefficients[:, 0])
    return np.c_[1 - p, p] if p.shape[1] == 1 else p / p.sum(axis=1, keepdims=True)


def _logistic_path(Z: NDArray, y: NDArray, penalties: NDArray) -> NDArray:
    """Return the intercept and weights at each penalty, by reweighted least squares.

    Each step is solved on the features that are active or break the optimality conditions
    (Friedman, Hastie and Tibshirani, 2010).
    """
    beta, intercept, path = np.zeros(Z.shape[1]), 0.0, []
    scores = np.zeros(len(y))
    for penalty in penalties:
        for _ in range(_MOST_STEPS):
            p = np.clip(expit(scores), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            w = p * (1 - p)
            own = np.flatnonzero((beta != 0) | (np.abs((y - p) @ Z) > len(y) * penalty / 2))
            A, target, before = Z[:, own], scores + (y - p) / w, scores
            means, mean, root = w @ A / w.sum(), w @ target / w.sum(), np.sqrt(w)
            if len(own):
                weighted = np.asfortranarray((A - means) * root[:, None]), (target - mean) * root
                _, found, _ = enet_path(*weighted, alphas=[penalty], coef_init=beta[own], **_ENET)
                beta[own] = found[:, 0]
            intercept = mean - means @ beta[own]
            scores = A @ beta[own] + intercept
            if w @ (scores - before) ** 2 < _SETTLED * len(y):
                break
        path.append(np.r_[intercept, beta])
    return np.array(path)


class ShrunkenCentroids(_Tuned):
    """scikit-learn's version of pamr's rule, at the highest threshold with the least error."""

    def _grid(self, Z: NDArray, labels: NDArray) -> NDArray:
        largest = np.abs(self._fitted(Z, labels, _NO_THRESHOLD).deviations_).max()
        return np.linspace(largest, _NO_THRESHOLD, _N_THRESHOLDS)

    def _path(self, Z: NDArray, labels: NDArray, grid: NDArray) -> list[tuple[Any, NDArray]]:
        fits = [self._fitted(Z, labels, threshold) for threshold in grid]
        return [(fit.predict_proba, fit.deviations_.any(axis=0)) for fit in fits]

    def _choose(self, held_out: NDArray, labels: NDArray) -> int:
        return int((held_out.argmax(axis=2) == labels).sum(axis=1).argmax())

    def _fitted(self, Z: NDArray, labels: NDArray, threshold: float) -> NearestCentroid:
        with warnings.catch_warnings(action="ignore"):  # Of features that are constant in a fold
            return NearestCentroid(shrink_threshold=threshold, priors="empirical").fit(Z, labels)


class PLSDA(_Tuned):
    """Partial least squares on the class indicators, with up to 8 components.

    Logistic regression on its held-out outputs gives the probabilities.
    """

    def predict_proba(self, X: Any) -> NDArray:
        return self.calibration_.predict_proba(super().predict_proba(X))

    def _grid(self, Z: NDArray, labels: NDArray) -> NDArray:
        return np.arange(1, max(min(_MOST_COMPONENTS, len(Z) // 2 - 1, Z.shape[1]), 1) + 1)

    def _path(self, Z: NDArray, labels: NDArray, grid: NDArray) -> list[tuple[Any, NDArray]]:
        Y, everything = np.eye(len(self.classes_))[labels], np.ones(Z.shape[1], bool)
        return [(PLSRegression(int(k), scale=False).fit(Z, Y).predict, everything) for k in grid]

    def _choose(self, held_out: NDArray, labels: NDArray) -> int:
        best = int(((held_out - np.eye(len(self.classes_))[labels]) ** 2).sum(axis=(1, 2)).argmin())
        self.calibration_ = LogisticRegression(C=_WEAK_PENALTY).fit(held_out[best], labels)
        return best


def forest() -> RandomForestClassifier:
    return RandomForestClassifier(n_estimators=500, random_state=0)
