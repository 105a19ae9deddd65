"""Learned transforms, normalisation and adjustment. NumPy only."""

from adalda.prepare.adjustment import Adjustment, Covariates
from adalda.prepare.normalization import Normalization
from adalda.prepare.preparation import Preparation
from adalda.prepare.preparer import Preparer

__all__ = ["Adjustment", "Covariates", "Normalization", "Preparation", "Preparer"]
