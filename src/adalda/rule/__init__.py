"""A fitted rule: scores, probabilities, gaps at prediction and the model file. NumPy only."""

from adalda.rule.linear import LinearRule, softmax

__all__ = ["LinearRule", "softmax"]
