"""How held-out scores are spread over the classes, and Fisher's rule on that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.labels import independent_counts
from adalda.methods.coupling import tempered
from adalda.methods.factor.constants import COVARIANCE_PRIOR_SAMPLES, TEMPERATURE
from adalda.methods.factor.training import Training


@dataclass(frozen=True, eq=False)
class ScoreModel:
    """Normal scores with `means` (K, P), which average to 0, and the covariance `within`."""

    means: NDArray
    within: NDArray
    sizes: NDArray

    @classmethod
    def of(cls, scores: NDArray, training: Training) -> Self:
        """Estimate it from held-out scores of shape (n, P)."""
        (n, P), sizes, contrasts = scores.shape, training.sizes, training.contrasts
        means = training.class_means(scores := training.Z.centered(scores))
        deviations = scores - training.members @ means
        within = deviations.T @ deviations / max(training.Z.dof + 1 - len(sizes), 1)
        # A perfect separator's scores have no spread within a class.
        variances = np.diag(within) + 1e-4 * scores.var(axis=0) + 1e-100
        pull = COVARIANCE_PRIOR_SAMPLES * P / (COVARIANCE_PRIOR_SAMPLES * P + n)
        within *= 1 - pull
        np.fill_diagonal(within, variances)

        # The means of a score are its own contrast's gap, and a rest that is mostly noise.
        shapes = (contrasts / sizes).T / (contrasts**2 @ (1 / sizes))
        gaps = np.einsum("pk,kp->p", contrasts, means)
        rest = means - shapes * gaps
        noise = (len(sizes) - 2) * variances / np.maximum(sizes @ rest**2, 1e-300)
        independent = independent_counts(training.labels, training.subjects.groups)
        # Each held-out score depends on the others' labels, which doubles the variance of a gap.
        errors = np.sqrt(2 * variances * (contrasts**2 @ (1 / independent / training.information)))
        james_stein = np.maximum(1 - noise, 0)
        return cls(shapes * errors * _positive(gaps / errors) + james_stein * rest, within, sizes)

    @property
    def shares(self) -> NDArray:
        return self.sizes / self.sizes.sum()

    @property
    def between(self) -> NDArray:
        return (self.means.T * self.shares) @ self.means

    def combined(self, A: NDArray) -> Self:
        """Return the model of scores @ A."""
        return type(self)(self.means @ A, A.T @ self.within @ A, self.sizes)

    def log_likelihoods(self) -> tuple[NDArray, NDArray]:
        """Return Fisher's weights (K, P) and offsets (K,), with no more confidence than is safe."""
        weights = np.linalg.solve(self.within, self.means.T).T / TEMPERATURE
        offsets = -(weights * self.means).sum(axis=1) / 2
        return tempered(weights, offsets, self.means, self.sizes)


def _positive(t: NDArray) -> NDArray:
    """Shrink a gap of t standard errors by t^2 / (1 + t^2), after a smooth max(t, 0)."""
    t = (t + np.sqrt(t * t + 1)) / 2
    return t**3 / (1 + t * t)
