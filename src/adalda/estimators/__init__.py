"""The scikit-learn front: validation and fitted attributes."""

from adalda.estimators.adaptive import ADAM, AdaLDA
from adalda.estimators.factor import FactorAdaLDA
from adalda.estimators.lpd import LPD, LPDCV

__all__ = ["ADAM", "LPD", "LPDCV", "AdaLDA", "FactorAdaLDA"]
