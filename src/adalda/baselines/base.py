"""What the baselines share: from Fisher's directions to a rule, and tuning by cross-validation."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.estimators.base import LinearClassifier
from adalda.learners.validation import check_parameter
from adalda.methods.coupling import tempered
from adalda.methods.discriminant import Discriminant
from adalda.model import softmax
from adalda.moments import Moments, sample_moments
from adalda.names import listing
from adalda.resampling.folds import masked_labels
from adalda.storage import Matrix

Grid = dict[str, NDArray]
"""The values to try for each parameter, the most regularised first."""

# A score that separates the classes has no variance within them. It gets this share of its total.
_LEAST_VARIANCE = 1e-4
# Brier scores that agree to this many places are a tie, whatever the order of the sums.
_PLACES = 9


def differences(moments: Moments) -> NDArray:
    """Return each later class's standardised mean less the first's, of shape (K - 1, p)."""
    return np.array([moments.difference([0], k) for k in range(1, len(moments.sizes))])


def spread(moments: Moments) -> NDArray:
    """Return each feature's largest standardised difference between two class means."""
    return np.ptp(np.vstack([np.zeros(len(moments.scale)), differences(moments)]), axis=0)


def strongest(moments: Moments, count: int) -> NDArray:
    """Return up to `count` features, in falling order of `spread`."""
    return np.argsort(-spread(moments), kind="stable")[:count]


class Baseline(LinearClassifier):
    """A classifier whose weights may cover every feature."""

    def _finish(
        self, X: Matrix, center: NDArray, scale: NDArray, weights: NDArray, offsets: NDArray
    ) -> Self:
        """Adopt the log-likelihoods ``(x - center) / scale @ weights.T + offsets``."""
        found = Discriminant(np.arange(len(center)), center, scale, weights, offsets, None)
        self._adopt(found, X.shape[0], X)
        return self

    def _report_directions(self, directions: NDArray) -> None:
        self.direction_ = directions[0] if len(directions) == 1 else directions


class TunedBaseline(Baseline):
    """Directions from a regularised covariance, with the setting chosen by cross-validation.

    Regularising distorts a score's scale, and with it the pull of the priors. So each setting's
    slope and intercept come from its held-out scores, and the least Brier score then wins. In a
    tie the more regularised setting wins.
    """

    cv: int
    __metadata_request__fit = {"groups": True}  # noqa: RUF012  scikit-learn's own convention.

    def _grid(self, moments: Moments) -> Grid:
        raise NotImplementedError

    def _path(self, X: Matrix, labels: NDArray, moments: Moments, grid: Grid) -> Iterator[NDArray]:
        """Yield standardised directions (K - 1, p) for each setting, the last name fastest.

        Rows with a negative label are held out.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to X and class labels y. Samples with the same entry in `groups` share a fold."""
        check_parameter("cv", self.cv, low=2, whole=True)
        matrix, labels, moments = self._read(X, y)
        if (single := moments.sizes == 1).any():
            raise ValueError(
                f"Class {listing(self.classes_[single])} has 1 sample, which cannot be "
                "cross-validated. Leave it out."
            )
        grid = self._grid(moments)
        center = moments.sizes @ moments.means / len(labels)
        held_out = self._held_out_scores(matrix, labels, self._groups(X, groups, len(labels)), grid)
        fits = [_calibrate(scores, labels, self.priors_) for scores in held_out]
        best = int(np.argmin([loss for loss, _, _ in fits]))

        setting = list(product(*grid.values()))[best]
        self.best_params_ = {name: value.item() for name, value in zip(grid, setting, strict=True)}
        only = {name: np.array([value]) for name, value in self.best_params_.items()}
        [directions] = self._path(matrix, labels, moments, only)
        self._report_directions(directions / moments.scale)
        _, weights, offsets = fits[best]
        weights = weights @ _unit_separation(directions, moments)
        return self._finish(matrix, center, moments.scale, weights, offsets)

    def _held_out_scores(self, X: Matrix, labels: NDArray, groups: Any, grid: Grid) -> NDArray:
        """Return scores of shape (n_settings, n_samples, K - 1), each from a fit without it."""
        K, shares = len(self.classes_), np.bincount(labels) / len(labels)
        scores = np.zeros((len(labels), (K - 1) * len(list(product(*grid.values())))))
        for test, training in masked_labels(labels, self.cv, groups):
            moments = sample_moments(X, training, K)
            if not moments.sizes.all():
                raise ValueError(
                    f"Class {listing(self.classes_[moments.sizes == 0])} has too few groups to be "
                    "cross-validated. Leave it out."
                )
            path = [_unit_separation(B, moments) for B in self._path(X, training, moments, grid)]
            scores[test] = X.product(np.vstack(path) / moments.scale, shares @ moments.means)[test]
        return scores.reshape(len(labels), -1, K - 1).transpose(1, 0, 2)

    def _values(self, name: str, automatic: Any, low: float, high: float = np.inf) -> NDArray:
        """Return the parameter's one given value, or else the automatic ones."""
        value = getattr(self, name)
        check_parameter(name, value, "auto", low=low, high=high)
        return np.asarray(automatic if isinstance(value, str) else [value])


def _unit_separation(directions: NDArray, moments: Moments) -> NDArray:
    """Scale directions so that scores are comparable from fold to fold."""
    return directions / (abs((directions * differences(moments)).sum()) or 1.0)


def _calibrate(scores: NDArray, labels: NDArray, priors: NDArray) -> tuple[float, NDArray, NDArray]:
    """Fit Fisher's rule to held-out scores. Return its Brier score, weights and offsets."""
    sizes, members = np.bincount(labels), np.eye(len(priors))[labels]
    means = members.T @ scores / sizes[:, None]
    residuals = scores - means[labels]
    covariance = residuals.T @ residuals / len(labels)
    covariance += np.diag(_LEAST_VARIANCE * scores.var(axis=0) + 1e-12)
    weights, offsets = _fisher(means, covariance, sizes)
    if np.trace(means[1:] - means[0]) <= 0:  # Held out, the classes swap places: it is noise.
        weights, offsets = 0 * weights, 0 * offsets
    misses = softmax(scores @ weights.T + offsets + np.log(priors)) - members
    return round((priors / sizes)[labels] @ (misses**2).sum(axis=1), _PLACES), weights, offsets


def _fisher(means: NDArray, covariance: NDArray, sizes: NDArray) -> tuple[NDArray, NDArray]:
    """Return the weights (K, c) and offsets (K,) of Fisher's rule on c scores, before priors."""
    c, center = means.shape[1], sizes @ means / sizes.sum()
    share = (c - 1) / (c - 1 + sizes.sum())
    steadied = (1 - share) * covariance + share * np.diag(np.diag(covariance))
    weights = np.linalg.solve(steadied, (means - center).T).T
    return tempered(weights, -((means + center) * weights).sum(axis=1) / 2, means, sizes)
