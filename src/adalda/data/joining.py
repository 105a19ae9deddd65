"""Several assays of the same samples, as one study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap
from adalda.data.matrix import is_lazy, is_sparse
from adalda.data.study import Study
from adalda.names import counted, distinct, folded, listing

ASSAY_MARK = ":"


def join(tables: Mapping[str, Study], label: str | None = None) -> Study:
    """Join tables by sample ID. A sample that one of them lacks is not measured there.

    A feature whose name occurs in several becomes ``assay:name``. So does a column on which they
    disagree, such as each assay's batch. They must agree on the `label`.
    """
    for table in tables.values():
        _check_ids(table)
    samples = tuple(dict.fromkeys(name for table in tables.values() for name in table.samples))
    rows = {assay: _rows_of(samples, table) for assay, table in tables.items()}
    uses = Counter(name for table in tables.values() for name in table.features)
    names = [
        name if uses[name] == 1 else f"{assay}{ASSAY_MARK}{name}"
        for assay, table in tables.items()
        for name in table.features
    ]
    descriptions = tuple(
        text for t in tables.values() for text in t.descriptions or [""] * len(t.features)
    )
    notes = [f"{assay}: {note}" for assay, table in tables.items() for note in table.notes]
    for assay, table in tables.items():
        absent = [samples[i] for i in np.flatnonzero(rows[assay] < 0)]
        lack = f"; not measured in {counted(len(absent), 'sample')}, {listing(absent)}"
        notes.append(f"{assay}: {counted(len(table.features), 'feature')}{lack * bool(absent)}.")
    return Study(
        X=_side_by_side([_values(table) for table in tables.values()], list(rows.values())),
        samples=samples,
        feature_names=distinct(names),
        columns=_merged_columns(tables, rows, samples, label),
        descriptions=descriptions if any(descriptions) else None,
        assays=tuple(assay for assay, table in tables.items() for _ in table.features),
        label=next((table.label for table in tables.values() if table.label), None),
        source=" + ".join(table.source for table in tables.values()),
        notes=tuple(notes),
    )


def _check_ids(table: Study) -> None:
    if not table.has_ids:
        raise ValueError(f"{table.source} has no sample IDs to join it by. Name them with `id=`.")
    if repeated := [name for name, count in Counter(table.samples).items() if count > 1]:
        raise ValueError(
            f"{table.source} has {listing(repeated)} more than once, so it cannot be joined by "
            "sample ID. Give each sample an ID of its own."
        )


def _rows_of(samples: Sequence[str], table: Study) -> NDArray:
    """Return each sample's row in the table, or -1."""
    row = {name: i for i, name in enumerate(table.samples)}
    return np.array([row.get(name, -1) for name in samples])


def _values(table: Study) -> Any:
    """A zero means one thing in a whole study, so those that mean "not detected" become gaps."""
    if not table.zero_is_missing:
        return table.X
    return np.where(table.X == 0, Gap.BELOW_LIMIT.cell(), table.X)


def _side_by_side(matrices: list[Any], rows: list[NDArray]) -> Any:
    """Return these rows of each matrix, lazy if any is lazy and sparse if any is sparse."""
    dtype = np.float32 if all(X.dtype == np.float32 for X in matrices) else np.float64
    sparse = any(is_sparse(X._meta if is_lazy(X) else X) for X in matrices)
    lazy = any(map(is_lazy, matrices))
    stacking = import_module("dask.array" if lazy else "scipy.sparse" if sparse else "numpy")
    store = import_module("scipy.sparse").csr_matrix if sparse else np.asarray

    def stored(X: Any) -> Any:
        if is_lazy(X):
            return X.map_blocks(store, meta=store(np.empty((0, 0), X.dtype))).astype(dtype)
        X = store(X).astype(dtype, copy=False)
        return stacking.from_array(X, chunks=("auto", -1), asarray=False) if lazy else X

    def aligned(X: Any, own: NDArray) -> Any:
        if (own < 0).any():
            unmeasured = stored(np.full((1, X.shape[1]), Gap.NOT_MEASURED.cell()))
            X = stacking.vstack([X, unmeasured])
        return X if np.array_equal(own, np.arange(X.shape[0])) else X[own]

    return stacking.hstack([aligned(stored(X), own) for X, own in zip(matrices, rows, strict=True)])


def _merged_columns(
    tables: Mapping[str, Study], rows: dict[str, NDArray], samples: Sequence[str], label: str | None
) -> dict[str, NDArray]:
    versions: dict[str, dict[str, NDArray]] = {}
    spelling: dict[str, str] = {}
    for assay, table in tables.items():
        for name, cells in table.columns.items():
            own = np.where(rows[assay] >= 0, cells[rows[assay]], "")
            versions.setdefault(spelling.setdefault(folded(name), name), {})[assay] = own

    columns = {}
    for name, by_assay in versions.items():
        entries = list(zip(*by_assay.values(), strict=True))
        differ = [i for i, own in enumerate(entries) if len(set(map(folded, own)) - {""}) > 1]
        if not differ:
            columns[name] = np.array([next(filter(None, own), "") for own in entries], object)
        elif label and folded(name) == folded(label):
            raise ValueError(
                f"{listing(by_assay)} disagree on {name!r} for "
                f"{listing(samples[i] for i in differ)}. Correct the labels or the IDs."
            )
        else:
            columns |= {f"{assay}{ASSAY_MARK}{name}": own for assay, own in by_assay.items()}
    return columns
