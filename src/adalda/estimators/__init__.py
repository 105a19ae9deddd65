"""The scikit-learn front: the learners, with its parameters, tags and methods of prediction."""

from adalda.estimators.classifiers import ADAM, LPD, LPDCV, AdaLDA, FactorAdaLDA
from adalda.estimators.preparer import Preparer
from adalda.estimators.workflow import Workflow

__all__ = ["ADAM", "LPD", "LPDCV", "AdaLDA", "FactorAdaLDA", "Preparer", "Workflow"]
