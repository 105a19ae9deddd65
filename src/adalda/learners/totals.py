"""Training samples whose scale is off, and totals that track the class."""

import warnings
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.methods.evidence import Units
from adalda.names import counted, listing
from adalda.prepare.recipes import Recipe

_SIZE_TRACKS_CLASS = 0.01
_NOTABLE_RATIO = 1.2


def off_scale(study: Study, recipes: Mapping[str | None, Recipe]) -> NDArray:
    """Name and return the samples that would spoil the fit, unless they are half of a class."""
    is_off = np.any([recipe.off_scale for recipe in recipes.values()], axis=0)
    if study.y is not None and is_off.any():
        labels = np.unique(study.y, return_inverse=True)[1]
        is_off &= (2 * np.bincount(labels, is_off) < np.bincount(labels))[labels]
    if names := [study.samples[i] for i in np.flatnonzero(is_off)]:
        warnings.warn(
            f"Left {counted(len(names), 'sample')} out of the fit, being empty or on another scale "
            f"than the rest: {listing(names)}. Check the unit and the logarithm.",
            stacklevel=3,
        )
    return np.flatnonzero(is_off)


def typical_by_class(study: Study, sizes: NDArray | None, least_ratio: float) -> NDArray | None:
    """Return each class's typical size, if they differ clearly and by at least this ratio."""
    if sizes is None or study.y is None or not (sizes > 0).any():
        return None
    labels, logs = (
        np.unique(study.y, return_inverse=True)[1],
        np.log(np.where(sizes > 0, sizes, np.nan)),
    )
    logs = np.nan_to_num(logs - np.nanmean(logs))
    typical = np.exp(np.bincount(labels, logs) / np.bincount(labels))
    [p_value] = Units(labels, study.units).feature_p_values(logs[:, None])
    differs = p_value < _SIZE_TRACKS_CLASS and typical.max() > least_ratio * typical.min()
    return typical if differs else None


def warn_if_size_tracks_class(study: Study, assay: str | None, sizes: NDArray | None) -> None:
    if (typical := typical_by_class(study, sizes, _NOTABLE_RATIO)) is not None:
        high, low = (str(study.classes[k]) for k in (typical.argmax(), typical.argmin()))
        warnings.warn(
            f"The samples' totals{f' in {assay}' if assay else ''} are "
            f"{typical.max() / typical.min():.2g} times as high in {high!r} as in {low!r}. "
            "Normalising removed that, as depth. If it is biology, as when most of a small panel "
            "moves one way, give `normalize='none'`, or name stable features in `reference=`.",
            stacklevel=3,
        )
