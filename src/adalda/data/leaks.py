"""Signs that a study's classes can be told apart for the wrong reason."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from adalda.data.labels import empty_rows
from adalda.data.study import Study
from adalda.data.vocabulary import BATCHES
from adalda.names import folded

# The share of a class that a covariate explains when it splits two classes 75:25 and 25:75.
_CONFOUNDED = 0.25
# A copy of the label that was left in a table stands this near to one of its ends.
_EDGE = 5
_FEWEST_SAMPLES = 10


def warn_of_leaks(study: Study, handled: Sequence[str]) -> None:
    """Name a confounded batch that is not `handled`, and a feature that repeats the label."""
    known = set(map(folded, [study.label or "", *handled]))
    for name, cells in study.columns.items():
        if name in BATCHES and folded(name) not in known and not empty_rows(cells):
            consequence = "The panel may measure it, and not the class."
            warn_if_confounded(name, study.levels(name), study.y, consequence)
    if not isinstance(study.X, np.ndarray) or len(study) < _FEWEST_SAMPLES:
        return
    positions = range(study.X.shape[1])
    for j in sorted({*positions[:_EDGE], *positions[-_EDGE:]}):
        values = study.X[:, j].tolist()
        if len(set(values)) == len(set(zip(values, study.y, strict=True))) == len(study.classes):
            warnings.warn(
                f"{study.features[j]!r} has one value for each class. If it is the label in "
                "another form, leave it out (`exclude=`).",
                stacklevel=3,
            )


def warn_if_confounded(name: str, column: NDArray, y: NDArray, consequence: str) -> None:
    if (share := confounding(column, y)) >= _CONFOUNDED:
        warnings.warn(
            f"{name!r} is confounded with the class: it explains {share:.0%} of who is in which. "
            f"{consequence}",
            stacklevel=4,
        )


def confounding(column: NDArray, y: NDArray) -> float:
    """Return the largest adjusted R^2 of a class's indicator on numbers or on categories."""
    members = (y[:, None] == np.unique(y)).astype(float)
    members -= members.mean(axis=0)
    if column.dtype.kind == "f":
        design = np.nan_to_num(column - np.nanmean(column))[:, None]
    else:
        design = (column[:, None] == np.unique(column)).astype(float)
    spare = len(members) - max(2, design.shape[1])
    if spare < design.shape[1] or not members.any():
        return 0.0
    residuals = members - design @ np.linalg.lstsq(design, members, rcond=None)[0]
    return float(1 - (residuals.var(axis=0) / members.var(axis=0)).min() * (len(y) - 1) / spare)
