"""What the estimators that solve one program for each pair of classes share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adalda.learners.linear import LinearLearner
from adalda.learners.validation import Schema, check_parameter, class_priors
from adalda.methods.calibration import calibrated
from adalda.methods.evidence import strongest_features_p_value
from adalda.methods.programs import Direction
from adalda.moments import Moments, given_moments
from adalda.names import distinct
from adalda.prepare import Preparation
from adalda.storage import Matrix


class ProgrammedLearner(LinearLearner):
    """Directions from linear programs, then Fisher's rule on their held-out scores."""

    shrinkage: float | str
    standardize: bool

    def _check_parameters(self) -> None:
        check_parameter("shrinkage", self.shrinkage, "auto", low=0, high=1)
        check_parameter("standardize", self.standardize, True, False)

    def _finish(
        self,
        moments: Moments,
        directions: list[Direction],
        X: Matrix | None,
        labels: Any = None,
        steps: Preparation | None = None,
    ) -> Self:
        def by_pair(values: Any) -> Any:
            return values[0] if len(directions) == 1 else values

        betas = np.array([d.solution.expanded(self.n_features_in_) for d in directions])
        betas /= moments.scale
        self.direction_ = by_pair(betas)
        self.tolerance_ = by_pair(np.array([direction.tolerance for direction in directions]))
        self.certificates_ = [direction.solution for direction in directions]
        self.shrinkage_ = moments.shrinkage
        found, missing = calibrated(moments, directions), getattr(self, "missing", "random")
        self.p_value_ = strongest_features_p_value(moments, X, labels, found.features)
        self._adopt(found, int(moments.sizes.sum()), X, steps, missing)
        self.n_passes_ = len(X.passes) if X else 0
        return self


class MomentLearner(ProgrammedLearner):
    """One whose programs need nothing but the moments."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features) and class labels y.

        X may be a study, an array, a frame, a sparse matrix, a memory map, AnnData or a Dask array.
        """
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        moments = moments.shrunk(self.shrinkage)
        return self._finish(moments, self._directions(moments), matrix, labels)

    @classmethod
    def from_moments(
        cls,
        means: ArrayLike,
        covariance: ArrayLike,
        counts: ArrayLike,
        *,
        classes: Sequence | None = None,
        feature_names: Sequence[str] | None = None,
        **parameters: Any,
    ) -> Self:
        """Return an estimator fitted to moments that you have estimated yourself.

        Parameters
        ----------
        means : array of shape (n_classes, n_features)
        covariance : array of shape (n_features, n_features)
            The common covariance within a class. It need not be positive semidefinite.
        counts : array of shape (n_classes,) or (n_classes, n_features)
            The number of samples behind each mean.
        classes, feature_names : sequence, optional
        **parameters
            Those of the estimator.

        Returns
        -------
        The fitted estimator.
        """
        self = cls(**parameters)
        self._check_parameters()
        self._check_needs_no_samples()
        moments = given_moments(*_checked_moments(means, covariance, counts))
        K, self.n_features_in_ = moments.means.shape
        self.classes_ = np.arange(K) if classes is None else np.asarray(classes)
        if len(self.classes_) != K:
            raise ValueError(f"classes must name the {K} rows of means.")
        if feature_names is not None:
            self.feature_names_in_ = np.asarray(feature_names, dtype=object)
            if len(feature_names) != self.n_features_in_:
                raise ValueError("feature_names must name each column of means.")
        self.schema_ = Schema(None if feature_names is None else distinct(feature_names))
        self.priors_ = class_priors(self.priors, self.classes_, moments.sizes)
        self.ignored_features_ = np.flatnonzero(~moments.usable)
        self._seen = moments, np.zeros(self.n_features_in_, np.intp)
        moments = moments.shrunk(self.shrinkage)
        return self._finish(moments, self._directions(moments), None)

    def _directions(self, moments: Moments) -> list[Direction]:
        raise NotImplementedError

    def _check_needs_no_samples(self) -> None:
        """Refuse the parameters that only samples could give effect to."""


def _checked_moments(*given: ArrayLike) -> tuple[NDArray, NDArray, NDArray]:
    means, covariance, counts = (np.asarray(array, dtype=float) for array in given)
    if means.ndim != 2 or len(means) < 2 or not np.isfinite(means).all():
        raise ValueError("means must be finite, with a row for each of two or more classes.")
    K, p = means.shape
    if covariance.shape != (p, p) or not np.allclose(covariance, covariance.T, equal_nan=False):
        raise ValueError(f"covariance must be a symmetric {p} x {p} matrix with no NaN.")
    if not np.isfinite(covariance).all() or (np.diag(covariance) < 0).any():
        raise ValueError("covariance must be finite, with no negative variance.")
    if counts.shape not in ((K,), (K, p)) or not ((counts >= 1) & (counts < np.inf)).all():
        raise ValueError(f"counts must have the shape ({K},) or ({K}, {p}), and be at least 1.")
    return means, covariance, np.broadcast_to(counts.reshape(K, -1), (K, p))
