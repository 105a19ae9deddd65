"""What the user says of a new cohort: its labels, its mix of classes and its batches."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.labels import empty_rows, says_missing, spelt_like
from adalda.model.moving import Move
from adalda.names import listing, locate
from adalda.prepare import Adjustment, Preparation

# Past this standard error of a class's share, the user should say what to expect.
_DOUBTFUL_MIX = 0.12
# Thirds that are written as 0.33 still make a whole.
_ROUNDING_OF_SHARES = 0.015


def as_classes(y: Any, classes: tuple) -> NDArray:
    """Return the labels as the model spells its classes, and None where one is not known."""
    labels = np.array(spelt_like(y, classes), object)
    labels[empty_rows(y)] = None
    labels[[label not in classes and says_missing(label) for label in labels]] = None
    return labels


def labelled_rows(study: Study, classes: tuple) -> tuple[NDArray, NDArray]:
    """Return the rows whose class is known, and the numbers of their classes."""
    if study.y is None:
        return np.zeros(0, int), np.zeros(0, int)
    rows = np.delete(np.arange(len(study)), empty_rows(study.y))
    return rows, np.array(locate(study.y[rows], classes, "class"), int)


def expected_mix(shares: Mapping[Any, float] | None, classes: tuple) -> NDArray | None:
    if shares is None:
        return None
    places = locate(shares, classes, "class")
    mix = np.bincount(places, list(shares.values()), len(classes))
    if not (np.isfinite(mix).all() and mix.min() >= 0 and mix.sum() > 0):
        raise ValueError("`expected_shares=` must be 0 or more, and not all 0.")
    left_out = [name for k, name in enumerate(classes) if k not in places]
    if left_out and abs(mix.sum() - 1) > _ROUNDING_OF_SHARES:
        raise ValueError(
            f"`expected_shares=` leaves out {listing(left_out)}, and does not add up to 1. "
            "Give a share for each class."
        )
    return mix / mix.sum()


def warn_if_mix_is_doubtful(move: Move, classes: tuple) -> None:
    if move.mix_error > _DOUBTFUL_MIX:
        guess = ", ".join(f"{x:.0%} {name}" for name, x in zip(classes, move.mix, strict=True))
        warnings.warn(
            "In this cohort a shift cannot be told from another mix of classes. It was taken "
            f"as {guess}. If you know better, give `expected_shares=`.",
            stacklevel=5,
        )


def has_known_batches(study: Study, preparation: Preparation) -> bool:
    """Tell whether training saw each sample's batch. If not, warn where they are several."""
    for step in preparation.of_kind(Adjustment):
        if not (batches := step.batches_in(study)):
            continue
        if batches <= step.shares[str(step.batch)].keys():
            return True
        if len(batches) > 1:
            warnings.warn(
                f"The batches {listing(sorted(batches))} were taken as one cohort. If they "
                "differ, move the model to each new one apart.",
                stacklevel=3,
            )
    return False
