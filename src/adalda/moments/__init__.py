"""Class means, scales, counts and a covariance, from data or as given."""

from adalda.moments.covariance import Explicit, Shrunk
from adalda.moments.margins import Margins
from adalda.moments.moments import Moments
from adalda.moments.sample import given_moments, sample_moments

__all__ = [
    "Explicit",
    "Margins",
    "Moments",
    "Shrunk",
    "given_moments",
    "sample_moments",
]
