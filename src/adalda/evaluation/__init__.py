"""How well a classifier will do on new samples, with all of its learning inside the folds."""

from adalda.evaluation.cohort import Cohort
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.result import Evaluation
from adalda.evaluation.run import evaluate, learn_threshold
from adalda.evaluation.schemes import CrossValidation, LeaveOneBatchOut, SeparateTest

__all__ = [
    "Cohort",
    "CrossValidation",
    "Estimate",
    "Evaluation",
    "LeaveOneBatchOut",
    "SeparateTest",
    "evaluate",
    "learn_threshold",
]
