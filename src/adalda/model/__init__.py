"""A fitted model: its steps, its rule, its flags, and its file. NumPy only."""

from adalda.model.assessment import Assessment
from adalda.model.linear import LinearRule, softmax
from adalda.model.model import Model, load

__all__ = ["Assessment", "LinearRule", "Model", "load", "softmax"]
