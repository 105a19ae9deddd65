"""From the whole rule to a panel that reproduces its scores, and the shorter ones inside it.

Which features enter is decided under a covariance of the strongest components alone, which one
sample cannot change. How many, and their weights, under the best estimate of the covariance.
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
from adalda.methods.factor.elimination import backward_elimination
from adalda.methods.factor.least_angle import least_angle
from adalda.methods.factor.projection import Projection
from adalda.methods.factor.scores import ScoreModel
from adalda.methods.factor.stack import Stack
from adalda.methods.factor.training import Training
from adalda.model import softmax

_MOST_SIZES_PRICED = 100
# Where the rule is never in doubt, all pairs of classes matter alike.
_LABEL_SMOOTHING = 0.02


@dataclass(frozen=True, eq=False)
class Panels:
    """A panel of k features, the most needed first. Any first few of them make a shorter one.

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
    """

    features: NDArray
    center: NDArray
    scale: NDArray
    root: NDArray
    coordinates: NDArray
    whole: ScoreModel
    seen: ScoreModel

    @classmethod
    def of(cls, stack: Stack, most: int, price: float, is_eligible: NDArray) -> Self:
        """Choose at most `most` features, each of which costs `price`."""
        training, Z, n_forced = stack.training, stack.training.Z, len(stack.training.forced)
        directions = _directions_that_matter(stack)
        W, whole = directions.T @ stack.weights, stack.score_model.combined(directions)
        scores = Z.scores(W)
        entrants = _order_of_entry(training, W, scores, most, is_eligible)

        # The classes lie only as far apart as held-out samples show.
        means = training.class_means(scores)
        kept = min(np.trace(whole.between) / max(whole.shares @ (means**2).sum(axis=1), 1e-300), 1)
        values = training.spectrum.values
        R = training.covariance_root(values / (values + training.spectrum.mean), kept)
        projection = Projection.of(training, R, entrants, W, scores)
        whitening = _power(projection.score_covariance, -0.5)
        whole = whole.combined(whitening)
        whole = whole.combined(_power(whole.within + whole.between, -0.5))

        def orthonormal(own: NDArray) -> tuple[NDArray, NDArray]:
            root = np.linalg.cholesky(projection.T[np.ix_(own, own)])
            covariances = projection.covariances[own] @ whitening
            return root, solve_triangular(root, covariances, lower=True, check_finite=False)

        price *= constants.PRICE_WITH_BATCHES if Z.has_batches else 1
        size = max(_best_size(orthonormal(np.arange(len(entrants)))[1], whole, price), n_forced)
        order = backward_elimination(
            projection.T[:size, :size], projection.covariances[:size], n_forced
        )
        columns = Z.columns(features := entrants[order])
        means = training.class_means(columns)
        columns -= training.members @ means
        within = columns.T @ columns / max(Z.dof + 1 - len(means), 1)
        center, scale = Z.center[features], 1 / Z.weight[features]
        seen = ScoreModel(means, within, training.sizes)
        return cls(features, center, scale, *orthonormal(order), whole, seen)

    @cached_property
    def errors(self) -> NDArray:
        """The error rate that the model predicts for the panel of each size from 1 to k."""
        return _errors_by_size(self.coordinates, self.whole)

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
        # The covariances seen are shrunk toward 0 by as many samples as there are features.
        covariance, n = self.seen.within[np.ix_(order, order)], self.whole.sizes.sum()
        variances = np.maximum(np.diag(covariance), LEAST_NOISE)
        covariance *= n / (n + len(order))
        np.fill_diagonal(covariance, variances)
        return Discriminant(*kept, by_class @ weights[order].T, offsets, covariance)


def _order_of_entry(
    training: Training, W: NDArray, scores: NDArray, most: int, is_eligible: NDArray
) -> NDArray:
    """Return features as least angle regression takes them, from a pool of the likeliest."""
    Z, spectrum, forced = training.Z, training.spectrum, training.forced
    ratios = constants.RELIABLE_EIGENVALUE * spectrum.mean / spectrum.values
    reliability = 1 / (1 + ratios**2) - constants.LEAST_RELIABILITY
    R = training.covariance_root(reliability[reliability > 0] / (1 - constants.LEAST_RELIABILITY))

    shared = Z.directions(R @ (R.T @ scores))
    merit = np.maximum(_shares_of_squares(shared + W), _shares_of_squares(W))
    merit[forced], merit[~is_eligible] = np.inf, -1
    size = max(training.pool_size(constants.PANEL_POOL), 2 * most, len(forced))
    pool = Z.leading(merit, min(size, int(is_eligible.sum())))

    projection = Projection.of(training, R, pool, W, scores)
    T, covariances = projection.T, projection.covariances
    if Z.has_batches:  # A feature that counts as noisier is scaled down, and so enters later.
        unit = np.sqrt(np.diag(T) / (Z.squares[pool] / Z.n))[:, None]
        T, covariances = T / unit / unit.T, covariances / unit
    return pool[least_angle(T, covariances, len(forced), most, constants.GREED)]


def _best_size(coordinates: NDArray, whole: ScoreModel, price: float) -> int:
    """Return the size with the least cost: that of its features, and of the error that it adds."""
    sizes, least = np.arange(1, len(coordinates) + 1), _error(whole.means @ whole.means.T, whole)
    lost = np.maximum(_errors_by_size(coordinates, whole) - least, 0)
    costs = price * sizes + (lost / constants.TOLERATED_LOSS) ** 3
    return round(softmax(-costs[None] / constants.SIZE_SOFTNESS)[0] @ sizes)


def _errors_by_size(coordinates: NDArray, whole: ScoreModel) -> NDArray:
    k, means = len(coordinates), whole.means @ coordinates.T
    stride = -(-k // _MOST_SIZES_PRICED)
    steps = np.pad(means, ((0, 0), (0, -k % stride))).reshape(len(means), -1, stride).swapaxes(0, 1)
    errors = _error(np.cumsum(steps @ steps.swapaxes(1, 2), axis=0), whole)
    return np.interp(np.arange(1, k + 1), stride * np.arange(1, len(errors) + 1), errors)


def _error(products: NDArray, whole: ScoreModel) -> NDArray:
    """Return the error rate for white features with class means M.

    `products` (..., K, K) is M M'. The covariance within a class is I - M' diag(shares) M.
    A class's errors toward each rival overlap, so they add as a root sum of squares.
    """
    shares, identity = whole.shares, np.eye(len(whole.shares))
    Q = np.linalg.solve(identity - products * shares, products)
    own = np.einsum("...kk->...k", Q)
    distances = np.sqrt(np.maximum(own[..., None] + own[..., None, :] - 2 * Q, 0))
    pairs = ndtr(-constants.TAIL_ALLOWANCE * distances / 2) * np.sqrt(np.outer(shares, shares))
    return np.linalg.norm(pairs * (1 - identity), axis=-1).sum(axis=-1)


def _directions_that_matter(stack: Stack) -> NDArray:
    """Return K - 1 combinations of the P scores, scaled by how far they move the probabilities."""
    by_class, offsets = stack.score_model.log_likelihoods()
    p = softmax(stack.held_out @ by_class.T + offsets + np.log(stack.score_model.shares))
    p = (1 - _LABEL_SMOOTHING) * p + _LABEL_SMOOTHING / p.shape[1]
    values, vectors = np.linalg.eigh(np.diag(p.mean(axis=0)) - p.T @ p / len(p))
    return by_class.T @ (vectors * values)[:, 1:]


def _shares_of_squares(A: NDArray) -> NDArray:
    squares = np.einsum("cj,cj->j", A, A)
    return squares / max(squares.sum(), 1e-300)


def _power(A: NDArray, exponent: float) -> NDArray:
    values, vectors = np.linalg.eigh(A)
    return (vectors * np.maximum(values, 1e-10 * values[-1] + 1e-200) ** exponent) @ vectors.T
