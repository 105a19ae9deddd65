"""The other packages, each as its users would call it. All get standardised features."""

import adelie
import numpy as np
from scipy import sparse
from scipy.special import softmax
from skglm import SparseLogisticRegression
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adalda.baselines import RegularizedLDA


def plainly_standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def standardized(X):
    """The same, tuned: one copy, in the order that the solvers read."""
    Z = np.array(X, order="F")
    Z -= Z.mean(axis=0)
    Z /= np.maximum(np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z)), 1e-30)
    return Z


def one_lasso_fit(X, y, standardize=standardized):
    """skglm at a fifth of the largest penalty. A sparse X is neither centred nor scaled."""
    Z = X if sparse.issparse(X) else standardize(X)
    largest = np.abs(Z.T @ (y - y.mean())).max() / len(y)
    return SparseLogisticRegression(alpha=0.2 * largest).fit(Z, y)


def lasso_cross_validation(X, y):
    """adelie's five-fold path, without the refit that a user would still need."""
    return _cross_validated(standardized(X), adelie.glm.binomial(y.astype(X.dtype)), 1.0)


def _cross_validated(Z, glm, mixing):
    return adelie.cv_grpnet(Z, glm, alpha=mixing, n_folds=5, seed=0, progress_bar=False)


class ElasticNetCV(ClassifierMixin, BaseEstimator):
    """adelie's logistic path, at the penalty with the least five-fold log loss."""

    def __init__(self, mixing):
        self.mixing = mixing

    def fit(self, X, y):
        self.classes_, Z = np.unique(y), np.asfortranarray(X)
        K = len(self.classes_)
        glm = adelie.glm.binomial(1.0 * y) if K == 2 else adelie.glm.multinomial(np.eye(K)[y])
        path = _cross_validated(Z, glm, self.mixing)
        state = path.fit(Z, glm, alpha=self.mixing, progress_bar=False)
        self.coef_ = state.betas[-1].toarray().reshape(Z.shape[1], -1).T
        self.intercept_ = np.atleast_1d(state.intercepts[-1])
        return self

    def predict_proba(self, X):
        scores = X @ self.coef_.T + self.intercept_
        return softmax(np.c_[np.zeros(len(X)), scores] if len(self.coef_) == 1 else scores, axis=1)


def shrunken_centroids():
    grid = {"shrink_threshold": np.linspace(4, 0.01, 9)}
    return GridSearchCV(NearestCentroid(priors="empirical"), grid)


CLASSIFIERS = {
    "lasso": lambda: ElasticNetCV(1.0),
    "elastic net": lambda: ElasticNetCV(0.5),
    "centroids": shrunken_centroids,
    "ridge": lambda: LogisticRegressionCV(Cs=np.geomspace(1e-4, 1, 5), scoring="neg_log_loss"),
    "shrinkage LDA": RegularizedLDA,
}


def prepared(name, imputer=None):
    return make_pipeline(imputer or SimpleImputer(), StandardScaler(), CLASSIFIERS[name]())
