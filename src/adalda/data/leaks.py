"""Signs that a study's classes can be told apart for the wrong reason."""

import warnings
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from adalda.data.labels import MOST_CLASSES, empty_rows
from adalda.data.study import Study
from adalda.data.vocabulary import BATCHES, CLINICAL_CODES
from adalda.names import folded, listing

# The share of a class that a covariate explains when it splits two classes 75:25 and 25:75.
_CONFOUNDED = 0.25
# A copy of the label that was left in a table stands this near to one of its ends.
_EDGE = 5
_FEWEST_SAMPLES = 10
_LARGEST_CODE = 10


def find_codes(study: Study, kept: Sequence[str]) -> tuple[str, ...]:
    """Name the features that are a few small whole numbers, unlike the measurements round them.

    A rare gene's counts look the same, so among counts the name must be a clinical one too.
    """
    if not isinstance(study.X, np.ndarray) or study.assays or study.feature_names is None:
        return ()
    head = np.nan_to_num(study.X[:_FEWEST_SAMPLES])
    is_whole = (head == np.round(head)).all(axis=0)
    is_small = is_whole & (np.abs(head) <= _LARGEST_CODE).all(axis=0)
    is_telling = head.any(axis=0)
    if 2 * (is_small & is_telling).sum() > is_telling.sum() and np.abs(head).max() <= _LARGEST_CODE:
        return ()  # Genotypes, or copy numbers.
    among_counts = 2 * (is_whole & is_telling).sum() > is_telling.sum()
    wanted = set(map(folded, kept))
    columns = np.flatnonzero(is_small)
    values = np.nan_to_num(study.X[:, columns])
    is_code = ((values == np.round(values)) & (np.abs(values) <= _LARGEST_CODE)).all(axis=0)
    names = (study.features[j] for j in columns[is_code & values.any(axis=0)])
    return tuple(
        name
        for name in names
        if (not among_counts or name in CLINICAL_CODES) and folded(name) not in wanted
    )


def without_proxies(study: Study, forced: Collection[object] = ()) -> Study:
    """Set aside each clinical code that alone gives the class, or stop where it may be a marker."""
    if not study.codes or len(study) < _FEWEST_SAMPLES:
        return study
    wanted, codes = {folded(str(name)) for name in forced}, set(study.codes)
    proxies = [
        name
        for j, name in enumerate(study.features)
        if name in codes
        and wanted.isdisjoint([folded(name), str(j)])
        and _gives_away(study.X[:, j], study.y)
    ]
    if doubtful := [name for name in proxies if name not in CLINICAL_CODES]:
        raise ValueError(
            f"{listing(doubtful)}: a code of a few whole numbers, which alone gives the class. If "
            "it is the label in another form, leave it out with `exclude=`. If it is a marker, "
            "such as a mutation, name it in `keep=`."
        )
    if proxies:
        warnings.warn(
            f"Set aside {listing(proxies)}: a clinical code that alone gives the class. "
            "`keep=` makes it a feature.",
            stacklevel=3,
        )
    return study.with_covariates(proxies)


def _gives_away(values: NDArray, y: NDArray) -> bool:
    """Whether each value belongs to one class, and there are too few values for that to be luck."""
    is_known = ~np.isnan(values)
    levels, pairs = set(values[is_known]), set(zip(values[is_known], y[is_known], strict=True))
    is_enough = is_known.sum() >= max(_FEWEST_SAMPLES, 2 * len(levels), len(y) / 2)
    return bool(is_enough and len(pairs) == len(levels) and len(set(y[is_known])) > 1)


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
    head = slice(2 * MOST_CLASSES)  # Enough rows to rule out nearly any measurement.
    for j in sorted({*positions[:_EDGE], *positions[-_EDGE:]}):
        if len(set(study.X[head, j].tolist())) > len(set(study.y[head])):
            continue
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
