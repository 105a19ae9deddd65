"""Which samples come from one subject, and so must stay in one fold."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.copies import find_copies, held_together, lone_groups
from adalda.data.matrix import is_lazy
from adalda.data.vocabulary import SUBJECTS
from adalda.names import counted, listing

# With fewer subjects in a class, grouped folds are the user's choice to make.
_FEWEST_SUBJECTS = 3


def with_groups(table: Study, column: str | Literal[False] | None, pattern: str | None) -> Study:
    """Return the study with each sample's group, unless all are independent."""
    copies, notes = [] if is_lazy(table.X) else find_copies(table.X), []
    if copies:
        pairs = (" = ".join(table.samples[i] for i in rows) for rows in copies)
        notes.append(f"Samples with exactly the same values: {listing(pairs)}.")
    if column is False:
        return table.noting(*notes)

    ids = np.array(table.samples, dtype=object)
    if column or pattern:
        subjects, origin = table.column(column) if column else ids, repr(column or "the IDs")
        if pattern:
            subjects, origin = _parts(subjects, pattern), f"a part of {origin}"
    else:
        subjects, origin = _evident_subjects(table, table.y, notes) or (ids, "")
    if origin:
        named = np.where(subjects == "", lone_groups(table), subjects)
        table = replace(table, groups=named.astype(str))
    if (table := held_together(table, copies)).groups is not None:
        count = counted(table.units.max() + 1, "group")
        notes.append(f"{count} by {origin or 'those copies'} stay whole in all folds (`groups=`).")
    return table.noting(*notes)


def _evident_subjects(table: Study, y: NDArray, notes: list[str]) -> tuple[NDArray, str] | None:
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
            f"Samples count as independent despite {origin}: there are too few (`groups=`)."
        )
    return None


def _parts(cells: NDArray, pattern: str) -> NDArray:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"`group_pattern=` {pattern!r} is no regular expression: {error}."
        ) from None
    found = [expression.search(cell) for cell in cells]
    parts = [match and match[min(1, expression.groups)] for match in found]
    if lost := [cell for cell, part in zip(cells, parts, strict=True) if not part]:
        raise ValueError(f"`group_pattern=` {pattern!r} finds nothing in {listing(lost)}.")
    return np.array(parts, dtype=object)
