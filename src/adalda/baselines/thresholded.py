"""LDA with small correlations and small mean differences set to zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigvalsh

from adalda.baselines.base import Grid, TunedBaseline, differences, spread, strongest
from adalda.baselines.components import inverse_by_component
from adalda.learners.validation import check_parameter
from adalda.moments import Moments
from adalda.storage import Matrix

_N_CORRELATIONS, _N_CUTS = 5, 24  # The first threshold costs an inverse each, the second a product.
_STANDARD_ERRORS = 3  # Few correlations of independent features lie farther from zero.
_PER_LEADER = 4  # The pool has this many places for each strong feature, to hold its correlates.


@dataclass(eq=False, repr=False)
class ThresholdedLDA(TunedBaseline):
    """Fisher's rule after hard thresholds on the covariance and on the mean difference.

    Both act on standardised features. If the thresholded matrix is not safely positive definite,
    its diagonal is raised until it is. Attributes, `cv` and `priors` are as in `RegularizedLDA`.

    Parameters
    ----------
    correlation_threshold : "auto" or float, default="auto"
        Correlations of this size or less become zero. At 1 the features count as independent.
    mean_threshold : "auto" or float, default="auto"
        Mean differences of this many standard deviations or fewer become zero.
    max_correlated : int, default=400
        The most features whose correlations are used. Where there are more, these are the
        strongest ones and those most correlated with them. The rest count as independent.
    """

    correlation_threshold: float | str = "auto"
    mean_threshold: float | str = "auto"
    max_correlated: int = 400
    cv: int = 5
    priors: Any = None

    def _grid(self, moments: Moments) -> Grid:
        check_parameter("max_correlated", self.max_correlated, low=1, high=10_000, whole=True)
        noise = min(_STANDARD_ERRORS / np.sqrt(moments.sizes.sum()), 0.5)
        correlations = np.geomspace(1, noise, _N_CORRELATIONS)
        # Cut midway between two features, so as to keep about 1, 2, 3, 4, 6, ... and all of them.
        falling = np.sort(spread(moments))[::-1]
        kept = np.unique(np.geomspace(1, len(falling), _N_CUTS).astype(int))[:-1]
        means = np.append((falling[kept - 1] + falling[kept]) / 2, 0.0)
        return {
            "correlation_threshold": self._values("correlation_threshold", correlations, 0, 1),
            "mean_threshold": self._values("mean_threshold", means, 0),
        }

    def _path(self, X: Matrix, labels: NDArray, moments: Moments, grid: Grid) -> Iterator[NDArray]:
        D, size, pool = differences(moments), spread(moments), self._pool(moments)
        R = np.clip(moments.correlation.block(pool), -1, 1)
        for threshold in grid["correlation_threshold"]:
            invert = partial(_inverse, threshold=threshold, floor=moments.sizes.sum() ** -0.5)
            precision = inverse_by_component(R, threshold, invert)
            for cut in grid["mean_threshold"]:
                directions = D * (size > cut)
                directions[:, pool] = directions[:, pool] @ precision
                yield directions

    def _pool(self, moments: Moments) -> NDArray:
        if len(moments.scale) <= self.max_correlated:
            return np.arange(len(moments.scale))
        leaders = strongest(moments, 1 + self.max_correlated // _PER_LEADER)
        closeness = np.abs(moments.correlation.product(leaders, np.eye(len(leaders)))).max(axis=0)
        return np.argsort(-closeness, kind="stable")[: self.max_correlated]


@dataclass(eq=False, repr=False)
class IndependenceRule(TunedBaseline):
    """Diagonal LDA, or naive Bayes: `ThresholdedLDA` with no correlation and every feature.

    The direction has nothing to tune. The `cv` folds only set its slope and intercept.
    """

    cv: int = 5
    priors: Any = None

    def _grid(self, moments: Moments) -> Grid:
        return {}

    def _path(self, X: Matrix, labels: NDArray, moments: Moments, grid: Grid) -> Iterator[NDArray]:
        yield differences(moments)


def _inverse(R: NDArray, threshold: float, floor: float) -> NDArray:
    kept = R * (np.abs(R) > threshold)
    [least] = eigvalsh(kept, subset_by_index=(0, 0))
    return np.linalg.inv(kept + max(floor - least, 0) * np.eye(len(R)))
