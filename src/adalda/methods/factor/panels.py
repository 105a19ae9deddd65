"""From the whole rule to nested panels that reproduce its scores.

This is projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020). The scores are
regressed on the features, under a covariance in which weak components count as noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from adalda.methods.discriminant import LEAST_NOISE, Discriminant
from adalda.methods.factor import constants
from adalda.methods.factor.least_angle import least_angle
from adalda.methods.factor.scores import ScoreModel
from adalda.methods.factor.stack import Stack
from adalda.model import softmax

_MOST_SIZES_PRICED = 100
# Where the rule is never in doubt, all pairs of classes matter alike.
_LABEL_SMOOTHING = 0.02


@dataclass(frozen=True, eq=False)
class Panels:
    """k features in the order of entry. Any first few of them make a panel.

    Attributes
    ----------
    features, center, scale : ndarray of shape (k,)
    root : ndarray of shape (k, k)
        The Cholesky factor of their modelled covariance, which makes them orthonormal.
    coordinates : ndarray of shape (k, K - 1)
        Of the whole rule's scores, whitened, on the orthonormal features.
    whole : ScoreModel
        Of those scores in new samples.
    seen : ScoreModel
        Of the features in the training samples.
    within : ndarray of shape (k, k)
        Their modelled covariance within a class.
    """

    features: NDArray
    center: NDArray
    scale: NDArray
    root: NDArray
    coordinates: NDArray
    whole: ScoreModel
    seen: ScoreModel
    within: NDArray

    @classmethod
    def of(cls, stack: Stack, most: int, is_eligible: NDArray) -> Self:
        training, Z, forced = stack.training, stack.training.Z, stack.training.forced
        spectrum, K = training.spectrum, len(training.sizes)
        directions = _directions_that_matter(stack)
        W = directions.T @ stack.weights
        scores = Z.scores(W)

        # The modelled covariance is F'F + diag(noise), with F = root'Z.
        ratios = constants.RELIABLE_EIGENVALUE * spectrum.mean / spectrum.values
        reliability = 1 / (1 + ratios**2) - constants.LEAST_RELIABILITY
        root = training.covariance_root(
            reliability[reliability > 0] / (1 - constants.LEAST_RELIABILITY)
        )
        shared = Z.directions(root @ (on_root := root.T @ scores))
        merit = np.maximum(_shares_of_squares(shared + W), _shares_of_squares(W))
        merit[forced], merit[~is_eligible] = np.inf, -1
        size = max(training.pool_size(constants.PANEL_POOL), 2 * most, len(forced))
        pool = Z.leading(merit, min(size, int(is_eligible.sum())))
        columns, variances = Z.columns(pool), Z.squares / Z.n
        F = root.T @ columns
        unique = np.maximum(variances[pool] - (F * F).sum(axis=0), LEAST_NOISE)
        noise = variances * np.median(unique / variances[pool])
        noise[pool] = unique

        # A feature whose effect varies between batches is noisier, and so enters later.
        doubt = constants.DISAGREEMENT_WEIGHT * training.disagreement(columns)
        unit = np.sqrt(1 + doubt / variances[pool])
        T = (scaled := F / unit).T @ scaled
        T.flat[:: len(T) + 1] += (unique + doubt) / unit**2
        covariances = ((shared + noise * W)[:, pool] / unit).T
        order, factor, coordinates = least_angle(T, covariances, len(forced), most, constants.GREED)
        factor *= unit[order, None]

        whitening = _power(on_root.T @ on_root + (noise * W) @ W.T, -0.5)
        whole = stack.score_model.combined(directions @ whitening)
        whole = whole.combined(_power(whole.within + whole.between, -0.5))
        features, columns, F = pool[order], columns[:, order], F[K:, order]
        means = training.class_means(columns)
        columns -= training.members @ means
        seen = ScoreModel(means, columns.T @ columns / max(Z.dof + 1 - K, 1), training.sizes)
        within, scale = F.T @ F + np.diag(unique[order]), 1 / Z.weight[features]
        coordinates = coordinates @ whitening
        return cls(features, Z.center[features], scale, factor, coordinates, whole, seen, within)

    @cached_property
    def errors(self) -> NDArray:
        """The error rate that the model predicts for the panel of each size from 1 to k."""
        k, means = len(self.features), self.whole.means @ self.coordinates.T
        stride = -(-k // _MOST_SIZES_PRICED)
        steps = (
            np.pad(means, ((0, 0), (0, -k % stride))).reshape(len(means), -1, stride).swapaxes(0, 1)
        )
        errors = _error(np.cumsum(steps @ steps.swapaxes(1, 2), axis=0), self.whole.shares)
        return np.interp(np.arange(1, k + 1), stride * np.arange(1, len(errors) + 1), errors)

    def best_size(self, price: float) -> int:
        """Return the size with the least cost, where each feature costs `price`."""
        sizes, means = np.arange(1, len(self.features) + 1), self.whole.means
        lost = np.maximum(self.errors - _error(means @ means.T, self.whole.shares), 0)
        unexplained = 1 - np.cumsum((self.coordinates**2).mean(axis=1))
        costs = price * sizes + (lost / constants.TOLERATED_LOSS) ** 3
        costs += (unexplained / constants.TOLERATED_VARIANCE) ** 3
        return round(softmax(-costs[None] / constants.SIZE_SOFTNESS)[0] @ sizes)

    def discriminant(self, size: int) -> Discriminant:
        """Return the rule on the first features, calibrated by how much of the whole they keep."""
        own, coordinates = slice(size), self.coordinates[:size]
        U, correlations, Vt = np.linalg.svd(coordinates, full_matrices=False)
        weights = solve_triangular(
            self.root[own, own], U, lower=True, trans="T", check_finite=False
        )
        # The panel's canonical scores have unit variance, and keep `correlations` of each gap.
        means = self.whole.means @ Vt.T * correlations
        between = (means.T * self.whole.shares) @ means
        new = ScoreModel(means, np.eye(len(between)) - between, self.whole.sizes)
        # In new samples the spread within a class gains about half of what the gaps lose.
        seen = self.seen.combined(np.pad(weights, ((0, len(self.features) - len(weights)), (0, 0))))
        spread = seen.within + seen.between / 2 + 1e-6 * np.eye(len(between))
        new = new.combined(_power(new.within + new.between / 2, -0.5) @ _power(spread, 0.5))

        by_class, offsets = new.log_likelihoods()
        order = np.argsort(self.features[own])
        kept = self.features[order], self.center[order], self.scale[order]
        # The covariance seen, shrunk toward the modelled one by twice as many samples as features.
        trust, block = (n := self.whole.sizes.sum()) / (n + 2 * len(order)), np.ix_(order, order)
        covariance = trust * self.seen.within[block] + (1 - trust) * self.within[block]
        return Discriminant(*kept, by_class @ weights[order].T, offsets, covariance)


def _directions_that_matter(stack: Stack) -> NDArray:
    """Return K - 1 combinations of the P scores, scaled by how far they move the probabilities."""
    by_class, offsets = stack.score_model.log_likelihoods()
    p = softmax(stack.held_out @ by_class.T + offsets + np.log(stack.score_model.shares))
    p = (1 - _LABEL_SMOOTHING) * p + _LABEL_SMOOTHING / p.shape[1]
    values, vectors = np.linalg.eigh(np.diag(p.mean(axis=0)) - p.T @ p / len(p))
    return by_class.T @ (vectors * values)[:, 1:]


def _error(products: NDArray, shares: NDArray) -> NDArray:
    """Sum the errors between all pairs of classes, for white features with class means M.

    `products` (..., K, K) is M M'. The covariance within a class is I - M' diag(shares) M.
    """
    Q = np.linalg.solve(np.eye(len(shares)) - products * shares, products)
    a, b = np.triu_indices(len(shares), 1)
    distances = np.sqrt(np.maximum(Q[..., a, a] + Q[..., b, b] - 2 * Q[..., a, b], 0))
    return ndtr(-constants.TAIL_ALLOWANCE * distances / 2) @ (2 * np.sqrt(shares[a] * shares[b]))


def _shares_of_squares(A: NDArray) -> NDArray:
    squares = np.einsum("cj,cj->j", A, A)
    return squares / max(squares.sum(), 1e-300)


def _power(A: NDArray, exponent: float) -> NDArray:
    values, vectors = np.linalg.eigh(A)
    return (vectors * np.maximum(values, 1e-10 * values[-1] + 1e-200) ** exponent) @ vectors.T
