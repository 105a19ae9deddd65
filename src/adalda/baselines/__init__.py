"""The classical rules that AdaLDA is set against, as scikit-learn estimators."""

from adalda.baselines.fisher import FisherRule, PlugInLDA
from adalda.baselines.precision import CovarianceRegularizedLDA
from adalda.baselines.regularized import RegularizedLDA
from adalda.baselines.thresholded import IndependenceRule, ThresholdedLDA

__all__ = [
    "CovarianceRegularizedLDA",
    "FisherRule",
    "IndependenceRule",
    "PlugInLDA",
    "RegularizedLDA",
    "ThresholdedLDA",
]
