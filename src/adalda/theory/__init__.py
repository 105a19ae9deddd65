"""Gaussian models, gaps, exact risks and minimax rates. NumPy and SciPy only."""

from adalda.data.pairs import min_pair_count
from adalda.theory.covariances import (
    Autoregressive,
    Blocks,
    Covariance,
    Dense,
    Equicorrelated,
    Factors,
    Identity,
    Scaled,
    SparsePrecision,
)
from adalda.theory.gaps import MECHANISMS, BlockGaps, CensoredGaps, Gaps, RandomGaps
from adalda.theory.models import STRUCTURES, GaussianModel, sparse_model
from adalda.theory.rates import (
    MaskClassCheck,
    excess_risk_rate,
    in_mask_class,
    in_model_class,
    l2_rate,
)
from adalda.theory.risks import bayes_risk, disagreement, excess_risk, l2_error, risk

__all__ = [
    "MECHANISMS",
    "STRUCTURES",
    "Autoregressive",
    "BlockGaps",
    "Blocks",
    "CensoredGaps",
    "Covariance",
    "Dense",
    "Equicorrelated",
    "Factors",
    "Gaps",
    "GaussianModel",
    "Identity",
    "MaskClassCheck",
    "RandomGaps",
    "Scaled",
    "SparsePrecision",
    "bayes_risk",
    "disagreement",
    "excess_risk",
    "excess_risk_rate",
    "in_mask_class",
    "in_model_class",
    "l2_error",
    "l2_rate",
    "min_pair_count",
    "risk",
    "sparse_model",
]
