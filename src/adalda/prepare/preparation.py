"""The pipeline of steps, on any kind of matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.gaps import Gap, reasons
from adalda.data.matrix import is_lazy, is_sparse, spans
from adalda.memory import require_memory
from adalda.prepare.adjustment import Adjustment
from adalda.prepare.censoring import CodeAsGaps, Imputation
from adalda.prepare.rarity import Omission
from adalda.prepare.step import Step, Transform
from adalda.prepare.training_range import TrainingRange

Kind = TypeVar("Kind", bound=Step)

# All steps run on a block of this many values while it is in the processor's cache.
_BLOCK_CELLS = 1 << 16
_SAME_SCALE = (CodeAsGaps, TrainingRange, Imputation)


@dataclass(frozen=True, eq=False)
class Preparation:
    """Steps that run in order.

    Attributes
    ----------
    steps : tuple of Step
    assays : tuple of str, optional
        The assay of each column, if there are several.
    """

    steps: tuple[Step, ...] = ()
    assays: tuple[str, ...] | None = None

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [step for step in self.steps if isinstance(step, kind)]

    @property
    def covariates(self) -> list[str]:
        """The names of the batch and covariate columns that the steps need."""
        return [name for step in self.of_kind(Adjustment) for name in step.covariates]

    def omitted(self) -> list[int]:
        """Return the positions of the features that are left out as rare."""
        positions: list[int] = []
        for step, places in self._placed():
            if isinstance(step, Omission):
                own = (
                    np.arange(len(step.is_rare)) if places is None else np.flatnonzero(places >= 0)
                )
                positions += own[step.is_rare > 0].tolist()
        return positions

    def then(self, *steps: Step) -> Self:
        return replace(self, steps=(*self.steps, *steps))

    def split_at(self, kind: type[Step]) -> tuple[Self, Self]:
        """Return the steps before the first one of this kind, and those from it on."""
        kinds = [isinstance(step, kind) for step in self.steps]
        at = kinds.index(True) if any(kinds) else len(kinds)
        return replace(self, steps=self.steps[:at]), replace(self, steps=self.steps[at:])

    def moved(self, alignment: Step | None, keeps_batches: bool = False) -> Self:
        """Return the steps for one new cohort: with this alignment, and by default no batches."""
        before, after = self.split_at(TrainingRange)
        steps = (
            step.without_batch() if isinstance(step, Adjustment) and not keeps_batches else step
            for step in before.steps
        )
        kept = (step for step in (*steps, alignment) if step and not step.is_idle)
        return replace(self, steps=(*kept, *after.steps))

    def for_columns(self, columns: NDArray) -> Self:
        """Return the same steps for a subset of the features."""
        steps = []
        for step, places in self._placed():
            own = columns if places is None else places[columns][places[columns] >= 0]
            if places is None or len(own):
                steps.append(step.for_columns(own))
        assays = self.assays and tuple(self.assays[j] for j in columns)
        return replace(self, steps=tuple(s for s in steps if not s.is_idle), assays=assays)

    def aligned(self, X: Any, study: Study, new_batch: str | None) -> Self:
        """Return the steps with any batch that training never saw. See `Adjustment.aligned`."""
        before, after = self.split_at(Adjustment)
        if new_batch is None or not isinstance(step := next(iter(after.steps), None), Adjustment):
            return self
        step = step.aligned(study, new_batch, partial(before.apply, X, study))
        return before.then(step, *after.steps[1:])

    def transform(self, study: Study | None = None) -> Transform:
        """Return all steps as one transform. Without a study, none may depend on the sample."""
        bound = [(s.apply if study is None else s.bind(study), at) for s, at in self._placed()]
        return partial(_in_turn, bound)

    def apply(self, X: Any, study: Study | None = None) -> Any:
        """Return the prepared X, which stays sparse, lazy or float32 where the steps allow.

        X holds the features that the steps are for, and is never changed. `study` holds all that
        is known of the same samples, such as their batches and reference features.
        """
        if not self.steps:
            return X
        on_block = partial(self._on_block, self.transform(study))
        if is_lazy(X):
            meta = on_block(X._meta)
            return X.map_blocks(on_block, dtype=meta.dtype, meta=meta)
        return on_block(X)

    def describe(self) -> str:
        """Name the steps in a few words."""
        return ", ".join(filter(None, (step.describe() for step in self.steps))) or "as given"

    def _placed(self) -> Iterator[tuple[Step, NDArray | None]]:
        """Yield each step with every column's place among its features, or -1. None is all."""
        assays = np.array(self.assays or ())
        for step in self.steps:
            own = None if step.assay is None else assays == step.assay
            yield step, None if own is None else np.where(own, np.cumsum(own) - 1, -1)

    def _on_block(self, transform: Transform, X: Any, block_info: Any = None) -> Any:
        (top, _), (left, _) = block_info[0]["array-location"] if block_info else [(0, 0)] * 2
        (n, p), precision = X.shape, np.float32 if X.dtype == np.float32 else np.float64
        if is_sparse(X) and all(step.keeps_zeros for step in self.steps):
            prepared = X.tocsr().astype(precision)
            prepared.sum_duplicates()
            data, starts = prepared.data, prepared.indptr
            for rows in spans(n, _BLOCK_CELLS * n // max(len(data), 1)):
                at = slice(starts[rows.start], starts[rows.stop])
                lengths = np.diff(starts[rows.start : rows.stop + 1])
                own_rows = np.repeat(top + np.arange(rows.start, rows.stop), lengths)
                data[at] = transform(data[at], own_rows, left + prepared.indices[at])
            return prepared
        require_memory(
            n * p * np.dtype(precision).itemsize,
            f"A dense copy of the values ({self.describe()})",
            "Leave those steps out, use fewer features, or give the data as a Zarr store.",
        )
        values = (
            X.astype(precision).toarray() if is_sparse(X) else np.array(X, precision, order="C")
        )
        for rows in spans(n if p else 0, _BLOCK_CELLS // max(p, 1)):
            own_rows = top + np.arange(rows.start, rows.stop)[:, None]
            values[rows] = transform(values[rows], own_rows, slice(left, left + p))
        return values


def _in_turn(
    bound: list[tuple[Transform, NDArray | None]], values: NDArray, rows: Any, columns: Any
) -> NDArray:
    for transform, places in bound:
        if places is None:
            values = _keeping_reasons(transform, values, rows, columns)
            continue
        own = places[columns] >= 0
        own_rows = rows if np.ndim(rows) != 1 else rows[own]
        values[..., own] = _keeping_reasons(
            transform, values[..., own], own_rows, places[columns][own]
        )
    return values


def _keeping_reasons(transform: Transform, values: NDArray, rows: Any, columns: Any) -> NDArray:
    """Arithmetic need not keep a NaN's bits, so each gap that remains gets its reason back.

    It keeps its limit only through a step that leaves the scale as it is.
    """
    gaps = np.isnan(values)
    before = values[gaps]
    values = transform(values, rows, columns)
    if reasons(before).any():
        if not isinstance(getattr(transform, "__self__", None), _SAME_SCALE):
            before = np.array([gap.cell() for gap in Gap])[reasons(before)]
        values[gaps] = np.where(np.isnan(after := values[gaps]), before, after)
    return values
