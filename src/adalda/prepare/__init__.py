"""Named steps from a file's values to a rule's input, and the pipeline of them. NumPy only."""

from adalda.prepare.adjustment import Adjustment
from adalda.prepare.censoring import Imputation, ZerosAsGaps
from adalda.prepare.normalization import Normalization
from adalda.prepare.preparation import Preparation
from adalda.prepare.step import Step
from adalda.prepare.training_range import TrainingRange
from adalda.prepare.transforms import Compression, Logarithm

STEPS: tuple[type[Step], ...] = (
    ZerosAsGaps,
    Normalization,
    Logarithm,
    Adjustment,
    TrainingRange,
    Compression,
    Imputation,
)
"""Every step that a model file may name."""

__all__ = [
    "STEPS",
    "Adjustment",
    "Compression",
    "Imputation",
    "Logarithm",
    "Normalization",
    "Preparation",
    "Step",
    "TrainingRange",
    "ZerosAsGaps",
]
