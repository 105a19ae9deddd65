import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin


@pytest.fixture
def draw():
    """Gaussian classes, each shifted in three features of its own."""

    def draw(sizes=(30, 30), p=20, shift=1.5, seed=0):
        codes = np.repeat(np.arange(len(sizes)), sizes)
        X = np.random.default_rng(seed).normal(size=(len(codes), p))
        for k in range(1, len(sizes)):
            X[codes == k, 3 * k - 3 : 3 * k] += shift
        return X, np.array(list("abcdefgh"))[codes]

    return draw


@pytest.fixture
def spy():
    """A classifier that logs the first column of what it was fitted on and asked about."""

    class Spy(ClassifierMixin, BaseEstimator):
        fits, questions = [], []

        def fit(self, X, y):
            self.classes_, self.seen_ = np.unique(y), set(X[:, 0])
            self.fits.append(self.seen_)
            return self

        def predict_proba(self, X):
            self.questions.append((self.seen_, set(X[:, 0])))
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    return Spy()
