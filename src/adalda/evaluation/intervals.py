"""95% intervals, from the number of independent samples and never from the number of repeats."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtrit

_Z = float(ndtri(0.975))

# A fit on all samples may set the classes this much farther apart than one on four fifths.
_LEARNING = (5 / 4) ** 0.5
# Where features are only just found, that gain varies much between studies, and at chance there is
# none. So on the way up, at these true AUCs, the variance is this many times the usual.
_UPWARD_INFLATION = (0.5, 0.7), (1.2, 3.0)
# Without signal, simulated studies had up to 1.4 times the usual variance, over three repeats.
MOST_INFLATION = 1.5
# Until the errors say otherwise, replicates agree this closely, and the sides of a pair are
# independent. That counts as this many errors.
_USUAL_AGREEMENT, _PRIOR_ERRORS = 0.6, 3


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "undefined"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def inflation(auc: float) -> float:
    """Return the variance of a cross-validated mean, relative to that of independent predictions.

    Sample i helps to score j, and j to score i. Without signal their outcomes go together, which
    adds variance. With a strong signal no one sample moves the fit, and they do not.
    """
    return float(np.interp(auc, [0.5, 1], [MOST_INFLATION, 1]))


def intraclass_correlation(outcomes: NDArray, cells: NDArray) -> float:
    """Estimate how closely outcomes between 0 and 1 agree within a cell."""
    sizes, rate = np.bincount(cells), outcomes.mean()
    deviations, pairs = outcomes - rate, sizes @ (sizes - 1)
    if not (pairs and 0 < rate < 1):
        return _USUAL_AGREEMENT
    products = (np.bincount(cells, deviations) ** 2).sum() - deviations @ deviations
    seen = np.clip(products / pairs / max(outcomes.var(), 1e-12), 0, 1)
    errors = len(sizes) * min(rate, 1 - rate)
    return float((errors * seen + _PRIOR_ERRORS * _USUAL_AGREEMENT) / (errors + _PRIOR_ERRORS))


def pairing_effect(outcomes: NDArray, classes: NDArray, cells: NDArray, units: NDArray) -> float:
    """Estimate the design effect of subjects that have several classes, or return 1 if none has.

    It is the variance of a mean that is robust to dependence within units, over that within
    cells. A subject that scores high on both sides seldom errs on both, which brings it below 1.
    """
    rates = np.bincount(classes, outcomes)[classes] / np.bincount(classes)[classes]
    by_unit, by_cell = (np.sum(np.bincount(c, outcomes - rates) ** 2) for c in (units, cells))
    if np.isclose(by_cell, 0) or len(np.unique(units)) == cells.max() + 1:
        return 1.0
    errors = (cells.max() + 1) * min(outcomes.mean(), 1 - outcomes.mean())
    return float((errors * by_unit / by_cell + _PRIOR_ERRORS) / (errors + _PRIOR_ERRORS))


def effective_size(units: NDArray, agreement: float = 1.0, weights: NDArray | None = None) -> float:
    """Return Kish's effective sample size, where outcomes within a unit have this correlation."""
    weights = np.ones(len(units)) if weights is None else weights
    totals = np.bincount(units, weights)
    return float(
        weights.sum() ** 2 / (agreement * totals @ totals + (1 - agreement) * weights @ weights)
    )


def proportion(value: float, size: float) -> Estimate:
    """Wilson's score interval."""
    pull = _Z**2 / size
    center = (value + pull / 2) / (1 + pull)
    half = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([center - half, center + half], [0, value], [value, 1])
    return Estimate(float(value), float(low), float(high))


def error_rate(value: float, size: float, is_cross_validated: bool) -> Estimate:
    """Wilson's interval. After cross-validation its lower limit allows for training on all."""
    plain = proportion(value, size)
    if not is_cross_validated:
        return plain
    return replace(plain, low=min(plain.low, _after_learning(plain.low)))


def mean(values: NDArray, units: NDArray, inflation: float) -> Estimate:
    """Student's interval, with a variance that is robust to dependence within units."""
    codes = np.unique(units, return_inverse=True)[1]
    value, count = float(values.mean()), codes.max() + 1
    if count < 2:
        return Estimate(value, -np.inf, np.inf)
    totals = np.bincount(codes, values - value)
    variance = inflation * count / (count - 1) * (totals**2).sum() / len(values) ** 2
    half = float(stdtrit(count - 1, 0.975) * np.sqrt(variance))
    return Estimate(value, value - half, value + half)


def positive_mean(values: NDArray, units: NDArray, inflation: float) -> Estimate:
    """`mean` on the log scale, which suits a skewed loss."""
    plain = mean(values, units, inflation)
    ratio = float(np.exp((plain.high - plain.value) / plain.value)) if plain.value > 0 else 1.0
    return Estimate(plain.value, plain.value / ratio, plain.value * ratio)


def area(value: float, sizes: NDArray, is_cross_validated: bool) -> Estimate:
    """A score interval for the AUC, which unlike DeLong's keeps its width at an AUC of 1.

    The variance is Hanley and McNeil's in Newcombe's symmetric form. `sizes` has a row for each
    class: its effective size, and that of the rest. K classes give K - 1 free comparisons.
    """
    (m, n), inside = sizes.T, float(np.clip(value, 1e-9, 1 - 1e-9))

    def excess(theta: float) -> float:
        shape = (1 - theta) / (2 - theta) + theta / (1 + theta)
        factor = np.interp(theta, *_UPWARD_INFLATION) if theta > inside else inflation(theta)
        factor = factor if is_cross_validated else 1.0
        variances = theta * (1 - theta) * (1 + ((m + n) / 2 - 1) * shape) / (m * n)
        return (theta - value) ** 2 - _Z**2 * factor * variances.mean() / (len(sizes) - 1)

    low = brentq(excess, 0, inside) if value > 0 else 0.0
    high = brentq(excess, inside, 1) if value < 1 else 1.0
    if is_cross_validated and high > 0.5:
        high = _after_learning(high)
    return Estimate(float(value), low, high)


def _after_learning(value: float) -> float:
    """Return a Gaussian error or AUC once the classes are `_LEARNING` times as far apart."""
    return float(ndtr(_LEARNING * ndtri(value)))
