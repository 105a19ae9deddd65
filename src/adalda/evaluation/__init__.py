"""How well a classifier will do on new samples, with all of its learning inside the folds."""

from adalda.data import Study
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.result import Evaluation
from adalda.evaluation.run import evaluate, learn_threshold
from adalda.resampling.schemes import CrossValidation, LeaveOneBatchOut, SeparateTest

Cohort = Study
"""A study, by its name in validation: the training cohort, and the test cohort."""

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
