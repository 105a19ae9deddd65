"""A fitted rule: scores, probabilities, gaps at prediction and the model file. NumPy only."""

from adalda.rule.linear import LinearRule, softmax
from adalda.rule.model import Assessment, Model, load

__all__ = ["Assessment", "LinearRule", "Model", "load", "softmax"]
