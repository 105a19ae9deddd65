"""Which samples come from one subject, and so must stay in one fold."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adalda.io.table import Table
from adalda.io.vocabulary import SUBJECTS
from adalda.names import counted, listing
from adalda.prepare.copies import find_copies
from adalda.prepare.matrix import is_lazy

# With fewer subjects in a class, grouped folds are the user's choice to make.
_FEWEST_SUBJECTS = 3


def find_groups(
    table: Table, y: NDArray, column: str | Literal[False] | None, pattern: str | None
) -> tuple[NDArray | None, list[str]]:
    """Return each sample's group, or None if all are independent, and notes."""
    copies, notes = [] if is_lazy(table.values) else find_copies(table.values), []
    if copies:
        pairs = (" = ".join(table.samples[i] for i in rows) for rows in copies)
        notes.append(f"Samples with exactly the same values: {listing(pairs)}.")
    if column is False:
        return None, notes

    ids = np.array(table.samples, dtype=object)
    if column or pattern:
        subjects, origin = table.column(column) if column else ids, repr(column or "the IDs")
        if pattern:
            subjects, origin = _parts(subjects, pattern), f"a part of {origin}"
    else:
        subjects, origin = _evident_subjects(table, y, notes) or (ids, "")
    # A sample on its own gets a name that no subject in another file can share.
    named = (name if origin and name else f"{table.source}, {i}" for i, name in enumerate(subjects))
    groups = np.array(list(named), dtype=object)
    for rows in copies:
        for name in set(groups[rows[1:]]):
            groups[groups == name] = groups[rows[0]]
    if not (origin or copies):
        return None, notes
    count = counted(len(set(groups)), "group")
    notes.append(f"{count} by {origin or 'those copies'} stay whole in all folds (--groups).")
    return groups.astype(str), notes


def _evident_subjects(table: Table, y: NDArray, notes: list[str]) -> tuple[NDArray, str] | None:
    """Return a column of subjects, or the IDs, where they repeat."""
    candidates = {repr(name): cells for name, cells in table.columns.items() if name in SUBJECTS}
    candidates["repeated IDs"] = np.array(table.samples, dtype=object)
    for origin, cells in candidates.items():
        filled = cells[cells != ""]
        if len(set(filled)) == len(filled):
            continue
        if all(len(set(cells[y == name])) >= _FEWEST_SUBJECTS for name in set(y)):
            return cells, origin
        notes.append(
            f"Samples count as independent despite {origin}: there are too few (--groups)."
        )
    return None


def _parts(cells: NDArray, pattern: str) -> NDArray:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"--group-pattern {pattern!r} is no regular expression: {error}."
        ) from None
    found = [expression.search(cell) for cell in cells]
    parts = [match and match[min(1, expression.groups)] for match in found]
    if lost := [cell for cell, part in zip(cells, parts, strict=True) if not part]:
        raise ValueError(f"--group-pattern {pattern!r} finds nothing in {listing(lost)}.")
    return np.array(parts, dtype=object)
