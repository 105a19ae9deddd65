"""Learning from samples: checks, the stages of each fit, and the fitted attributes.

Nothing here loads scikit-learn, unless the input needs converting or refusing in its words.
Each class is the base of the public one of the same name in `adalda.estimators`.
"""

from adalda.learners.adaptive import ADAM, AdaLDA
from adalda.learners.factor import FactorAdaLDA
from adalda.learners.lpd import LPD, LPDCV
from adalda.learners.preparer import Preparer
from adalda.learners.workflow import Workflow

__all__ = ["ADAM", "LPD", "LPDCV", "AdaLDA", "FactorAdaLDA", "Preparer", "Workflow"]
