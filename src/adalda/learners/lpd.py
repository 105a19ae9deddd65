"""The linear programming discriminant, at a given or a cross-validated tolerance."""

import warnings
from typing import Any, Self

import numpy as np

from adalda.learners.programmed import MomentLearner, ProgrammedLearner
from adalda.learners.validation import check_parameter
from adalda.methods.programs import Direction, lpd_path
from adalda.methods.tuning import held_out_errors, noise_level, tolerance_grid
from adalda.moments import Moments
from adalda.names import listing
from adalda.resampling.folds import masked_labels


class LPD(MomentLearner):
    """Cai and Liu's rule: minimise the l1 norm of beta subject to |S beta - d|_j <= tolerance.

    Its attributes, `shrinkage` and `priors` are those of `AdaLDA`.

    Parameters
    ----------
    tolerance : "auto" or float, default="auto"
        "auto" is the size of the largest d_j that noise alone would give.
    standardize : bool, default=True
        Divide each feature by sqrt(S_jj), in the norm and in the bound.

    References
    ----------
    Cai, T. and Liu, W. (2011). A direct estimation approach to sparse linear discriminant analysis.

    Examples
    --------
    >>> adalda.LPD(tolerance=1.2).fit(study).selected_features_.tolist()
    ['gene0', 'gene1', 'gene2']
    """

    def __init__(
        self,
        tolerance: float | str = "auto",
        shrinkage: float | str = "auto",
        standardize: bool = True,
        priors: Any = None,
    ) -> None:
        self.tolerance = tolerance
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.priors = priors

    def _directions(self, moments: Moments) -> list[Direction]:
        tolerance = self.tolerance
        if isinstance(tolerance, str):
            tolerance = noise_level(moments, self.standardize)
        return next(lpd_path(moments, [tolerance], self.standardize))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter("tolerance", self.tolerance, "auto", low=0)


class LPDCV(ProgrammedLearner):
    """LPD at the tolerance with the least cross-validated error. In a tie the sparser model wins.

    It has the attributes and the other parameters of `LPD`.

    Parameters
    ----------
    tolerances : int or sequence of float, default=12
        The values to try, or how many to spread between the empty rule and the noise.
    cv : int, default=5
        The number of stratified folds.

    Attributes
    ----------
    tolerances_, errors_ : ndarray
        The values tried, largest first, and their errors: infinite where a fold had no solution.

    Examples
    --------
    >>> len(adalda.LPDCV(tolerances=5).fit(study).errors_)
    5
    """

    def __init__(
        self,
        tolerances: Any = 12,
        cv: int = 5,
        shrinkage: float | str = "auto",
        standardize: bool = True,
        priors: Any = None,
    ) -> None:
        self.tolerances = tolerances
        self.cv = cv
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.priors = priors

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to X and class labels y. Samples with the same entry in `groups` share a fold."""
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        self._check_class_sizes(moments)
        if np.ndim(self.tolerances):
            self.tolerances_ = np.unique(np.asarray(self.tolerances, dtype=float))[::-1]
        else:
            self.tolerances_ = tolerance_grid(moments, self.standardize, self.tolerances)
        folds = masked_labels(labels, self.cv, self._groups(X, groups, len(labels)))
        self.errors_ = held_out_errors(
            matrix, labels, folds, self.tolerances_, self.priors_, self.shrinkage, self.standardize
        )
        best = self.tolerances_[np.argmin(self.errors_)]
        moments = moments.shrunk(self.shrinkage)
        return self._finish(
            moments, next(lpd_path(moments, [best], self.standardize)), matrix, labels
        )

    def _check_class_sizes(self, moments: Moments) -> None:
        if (single := moments.sizes == 1).any():
            raise ValueError(
                f"Class {listing(self.classes_[single])} has 1 sample, which cannot be "
                "cross-validated. Leave it out, or use AdaLDA."
            )
        if (pairs := moments.sizes == 2).any():
            warnings.warn(
                f"Class {listing(self.classes_[pairs])} has only 2 samples, so cross-validation "
                "says little about it.",
                stacklevel=3,
            )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter("cv", self.cv, low=2, whole=True)
        if not np.ndim(self.tolerances):
            check_parameter("tolerances", self.tolerances, low=1, whole=True)
            return
        for tolerance in self.tolerances if len(self.tolerances) else [None]:
            check_parameter("Each of tolerances", tolerance, low=0)
