"""Fisher's rule, with known parameters and with sample moments plugged in."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh

from adalda.baselines.base import Baseline, differences
from adalda.storage import Matrix
from adalda.theory import Covariance, GaussianModel
from adalda.theory.covariances import as_covariance

_MOST_FEATURES = 10_000  # Their covariance takes 800 MB.
_ROUNDING = 1e-10  # Relative to the largest, a smaller weight or eigenvalue is a zero.


class _Textbook(Baseline):
    """Fisher's log-likelihoods, taken at face value."""

    def _from_directions(self, X: Matrix, means: NDArray, scale: NDArray, betas: NDArray) -> Self:
        """Adopt the rule whose betas (K - 1, p) set each later class against the first."""
        self._report_directions(betas)
        center, weights = self.priors_ @ means, np.vstack([np.zeros(len(scale)), betas])
        offsets = (weights * (center - (means + means[0]) / 2)).sum(axis=1)
        scale = np.where(scale < np.inf, scale, 1.0)
        return self._finish(X, center, scale, weights * scale, offsets)


@dataclass(eq=False, repr=False)
class FisherRule(_Textbook):
    """Bayes' rule for Gaussian classes whose parameters are known. No rule has less error.

    `fit` takes only the class names from the data and, unless they are given, the priors.

    Parameters
    ----------
    means : array of shape (n_classes, n_features)
        In the sorted order of the classes.
    covariance : array of shape (n_features, n_features), or adalda.theory.Covariance
    priors : None, "equal", mapping or array of shape (n_classes,), default=None
    """

    means: ArrayLike
    covariance: Covariance | ArrayLike
    priors: Any = None

    @classmethod
    def of(cls, model: GaussianModel) -> Self:
        """Return the unfitted rule for this model."""
        means = model.center + np.outer([-0.5, 0.5], model.delta)
        return cls(means, model.covariance, [1 - model.prior, model.prior])

    def fit(self, X: Any, y: Any = None) -> Self:
        """Match the parameters to the features of X and the classes of y."""
        matrix, _, moments = self._read(X, y)
        means, sigma = np.asarray(self.means, dtype=float), as_covariance(self.covariance)
        if means.shape != moments.means.shape or not np.isfinite(means).all():
            raise ValueError(f"means must be finite, and of shape {moments.means.shape}.")
        if sigma.p != self.n_features_in_:
            raise ValueError(f"covariance has {sigma.p} features, and X has {self.n_features_in_}.")
        betas = np.array([sigma.solve(mean - means[0]) for mean in means[1:]])
        effects = np.abs(betas) * np.where(moments.usable, moments.scale, 0)
        betas[(effects < _ROUNDING * effects.max()) & moments.usable] = 0
        return self._from_directions(matrix, means, moments.scale, betas)


@dataclass(eq=False, repr=False)
class PlugInLDA(_Textbook):
    """Fisher's rule with the sample means and the pooled covariance S in place of the truth.

    It needs at least as many samples as features and classes together, and refuses otherwise.

    Parameters
    ----------
    priors : None, "equal", mapping or array of shape (n_classes,), default=None

    Attributes
    ----------
    direction_ : ndarray of shape (n_features,) or (n_classes - 1, n_features)
        S^-1 d, for each later class against the first. The rest are as in `AdaLDA`.
    """

    priors: Any = None

    @staticmethod
    def out_of_reach(n_samples: int, n_features: int, n_classes: int) -> str | None:
        """Say why the rule cannot be fitted at this size, if so."""
        is_wide = n_features > n_samples - n_classes
        return "it needs more samples than features." if is_wide else None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features) and class labels y."""
        matrix, labels, moments = self._read(X, y)
        features, most = np.flatnonzero(moments.usable), len(labels) - len(self.classes_)
        if len(features) > min(most, _MOST_FEATURES):
            reason = (
                f"{len(labels):,} samples support at most {most:,}"
                if len(features) > most
                else f"it inverts a covariance of at most {_MOST_FEATURES:,}"
            )
            raise ValueError(
                f"p = {len(features):,} features are too many for plug-in LDA: {reason}. "
                "Use RegularizedLDA or AdaLDA."
            )
        betas = np.zeros((len(self.classes_) - 1, self.n_features_in_))
        if len(features):
            values, vectors = eigh(moments.correlation.block(features))
            kept = values > _ROUNDING * values[-1]  # Collinear features share their weight.
            rotated = differences(moments)[:, features] @ vectors[:, kept]
            betas[:, features] = rotated / values[kept] @ vectors[:, kept].T
        return self._from_directions(matrix, moments.means, moments.scale, betas / moments.scale)
