"""Running a classifier's own steps on stored data, and choosing them."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from adalda.model import LinearRule
from adalda.moments import Margins
from adalda.moments.censored import undetected_values
from adalda.prepare import Compression, Imputation, Preparation
from adalda.prepare.step import Transform
from adalda.storage import Matrix

_ROWS_SAMPLED = 2000


def shaped(X: Matrix, steps: Preparation) -> Matrix:
    """Return the prepared data less the image of zero, so that sparse data stays sparse."""
    if not steps.steps:
        return X
    return X.transformed(partial(_shifted, steps.transform(), _image_of_zero(steps, X.shape[1])))


def unshifted(rule: LinearRule, steps: Preparation) -> LinearRule:
    """Turn a rule for `shaped` data into one for the output of these steps on its panel."""
    shift = _image_of_zero(steps, len(rule.center))
    intercepts = rule.intercepts - rule.weights @ shift
    return replace(rule, intercepts=intercepts, center=rule.center + shift)


def with_imputation(steps: Preparation, X: Matrix) -> Preparation:
    """Add the step that reads each gap as a value below the detection limit."""
    shift = _image_of_zero(steps, X.shape[1])
    return steps.then(Imputation(undetected_values(shaped(X, steps)) + shift))


def compression(margins: Margins, skewness: float) -> Compression:
    """Bend each feature half a standard deviation from its mode, which skewness shifts."""
    knee = margins.sd / 2
    return Compression(margins.mean - np.clip(skewness, -1, 1) * knee, knee)


def skewness_if_heavy_tailed(X: Matrix, labels: NDArray, usable: NDArray) -> float | None:
    """Return the typical skewness within a class, or None if the tails pass as Gaussian."""
    rows = np.arange(0, len(labels), 1 + len(labels) // _ROWS_SAMPLED)
    Z, labels = X.sample_of_columns(usable)[rows], labels[rows]
    seen = ~np.isnan(Z)
    members = np.eye(labels.max() + 1)[labels]
    Z = np.where(seen, Z, 0.0)
    Z = (Z - members @ (members.T @ Z / np.maximum(members.T @ seen, 1))) * seen
    count, norm = seen.sum(axis=0), np.sqrt((Z**2).sum(axis=0))
    if not (informative := (norm > 0) & (count >= 8)).any():
        return None
    Z, count = Z[:, informative] / norm[informative], count[informative]
    squares = Z * Z
    excess = count * (squares * squares).sum(axis=0) - 3 * (count - 1) / (count + 1)
    # Correlated features share their outliers, so their mean kurtosis varies more.
    standard_error = np.sqrt(24 / count.mean() * np.mean(np.square(np.square(Z.T @ Z))))
    if excess.mean() < 0.3 + 4 * standard_error:
        return None
    return float(np.median(np.sqrt(count) * (squares * Z).sum(axis=0)))


def _image_of_zero(steps: Preparation, n_features: int) -> NDArray:
    return steps.apply(np.zeros((1, n_features)))[0]


def _shifted(transform: Transform, shift: NDArray, values: NDArray, columns: NDArray) -> NDArray:
    return transform(values.astype(np.float64), None, columns) - shift[columns]
