"""FactorAdaLDA, the recommended estimator."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.labels import independent_counts
from adalda.data.matrix import is_sparse
from adalda.learners.linear import LinearLearner
from adalda.learners.validation import check_parameter
from adalda.methods.discriminant import Discriminant
from adalda.methods.evidence import Units
from adalda.methods.factor.fitting import evidence, vectors_held, views_of
from adalda.methods.factor.panels import Panels
from adalda.methods.factor.stack import Stack
from adalda.methods.factor.training import Training
from adalda.methods.markers import MarkerTests, marker_tests
from adalda.methods.shaping import heavy_tailedness, normal_scores, shaped, unshifted
from adalda.moments import Moments
from adalda.moments.standardized import Standardized
from adalda.names import listing, locate
from adalda.prepare import Preparation
from adalda.storage import Matrix
from adalda.threads import one_blas_thread

# From this many values on, the passes over X gain more from threads than the rest loses.
_LARGE = 15_000_000
_USUAL_CAP = 100
_CAP_PER_CLASS = 5
_LONGEST_PANEL = 2000
_PANEL_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)


@dataclass(frozen=True, eq=False)
class Shaped:
    """The samples as the stages take them, which a fit and the marker tests share.

    `training` is None if nothing can be learned. `measured` is X with its censored gaps filled.
    """

    training: Training | None
    units: Units
    measured: Matrix
    steps: Preparation
    is_ranked: bool

    @cached_property
    def tests(self) -> MarkerTests:
        if self.training is None:
            return MarkerTests(*np.full((2, self.measured.shape[1]), np.nan))
        with _threads_for(self.measured):
            return marker_tests(self.training, self.units, self.is_ranked)


class FactorAdaLDA(LinearLearner):
    """Sparse discriminant analysis that allows for latent factors, with nothing to tune.

    It fits a few rules, from very sparse to dense, weighs them on held-out samples, and returns
    the short panel that best reproduces their sum. X may have gaps, given as NaN.

    Parameters
    ----------
    max_features : "auto", int or None, default="auto"
        The most features in the panel. "auto" is 100, or 5 for each class if that is more.
        None keeps the whole rule, on all features.
    n_factors : "auto" or int, default="auto"
    priors : None, "equal", mapping or array of shape (n_classes,), default=None
        None takes the classes' shares of the training data, evened out if its batches differ.
    forced : sequence of int or str, optional
        Positions or names of features that are always in the panel, and are not penalised.
    missing : "auto", "random" or "censored", default="auto"
        Whether a gap says nothing about its value, or means that it is below a detection limit.
    compress : "auto", True or False, default="auto"
        Whether features enter as the normal scores of their ranks among the training values.
        "auto" does that to heavy tails.
    max_q : float, optional
        Take into the panel only features whose q, as in `adalda.markers`, is at most this.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The softmax of ``X @ coef_.T + intercept_`` gives the probabilities, where X is first
        turned into normal scores if `compressed_`.
    p_value_ : float
        For the hypothesis that the classes do not differ. Above 0.05, no feature is a marker.
    compressed_ : bool
    missing_ : "random" or "censored"
    n_factors_ : int
    stack_weights_ : dict of str to float
        Each candidate rule's share of the whole rule.
    support_, selected_features_ : ndarray
        The positions and names of the features in use.
    ignored_features_, ignored_feature_names_ : ndarray
        Those of the features that are constant, or seen too seldom to compare classes.
    panel_sizes_ : list of int
        Round sizes up to the panel's own, for `truncated`.
    panel_errors_ : dict of int to float
        The error rate that the fit predicts at each of those sizes. It is no measurement.
    twin_classes_ : list of tuple
        Pairs of classes that the rule cannot tell apart, though it can others.
    rule_ : adalda.model.LinearRule
    preparation_ : adalda.prepare.Preparation
        The steps from the panel's columns of X to the rule's input.
    n_passes_ : int
        How many times X was read.

    Examples
    --------
    >>> adalda.FactorAdaLDA(max_features=3).fit(study).selected_features_.tolist()
    ['gene0', 'gene1', 'gene2']
    """

    _takes_gaps = _keeps_signatures = True

    def __init__(
        self,
        max_features: int | str | None = "auto",
        n_factors: int | str = "auto",
        priors: Any = None,
        forced: Any = None,
        missing: str = "auto",
        compress: bool | str = "auto",
        max_q: float | None = None,
    ) -> None:
        self.max_features = max_features
        self.n_factors = n_factors
        self.priors = priors
        self.forced = forced
        self.missing = missing
        self.compress = compress
        self.max_q = max_q

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features) and class labels y.

        Samples with the same entry in `groups`, such as one subject's replicates, are held out
        together. X may be a study, an array, a frame, a sparse matrix, AnnData or a Dask array.
        If a study has batches, the classes are compared within them.
        """
        self.fit_shaped(X, y, groups)
        return self

    def fit_shaped(self, X: Any, y: Any = None, groups: Any = None) -> Shaped:
        """Fit, and return the shaped samples, which the fitted object must not keep."""
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        with _threads_for(matrix):
            self._fit(matrix, data := self._shaped(X, matrix, labels, moments, groups))
        self.n_passes_ = len(matrix.passes)
        return data

    def test_features(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> tuple[MarkerTests, Matrix]:
        """Return the tests of `adalda.markers`, and X with its censored gaps filled."""
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        with _threads_for(matrix):
            data = self._shaped(X, matrix, labels, moments, groups)
        return data.tests, data.measured

    def _shaped(
        self, X: Any, matrix: Matrix, labels: NDArray, moments: Moments, groups: Any
    ) -> Shaped:
        groups = self._checked_groups(self._groups(X, groups, len(labels)), labels)
        measured, moments, steps = self._filled(matrix, labels, moments, self.missing)
        forced, batches = self._forced_features(moments.usable), self._batches(X)
        is_auto, self._n_samples = isinstance(self.compress, str), len(labels)
        strength = heavy_tailedness(measured, labels, moments) if is_auto else float(self.compress)
        self.compressed_ = strength > 0
        if self.compressed_:
            steps = steps.then(normal_scores(measured, strength))
        ranked = shaped(matrix, steps) if self.compressed_ else measured
        Z = Standardized(ranked, moments.usable, not self.compressed_, batches)
        units, training = Units(labels, groups, batches), None
        if Z.n_usable and units.class_basis.size:
            forced = forced[Z.usable[forced]]
            training = Training.of(Z, labels, moments.separation, groups, self._seen[1], forced)
        return Shaped(training, units, measured, steps, self.compressed_)

    def _fit(self, X: Matrix, data: Shaped) -> None:
        if (training := data.training) is None:
            return self._adopt_priors(1.0)
        views = views_of(training, None if isinstance(self.n_factors, str) else self.n_factors)
        self.p_value_ = evidence(views, data.measured, data.units)
        is_eligible, forced = training.Z.usable.copy(), training.forced
        if self.max_q is not None:
            is_eligible = data.tests.q <= self.max_q
            is_eligible[forced] = True
        if not is_eligible.any():
            return self._adopt_priors(self.p_value_)
        stack = Stack.of(views)
        most, price = max(self._cap(), self._default_cap()), _USUAL_CAP / self._default_cap()
        panels = self._panels = Panels.of(stack, most, price, is_eligible)
        size = min(len(panels.features), self._cap())

        self.n_factors_, self.stack_weights_ = len(views.adjusted.shares), stack.shares
        self.panel_sizes_ = [*(k for k in _PANEL_SIZES if len(forced) <= k < size), size]
        self.panel_errors_ = {k: float(panels.errors[k - 1]) for k in self.panel_sizes_}
        self.twin_classes_ = [tuple(self.classes_[list(pair)].tolist()) for pair in stack.twins()]
        is_whole = self.max_features is None
        found = stack.discriminant(views.adjusted.shares) if is_whole else panels.discriminant(size)
        return self._adopt(found, self._n_samples, X, data.steps, self.missing)

    def truncated(self, size: int) -> Self:
        """Return a fitted copy with the longest of `panel_sizes_` that is at most `size`."""
        check_parameter("size", size, low=1, whole=True)
        other = copy(self)
        if size < len(self.support_):
            size = max((k for k in self.panel_sizes_ if k <= size), default=self.panel_sizes_[0])
            found = self._panels.discriminant(size).doubted(self.p_value_, self._n_samples)
            steps = self.preparation_.for_columns(np.searchsorted(self.support_, found.features))
            other.preparation_, rule = steps, found.rule(self.priors_, self._n_samples)
            other._set_rule(found.features, unshifted(rule, steps))
        return other

    def _adopt_priors(self, p_value: float) -> None:
        self.p_value_, self.n_factors_, self.stack_weights_ = p_value, 0, {}
        self.panel_sizes_, self.panel_errors_, self.twin_classes_ = [], {}, []
        self._adopt(Discriminant.empty(len(self.classes_)), self._n_samples, None)

    def _vectors_held(self, n_classes: int) -> int:
        return vectors_held(n_classes)

    def _default_cap(self) -> int:
        return min(max(_USUAL_CAP, _CAP_PER_CLASS * len(self.classes_)), _LONGEST_PANEL)

    def _cap(self) -> int:
        given = self.max_features
        return self._default_cap() if given is None or isinstance(given, str) else given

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
        if len(forced) > (self._cap() if self.max_features else _LONGEST_PANEL):
            raise ValueError(f"{len(forced)} features are forced. Raise max_features to match.")
        if len(idle := forced[~usable[forced]]):
            warnings.warn(
                f"{listing(self._names(idle))} cannot be forced in: constant, or too seldom seen.",
                stacklevel=4,
            )
        return forced[usable[forced]]

    def _check_parameters(self) -> None:
        cap, most = self.max_features, _LONGEST_PANEL
        check_parameter("max_features", cap, "auto", None, low=1, high=most, whole=True)
        check_parameter("max_q", self.max_q, None, low=0, high=1)
        if cap is None and self.max_q is not None:
            raise ValueError("`max_q=` restricts a panel. With `max_features='all'` there is none.")
        check_parameter("n_factors", self.n_factors, "auto", low=0, whole=True)
        check_parameter("missing", self.missing, "auto", "random", "censored")
        check_parameter("compress", self.compress, "auto", True, False)


def _threads_for(X: Matrix) -> AbstractContextManager:
    # The passes over a tall sparse matrix have threads of their own, which BLAS's would crowd.
    is_tall_and_sparse = is_sparse(X.source) and X.shape[0] > X.shape[1]
    return one_blas_thread() if is_tall_and_sparse or np.prod(X.shape) < _LARGE else nullcontext()
