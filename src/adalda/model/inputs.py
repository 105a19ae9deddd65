"""The values that a model reads of new samples, prepared up to its training range."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.features import Features
from adalda.data.gaps import Gap, has_reason
from adalda.data.matrix import numbers_in, take
from adalda.model.moving import Move
from adalda.model.sentinels import Sentinels
from adalda.prepare import (
    FlooredLogarithm,
    Logarithm,
    Normalization,
    Preparation,
    Signatures,
    TrainingRange,
    ZerosAsGaps,
)
from adalda.prepare.adjustment import FEWEST_TO_MOVE

# The rule allows for absent features, but with most of them gone the data is likely the wrong one.
_MOST_ABSENT = 0.5


@dataclass(frozen=True, eq=False)
class Inputs:
    """The panel's values as measured and as prepared, and the sentinels' if the data has any.

    `is_mismatched` flags the rows that fail the check of the model's `Signatures`.
    """

    raw: NDArray
    panel: NDArray
    sentinels: NDArray | None
    is_mismatched: NDArray

    @classmethod
    def of(
        cls,
        study: Study,
        panel: Features,
        preparation: Preparation,
        sentinels: Sentinels | None,
        signatures: Sentinels | None,
        new_batch: str | None,
    ) -> Self:
        def prepared(raw: NDArray, steps: Preparation) -> NDArray:
            return steps.split_at(TrainingRange)[0].aligned(raw, study, new_batch).apply(raw, study)

        found = panel.find(study.feature_names, "model", _most_absent(panel, preparation, study))
        raw = panel.gather(study.X, found)
        raw[blank := _blank_rows(study, raw, preparation)] = Gap.NOT_MEASURED.cell()
        values = np.array(prepared(raw, preparation))

        def watched(own: Sentinels | None) -> NDArray | None:
            if not own or (found := own.features.look_up(study.feature_names)).max(initial=-1) < 0:
                return None
            cells = own.features.gather(study.X, found, lenient=True)
            cells[blank] = Gap.NOT_MEASURED.cell()
            return np.array(prepared(cells, own.steps(preparation)))

        is_mismatched = np.zeros(len(values), bool)
        if signatures and (cells := watched(signatures)) is not None:
            is_mismatched = signatures.preparation.of_kind(Signatures)[0].mismatched(cells)
        return cls(raw, values, watched(sentinels), is_mismatched)

    def for_moving(self, rows: Any, ranges: list[TrainingRange]) -> tuple[NDArray, TrainingRange]:
        """Return these rows of the panel and then the sentinels, and the training range of all."""
        if len(values := self.panel[rows]) < FEWEST_TO_MOVE:
            raise ValueError(f"Moving to a new batch takes {FEWEST_TO_MOVE} samples or more.")
        if self.sentinels is None:
            return values, ranges[0]
        both: dict[str, Any] = {
            name: np.hstack([getattr(r, name) for r in ranges]) for name in ranges[0].per_feature
        }
        return np.c_[values, self.sentinels[rows]], replace(ranges[0], **both)

    def align(self, rows: Any, move: Move) -> None:
        k = self.panel.shape[1]
        self.is_mismatched[rows] = False  # The signatures are not moved, so they no longer hold.
        self.panel[rows] = move.alignment.apply(self.panel[rows], None, slice(k))
        if self.sentinels is not None:
            self.sentinels[rows] = move.alignment.apply(self.sentinels[rows], None, slice(k, None))


def _most_absent(panel: Features, preparation: Preparation, study: Study) -> float:
    """A whole assay may be absent, if another is there."""
    if not (panel and preparation.assays):
        return _MOST_ABSENT
    assays = np.array(preparation.assays)
    is_absent = ~np.isin(assays, assays[panel.look_up(study.feature_names) >= 0])
    return _MOST_ABSENT + (0.0 if is_absent.all() else (1 - _MOST_ABSENT) * is_absent.mean())


def _blank_rows(study: Study, raw: NDArray, steps: Preparation) -> NDArray:
    """A sample whose whole panel is undetected says something, unless all else is empty too."""
    zero_is_blank = any(
        isinstance(step, ZerosAsGaps | Normalization | FlooredLogarithm)
        or (isinstance(step, Logarithm) and not step.keeps_zeros)
        for step in steps.steps
    )

    def is_blank(cells: NDArray) -> NDArray:
        is_empty = has_reason(cells, Gap.UNEXPLAINED, Gap.NOT_MEASURED)
        return (is_empty | ((cells == 0) & zero_is_blank)).all(axis=1)

    rows = np.flatnonzero(is_blank(raw) & bool(raw.shape[1]))
    return rows[is_blank(numbers_in(take(study.X, rows.tolist())))] if len(rows) else rows
