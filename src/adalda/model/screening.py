"""Finding the samples and the single values to which a model does not apply."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap, has_reason
from adalda.model.inputs import Inputs
from adalda.prepare import Imputation, Preparation, TrainingRange


class Screening(NamedTuple):
    """See `Assessment`."""

    far_outside: NDArray
    unlike_any_class: NDArray
    implausible: NDArray
    is_shifted: bool = False


def screened(
    inputs: Inputs,
    ranges: list[TrainingRange],
    steps: Preparation,
    in_full: bool,
    calls: Callable[[NDArray], NDArray],
) -> Screening:
    """Flag samples, and turn into gaps those values of the panel that must not count.

    A flag depends on its own row alone. Without `in_full`, only samples that are far outside the
    training range are flagged. `calls` gives the class of each row of the panel's values.
    """
    values = inputs.panel
    implausible = (inputs.raw < 0) & np.isnan(values)  # It has no logarithm.
    far_outside = 2 * implausible.sum(axis=1) >= np.maximum((~np.isnan(inputs.raw)).sum(axis=1), 1)
    implausible[far_outside], unlike = False, inputs.is_mismatched
    if not ranges:
        return Screening(far_outside, unlike, implausible)

    implausible |= ranges[0].implausible(values)
    values[implausible] = Gap.NOT_MEASURED.cell()
    if steps.of_kind(Imputation):
        is_doubtful = ranges[0].too_blank(values)[:, None] & has_reason(values, Gap.UNEXPLAINED)
        values[is_doubtful] = Gap.NOT_MEASURED.cell()
    far_outside |= ranges[0].far_outside(values)
    together = False
    for training, own in zip(ranges, (values, inputs.sentinels), strict=False):
        if in_full and own is not None:
            is_shifted, is_distant = training.beyond_limits(own)
            far_outside, unlike = far_outside | is_shifted, unlike | is_distant
            together |= training.is_shifted_together(own)
    if inputs.sentinels is not None:  # A smaller shift is flagged where it decides the call.
        shifts = ranges[1].doubtful_shifts(inputs.sentinels)
        if len(rows := np.flatnonzero(shifts * ~far_outside)):
            far_outside[rows] = calls(values[rows]) != calls(values[rows] - shifts[rows, None])
    return Screening(far_outside, unlike & ~far_outside, implausible, together)
