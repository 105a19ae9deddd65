"""FactorAdaLDA, the recommended estimator."""

import warnings
from contextlib import nullcontext
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from adalda.data.labels import independent_counts
from adalda.estimators.base import LinearClassifier
from adalda.estimators.validation import check_parameter
from adalda.methods.discriminant import Discriminant
from adalda.methods.factor.fitting import stacked, vectors_held
from adalda.methods.shaping import (
    compression,
    shaped,
    skewness_if_heavy_tailed,
    unshifted,
    with_imputation,
)
from adalda.moments import Margins, Moments
from adalda.moments.censored import looks_censored
from adalda.moments.standardized import Standardized
from adalda.names import listing, locate
from adalda.prepare import Compression, Preparation
from adalda.storage import Matrix
from adalda.threads import one_blas_thread

# From this many values on, the passes over X gain more from threads than the rest loses.
_LARGE = 15_000_000
_LONGEST_PANEL = 2000
_PANEL_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)


class FactorAdaLDA(LinearClassifier):
    """Sparse discriminant analysis after removing latent factors, with nothing to tune.

    It fits a few rules, from very sparse to dense, weighs them on held-out samples, and returns
    the short panel that best reproduces their sum. X may have gaps, given as NaN.

    Parameters
    ----------
    max_features : int or None, default=100
        The most features in the panel. None keeps the rule on all features.
    n_factors : "auto" or int, default="auto"
    priors : None, "equal", mapping or array of shape (n_classes,), default=None
        None takes the classes' shares of the training data.
    forced : sequence of int or str, optional
        Positions or names of features that are always in the panel, and are not penalised.
    missing : "auto", "random" or "censored", default="auto"
        Whether a gap says nothing about its value, or means that it is below a detection limit.
    compress : "auto", True or False, default="auto"
        Whether features enter as asinh((x - origin_) / knee_). "auto" does that to heavy tails.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The softmax of ``X @ coef_.T + intercept_`` gives the probabilities, where X is first
        compressed if `compressed_`.
    compressed_ : bool
    origin_, knee_ : ndarray of shape (n_features,)
        Zero where a feature enters as it is.
    missing_ : "random" or "censored"
    n_factors_ : int
    support_, selected_features_ : ndarray
        The positions and names of the features in use.
    ignored_features_, ignored_feature_names_ : ndarray
        Those of the features that are constant, or seen too seldom to compare classes.
    panel_sizes_ : list of int
        Round sizes up to the panel's own, for `truncated`.
    rule_ : adalda.model.LinearRule
    n_passes_ : int
        How many times X was read.

    Examples
    --------
    >>> adalda.FactorAdaLDA(max_features=3).fit(study).selected_features_.tolist()
    ['gene0', 'gene1', 'gene2']
    """

    _takes_gaps = True
    __metadata_request__fit = {"groups": True}  # noqa: RUF012  scikit-learn's own convention.

    def __init__(
        self,
        max_features: int | None = 100,
        n_factors: int | str = "auto",
        priors: Any = None,
        forced: Any = None,
        missing: str = "auto",
        compress: bool | str = "auto",
    ) -> None:
        self.max_features = max_features
        self.n_factors = n_factors
        self.priors = priors
        self.forced = forced
        self.missing = missing
        self.compress = compress

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features) and class labels y.

        Samples with the same entry in `groups`, such as one subject's replicates, are held out
        together. X may be a study, an array, a frame, a sparse matrix, AnnData or a Dask array.
        """
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        groups = self._checked_groups(self._groups(X, groups, len(labels)), labels)
        with one_blas_thread() if np.prod(matrix.shape) < _LARGE else nullcontext():
            return self._fit(matrix, labels, moments, groups)

    def _fit(self, matrix: Matrix, labels: NDArray, moments: Moments, groups: Any) -> Self:
        steps = self._steps = self._chosen_steps(matrix, labels, moments)
        reshaped = shaped(matrix, steps)
        if self.missing_ == "censored":
            moments = self._measured(reshaped, labels)
        forced = self._forced_features(moments.usable)

        if not moments.usable.any():
            self.n_factors_, self.panel_sizes_, self.n_passes_ = 0, [], len(matrix.passes)
            self._adopt(Discriminant.empty(len(self.classes_)), len(labels), None)
            return self
        n_factors = None if isinstance(self.n_factors, str) else self.n_factors
        stack = stacked(Standardized(reshaped, moments.usable), labels, groups, n_factors, forced)
        self.n_factors_ = stack.n_factors
        panels = stack.panels(forced, self.max_features or _PANEL_SIZES[-4])
        size = max(panels.sufficient_size(), len(forced))
        self._shorter = {k: panels.panel(k) for k in _PANEL_SIZES if len(forced) <= k < size}
        self.panel_sizes_ = [*self._shorter, *([size] if size else [])]
        found = stack.whole() if self.max_features is None else panels.panel(size)
        self._adopt(found, len(labels), matrix, steps)
        self.n_passes_, self._n_samples = len(matrix.passes), len(labels)
        return self

    def truncated(self, size: int) -> Self:
        """Return a fitted copy with the longest of `panel_sizes_` that is at most `size`."""
        check_is_fitted(self)
        check_parameter("size", size, low=1, whole=True)
        other = copy(self)
        if size < len(self.support_) and self._shorter:
            fitting = (k for k in self._shorter if k <= size)
            found = self._shorter[max(fitting, default=min(self._shorter))].pruned()
            steps = self.preparation_.for_columns(np.searchsorted(self.support_, found.features))
            other.preparation_, rule = steps, found.rule(self.priors_, self._n_samples)
            other._set_rule(found.features, unshifted(rule, steps))
        return other

    @property
    def origin_(self) -> NDArray:
        return next((s.origin for s in self._steps.of_kind(Compression)), 0 * self.coef_[0])

    @property
    def knee_(self) -> NDArray:
        return next((s.knee for s in self._steps.of_kind(Compression)), 0 * self.coef_[0])

    def _vectors_held(self, n_samples: int, n_classes: int) -> int:
        return vectors_held(n_samples, n_classes)

    def _chosen_steps(self, X: Matrix, labels: NDArray, moments: Moments) -> Preparation:
        steps, usable = Preparation(), moments.usable
        skewness = skewness_if_heavy_tailed(X, labels, usable) if self.compress else None
        self.compressed_ = skewness is not None or self.compress is True
        self.missing_ = self.missing
        if self.missing == "auto":
            censored = moments.has_gaps and looks_censored(X, usable)
            self.missing_ = "censored" if censored else "random"
        if self.compressed_:
            steps = steps.then(compression(Margins.of(X), skewness or 0.0))
        return with_imputation(steps, X) if self.missing_ == "censored" else steps

    def _checked_groups(self, groups: Any, labels: NDArray) -> NDArray | None:
        if (alone := independent_counts(labels, groups) == 1).any():
            warnings.warn(
                f"Class {listing(self.classes_[alone])} has a single "
                f"{'sample' if groups is None else 'group'}, which cannot be held out. "
                "Its probabilities are unchecked.",
                stacklevel=3,
            )
        return groups

    def _forced_features(self, usable: NDArray) -> NDArray:
        given = [] if self.forced is None else np.array(self.forced, dtype=object, ndmin=1).tolist()
        positions = [feature for feature in given if not isinstance(feature, str)]
        for position in positions:
            check_parameter("Each of forced", position, low=0, high=len(usable) - 1, whole=True)
        if names := [feature for feature in given if isinstance(feature, str)]:
            positions += locate(names, list(self._names(np.arange(len(usable)))), "feature")
        forced = np.unique(positions).astype(np.intp)
        if len(forced) > (self.max_features or _LONGEST_PANEL):
            raise ValueError(f"{len(forced)} features are forced. Raise max_features to match.")
        if len(idle := forced[~usable[forced]]):
            warnings.warn(
                f"{listing(self._names(idle))} cannot be forced in: constant, or too seldom seen.",
                stacklevel=3,
            )
        return forced[usable[forced]]

    def _check_parameters(self) -> None:
        most = _LONGEST_PANEL
        check_parameter("max_features", self.max_features, None, low=1, high=most, whole=True)
        check_parameter("n_factors", self.n_factors, "auto", low=0, whole=True)
        check_parameter("missing", self.missing, "auto", "random", "censored")
        check_parameter("compress", self.compress, "auto", True, False)
