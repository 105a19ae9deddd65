"""Regressing the whole rule's scores on a few features, as if on endless new samples.

This is projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020). The training
samples alone would give back their own noise, so the covariance of the standardised features Z is
modelled as  F'F + diag(unique),  where F = R'Z keeps a share of each principal component.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.methods.discriminant import LEAST_NOISE
from adalda.methods.factor import constants
from adalda.methods.factor.training import Training


@dataclass(frozen=True, eq=False)
class Projection:
    """The modelled moments of m features and c scores.

    Attributes
    ----------
    T : ndarray of shape (m, m)
        The covariance of the features.
    covariances : ndarray of shape (m, c)
    score_covariance : ndarray of shape (c, c)
    """

    T: NDArray
    covariances: NDArray
    score_covariance: NDArray

    @classmethod
    def of(
        cls, training: Training, R: NDArray, features: NDArray, W: NDArray, scores: NDArray
    ) -> Self:
        """`scores` are Z W', and R comes from `Training.covariance_root`."""
        columns, variances = training.Z.columns(features), training.Z.squares / training.Z.n
        F, G = R.T @ columns, R.T @ scores
        unique = np.maximum(variances[features] - (F * F).sum(axis=0), LEAST_NOISE)
        uniques = variances * np.median(unique / variances[features])
        uniques[features] = unique
        # A feature whose effect varies between batches counts as noisier.
        unique += constants.DISAGREEMENT_WEIGHT * training.disagreement(columns)
        T = F.T @ F
        T.flat[:: len(T) + 1] += unique
        own = uniques * W
        return cls(T, F.T @ G + own[:, features].T, G.T @ G + own @ W.T)
