"""Class log-likelihoods from held-out scores, with no more confidence than those bear out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from adalda.methods.coupling import coupled, tempered

# With no gap of this many standard errors, there is no signal.
_CHANCE = 2.0
# Each class is taken to hold this many wrong labels, so that separated classes give finite odds.
_DOUBT = 0.2
_OFFSET_PENALTY = 0.5


@dataclass(frozen=True, eq=False)
class Judge:
    """The labels, P contrasts (P, K) of class means, and the standard error of each."""

    labels: NDArray
    contrasts: NDArray
    errors: NDArray

    def moments(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        """Return the scores' class means, and their covariance within a class."""
        members = np.eye(self.contrasts.shape[1])[self.labels]
        means = members.T @ scores / members.sum(axis=0)[:, None]
        within = scores - means[self.labels]
        # A perfect separator's scores have no spread within a class.
        return means, within.T @ within / len(scores) + np.diag(1e-6 * scores.var(axis=0))

    def class_scores(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        """Return the weights (K, P) and offsets (K,) for held-out scores (n, P)."""
        means, covariance = self.moments(scores)
        variances, (P, K) = np.diag(covariance), self.contrasts.shape
        gaps = np.einsum("pk,kp->p", self.contrasts, means)
        t = gaps / np.maximum(np.sqrt(variances) * self.errors, 1e-300)
        # Held-out scores vary more by chance than independent ones, and the stack picks the best.
        belief = 1 - (_CHANCE**2 + np.log(P)) / max(t.max(), 1) ** 2
        if belief <= 0:
            return np.zeros((K, P)), np.zeros(K)
        weights, offsets = coupled(self.contrasts, means, variances, 1 - 1 / np.maximum(t, 1) ** 2)
        weights, offsets = tempered(weights, offsets, means, np.bincount(self.labels))
        slope, shifts = self._recalibration(scores @ weights.T + offsets)
        return belief * slope * weights, belief * (slope * offsets + shifts)

    def _recalibration(self, scores: NDArray) -> tuple[float, NDArray]:
        """Fit a slope and a shift for each class by log loss, since scores are seldom normal."""
        sizes, K = np.bincount(self.labels), scores.shape[1]
        doubt = (_DOUBT / (sizes + 2))[self.labels, None]
        targets = np.where(np.eye(K, dtype=bool)[self.labels], 1 - doubt, doubt / (K - 1))
        scores = scores - scores.mean(axis=1, keepdims=True)

        def loss(x: NDArray) -> tuple[float, NDArray]:
            logits = x[0] * scores + x[1:] + np.log(sizes)
            logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
            excess = np.exp(logits) - targets
            gradient = np.append(
                np.vdot(excess, scores), excess.sum(0) + 2 * _OFFSET_PENALTY * x[1:]
            )
            return _OFFSET_PENALTY * x[1:] @ x[1:] - np.vdot(targets, logits), gradient

        bounds = [(0.05, 2.0)] + [(None, None)] * K
        x = minimize(loss, np.eye(K + 1)[0], jac=True, bounds=bounds, tol=1e-12).x
        return x[0], x[1:]
