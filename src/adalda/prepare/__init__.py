"""Named steps from a file's values to a rule's input, and the pipeline of them. NumPy only."""

from adalda.prepare.adjustment import Adjustment
from adalda.prepare.censoring import Censoring, CodeAsGaps, Imputation, ZerosAsGaps
from adalda.prepare.normalization import Normalization, SameNormalization
from adalda.prepare.preparation import Preparation
from adalda.prepare.rarity import Omission
from adalda.prepare.signatures import Signatures
from adalda.prepare.step import Step
from adalda.prepare.training_range import TrainingRange
from adalda.prepare.transforms import (
    Alignment,
    Compression,
    FlooredLogarithm,
    Logarithm,
    NormalScores,
)

STEPS = tuple(Step.__subclasses__())
"""Every step that a model file may name: those imported above."""

__all__ = [
    "STEPS",
    "Adjustment",
    "Alignment",
    "Censoring",
    "CodeAsGaps",
    "Compression",
    "FlooredLogarithm",
    "Imputation",
    "Logarithm",
    "NormalScores",
    "Normalization",
    "Omission",
    "Preparation",
    "SameNormalization",
    "Signatures",
    "Step",
    "TrainingRange",
    "ZerosAsGaps",
]
