"""The range of LPD's tolerance, and its cross-validated error."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from adalda.methods.calibration import calibrated
from adalda.methods.programs import lpd_path, program_pairs
from adalda.moments import Moments, sample_moments
from adalda.solver import Status
from adalda.storage import Matrix

# The grid ends before more features than this exceed the tolerance, which only adds noise.
_MOST_OVER = 400


def noise_level(moments: Moments, standardize: bool) -> float:
    """Return the typical largest |d_j| between two classes that do not differ."""
    level = np.sqrt(2 * moments.log_p * np.sort(1 / moments.sizes)[-2:].sum())
    scales = moments.scale[moments.usable]
    return float(level if standardize or not len(scales) else level * np.sqrt(np.mean(scales**2)))


def tolerance_grid(moments: Moments, standardize: bool, size: int) -> NDArray:
    """Spread tolerances evenly in logarithm, from the empty rule to well inside the noise."""
    unit = 1.0 if standardize else np.where(moments.usable, moments.scale, 0)
    pairs = program_pairs(len(moments.sizes))
    d = np.sort(np.max([np.abs(moments.difference(*pair) * unit) for pair in pairs], axis=0))
    largest = d[-1] or 1.0
    smallest = max(
        0.55 * noise_level(moments, standardize), d[-_MOST_OVER:][0] * (len(d) > _MOST_OVER)
    )
    smallest = np.clip(smallest, largest / 1000, largest / 1.5)
    # A perfect separator makes the largest difference huge, and the range above the rest is idle.
    return np.geomspace(min(largest, 30 * smallest), smallest, size + 1)[1:]


def held_out_errors(
    X: Matrix,
    labels: NDArray,
    folds: Iterable[tuple[NDArray, NDArray]],
    tolerances: NDArray,
    priors: NDArray,
    shrinkage: float | str,
    standardize: bool,
) -> NDArray:
    """Return the error at each of the falling tolerances, with classes weighted by the priors."""
    errors, cost = np.zeros(len(tolerances)), (priors / np.bincount(labels))[labels]
    for test, training in folds:
        moments = sample_moments(X, training, len(priors)).shrunk(shrinkage)
        for step, directions in enumerate(lpd_path(moments, list(tolerances), standardize)):
            if any(direction.solution.status != Status.OPTIMAL for direction in directions):
                errors[step:] = np.inf
                break
            predicted = (calibrated(moments, directions).scores(X) + np.log(priors)).argmax(axis=1)
            errors[step] += cost[test] @ (predicted != labels)[test]
    return errors.round(12)
