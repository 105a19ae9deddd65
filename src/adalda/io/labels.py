"""From a column of labels, as typed, to classes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.gaps import CENSORED, has_reason
from adalda.data.labels import MOST_CLASSES, plain_spelling, says_missing
from adalda.data.matrix import is_sparse, map_parts, stored_values, take
from adalda.data.vocabulary import CONTROL_SAMPLES, QUALITY_CONTROLS, SAMPLE_TYPES
from adalda.names import counted, folded, listing, locate

_DOUBTFUL = {"none", "unknown", "undetermined", "nd", "-", "--"}
# Where a typical sample has this many values that are not zero, one with none has failed.
_FEWEST_NONZERO = 10
# A value in the first columns of every sample spares a pass over the rest.
_GLIMPSE = 1000


def assign_classes(
    table: Study, label: str, classes: Sequence[str] | None, exact: bool
) -> tuple[Study, NDArray]:
    """Return the table of the samples that have a class, and their classes."""
    typed = table.column(label)
    labels, notes = (typed, []) if exact else _merge_spellings(typed)
    present = sorted(set(labels) - {""})
    aside = {"with no label": labels == ""}
    if classes is not None:
        chosen = [present[k] for k in locate(classes, present, "class")]
        aside["of other classes"] = ~np.isin(labels, chosen)
    else:
        aside["for quality control (`classes=`)"] = _is_quality_control(table, typed, labels)
        real = set(labels[~np.logical_or(*aside.values())])
        missing = sorted(name for name in real if says_missing(name))
        if missing and len(real) - len(missing) >= 2:
            reason = f"labelled {listing(missing)}, read as missing (`classes=`)"
            aside[reason] = np.isin(labels, missing)
            real -= set(missing)
        if doubtful := sorted(x for x in real if x in missing or folded(x) in _DOUBTFUL):
            notes.append(f"Read {listing(doubtful)} as a class, not as missing (`classes=`).")
    aside |= _without_measurements(table)

    kept = np.ones(len(labels), dtype=bool)
    for reason, rows in aside.items():
        if names := [table.samples[i] for i in np.flatnonzero(rows & kept)]:
            notes.append(f"Set aside {counted(len(names), 'sample')} {reason}: {listing(names)}.")
        kept &= ~rows
    y = labels[kept].astype(str)
    _check_classes(y, label, table.source, notes)
    return table.with_samples(np.flatnonzero(kept)).noting(*notes), y


def _without_measurements(table: Study) -> dict[str, NDArray]:
    """Find the samples with only gaps, and those with nothing but zeros beside their gaps."""
    glimpses = map_parts(_count_values, take(table.X, columns=slice(_GLIMPSE)))
    if all(nonzero.all() for _, nonzero in glimpses):
        return {}
    parts = zip(*map_parts(_count_values, table.X), strict=True)
    gaps, nonzero = (np.concatenate(counts) for counts in parts)
    is_blank, is_zero = gaps == table.X.shape[1], nonzero == 0
    # Among a few mutations or rare taxa, a sample with none of them is a sample like the others.
    if np.median(nonzero[~is_blank] if not is_blank.all() else 0) < _FEWEST_NONZERO:
        is_zero[:] = False
    return {"with no values": is_blank, "whose values are all zero": is_zero}


def _count_values(part: Any) -> tuple[NDArray, NDArray]:
    """Count each row's gaps that say nothing, and its cells that are neither those nor zero."""
    values = stored_values(part)
    is_gap = np.isnan(values)
    is_gap[is_gap] = ~has_reason(values[is_gap], *CENSORED)
    return _by_row(part, is_gap), _by_row(part, (values != 0) & ~is_gap)


def _by_row(part: Any, marked: NDArray) -> NDArray:
    if not is_sparse(part):
        return marked.sum(axis=1)
    return np.diff(np.concatenate([[0], marked.cumsum()])[part.indptr])


def _merge_spellings(labels: NDArray) -> tuple[NDArray, list[str]]:
    """Give labels that differ only in case, spacing or a last "." or ".0" one spelling."""
    counts = Counter(labels)
    spellings = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spellings[plain_spelling(name)].append(name)
    usual = {name: names[0] for names in spellings.values() for name in names}
    notes = [
        f"Read {listing(names[1:])} as {names[0]!r} (`exact_labels=`)."
        for names in spellings.values()
        if len(names) > 1
    ]
    return np.array([usual[name] for name in labels], dtype=object), notes[:10]


def _is_quality_control(table: Study, typed: NDArray, labels: NDArray) -> NDArray:
    found = np.isin(labels, [name for name in set(labels) if name in QUALITY_CONTROLS])
    for name, cells in table.columns.items():
        if name in SAMPLE_TYPES and cells is not typed:
            kinds = [x for x in set(cells) if x in QUALITY_CONTROLS or x in CONTROL_SAMPLES]
            found |= np.isin(cells, kinds)
    return found


def _check_classes(y: NDArray, label: str, source: str, notes: list[str]) -> None:
    classes = sorted(set(y.tolist()))
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no class"
        advice = "Two are needed: check `label=` and `classes=`."
        raise ValueError(" ".join([f"{label!r} holds {found}. {advice}", *notes]))
    if len(classes) > max(2, len(y) / 2):
        raise ValueError(
            f"{label!r} has {len(classes):,} different values in {counted(len(y), 'sample')} "
            f"({listing(classes, 3)}), so it holds no classes. Choose another `label=`. If "
            f"{source} is transposed, with a feature in each row, give `samples=` and its sheet, "
            "or `samples_in='columns'`."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{label!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Merge some, or choose among them with `classes=`."
        )
