"""The scikit-learn front: validation and fitted attributes."""

from adalda.estimators.adaptive import ADAM, AdaLDA
from adalda.estimators.factor import FactorAdaLDA
from adalda.estimators.lpd import LPD, LPDCV
from adalda.estimators.preparer import Preparer
from adalda.estimators.workflow import Workflow

__all__ = ["ADAM", "LPD", "LPDCV", "AdaLDA", "FactorAdaLDA", "Preparer", "Workflow"]
