"""AdaLDA, and ADAM for data with gaps."""

from typing import Any, Self

from adalda.data.pairs import min_pair_count
from adalda.learners.programmed import MomentLearner
from adalda.learners.validation import check_parameter
from adalda.methods.programs import Direction, adalda
from adalda.moments import Moments


class AdaLDA(MomentLearner):
    """Cai and Zhang's adaptive sparse discriminant analysis, which needs no tuning.

    With d the difference of the class means, S the pooled covariance and r = sqrt(log p / n),
    two programs minimise the l1 norm of beta subject to, for every feature j::

        1.  |S beta - d|_j <= scale r sqrt(S_jj) (lambda0 beta'd + 1),  giving D2 = |beta'd|
        2.  |S beta - d|_j <= scale r sqrt(S_jj (lambda0 D2 + 1))

    Parameters
    ----------
    scale, lambda0 : float, default=1.0
        The theory's values are 4 and 12.5, which select nothing at usual sample sizes.
    shrinkage : "auto" or float, default="auto"
        How far S moves toward its diagonal, from 0 to 1. "auto" vanishes as n grows.
    standardize : bool, default=True
        Weight the norm by sqrt(S_jj), so that a feature's unit does not matter.
    priors : None, "equal", mapping or array of shape (n_classes,), default=None
        None takes the classes' shares of the training data.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The softmax of ``X @ coef_.T + intercept_`` gives the probabilities.
    direction_ : ndarray of shape (n_features,) or (n_pairs, n_features)
        The second program's solution, for the pairs of classes (0, 1), (0, 2), ..., (1, 2), ...
        With over 45 classes, for each against the rest.
    tolerance_ : float or ndarray of shape (n_pairs,)
        The second program's bound, in units of sqrt(S_jj). With gaps, the smallest of them.
    shrinkage_ : float
    p_value_ : float
        For the hypothesis that the classes do not differ. Above 0.05, no feature is a marker.
    certificates_ : list of adalda.solver.Solution
        For each pair, the status, dual and residuals, with each feature divided by sqrt(S_jj).
    support_, selected_features_ : ndarray
        The positions and names of the features in use.
    ignored_features_, ignored_feature_names_ : ndarray
        Those of the features that are constant, or seen too seldom to compare classes.
    rule_ : adalda.model.LinearRule
    n_passes_ : int
        How many times X was read.

    References
    ----------
    Cai, T. T. and Zhang, L. (2019). High-dimensional linear discriminant analysis: optimality,
    adaptive algorithm and missing data.

    Examples
    --------
    >>> adalda.AdaLDA().fit(study.X, study.y).support_[:3].tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        scale: float = 1.0,
        lambda0: float = 1.0,
        shrinkage: float | str = "auto",
        standardize: bool = True,
        priors: Any = None,
    ) -> None:
        self.scale = scale
        self.lambda0 = lambda0
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.priors = priors

    def _directions(self, moments: Moments, n: float | None = None) -> list[Direction]:
        return adalda(moments, self.scale, self.lambda0, self.standardize, n)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter("scale", self.scale, low=0)
        check_parameter("lambda0", self.lambda0, low=0)


class ADAM(AdaLDA):
    """AdaLDA for data with gaps, given as NaN, in fitting and in prediction.

    Each mean is over the values seen, and each covariance over the samples in which both features
    are seen. On complete data the answer is AdaLDA's, as are the attributes and other parameters.

    Parameters
    ----------
    sample_size : "auto" or "min_pair", default="auto"
        The n in the bound. "auto" counts for each feature. "min_pair" is the paper's n*_min: the
        fewest samples of a class in which two features are seen together. It takes time p^2.
    missing : "auto", "random" or "censored", default="auto"
        Whether a gap says nothing about its value, or means that it is below a detection limit.

    Examples
    --------
    >>> gappy = np.where(np.eye(60, 50, dtype=bool), np.nan, study.X)
    >>> adalda.ADAM().fit(gappy, study.y).predict(gappy[:2]).tolist()
    ['control', 'disease']
    """

    _takes_gaps = True

    def __init__(
        self,
        scale: float = 1.0,
        lambda0: float = 1.0,
        shrinkage: float | str = "auto",
        standardize: bool = True,
        priors: Any = None,
        sample_size: str = "auto",
        missing: str = "auto",
    ) -> None:
        super().__init__(scale, lambda0, shrinkage, standardize, priors)
        self.sample_size = sample_size
        self.missing = missing

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features), with NaN for gaps, and class labels y."""
        self._check_parameters()
        matrix, labels, moments = self._read(X, y)
        filled, moments, steps = self._filled(matrix, labels, moments, self.missing)
        n = None
        if self.sample_size == "min_pair":
            n = min_pair_count(filled.seen()[:, moments.usable], labels)
        if n == 0:
            raise ValueError(
                "Two features are never seen together in one of the classes, so n*_min is 0. "
                'Use sample_size="auto", or drop the features with the most gaps.'
            )
        moments = moments.shrunk(self.shrinkage)
        return self._finish(moments, self._directions(moments, n), matrix, labels, steps)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter("sample_size", self.sample_size, "auto", "min_pair")
        check_parameter("missing", self.missing, "auto", "random", "censored")

    def _check_needs_no_samples(self) -> None:
        if self.sample_size == "min_pair" or self.missing == "censored":
            raise ValueError(
                "sample_size='min_pair' and missing='censored' need the samples. With moments, "
                "give n*_min as the counts, and estimate the means under your own censoring model."
            )
