"""Which samples come from one subject, and so must stay in one fold."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.copies import find_copies, held_together, or_alone
from adalda.data.replicates import group_note, keeps_enough, with_inferred_groups
from adalda.data.vocabulary import SUBJECTS
from adalda.names import listing


def with_groups(table: Study, column: str | Literal[False] | None, pattern: str | None) -> Study:
    """Return the study with each sample's group, unless all are independent."""
    copies, notes = find_copies(table.X), []
    if copies:
        pairs = (" = ".join(table.samples[i] for i in rows) for rows in copies)
        notes.append(f"Samples with exactly the same values: {listing(pairs)}.")
    if column is False:
        if pattern:
            raise ValueError(
                "`group_pattern=` does not apply beside `groups=False`. Leave one out."
            )
        return replace(table, groups_sought=True).noting(*notes)

    ids = np.array(table.samples, dtype=object)
    if column or pattern:
        subjects, origin = table.column(column) if column else ids, repr(column or "the IDs")
        if pattern:
            subjects, origin = _parts(subjects, pattern), f"a part of {origin}"
    else:
        subjects, origin = _evident_subjects(table, notes) or (ids, "")
    if origin:
        groups = or_alone(subjects, table)
        table = replace(table, groups=groups, groups_declared=bool(column or pattern))
    if (table := held_together(table, copies)).groups is not None:
        notes.append(group_note(table, origin or "those copies"))
    return with_inferred_groups(table.noting(*notes), [])


def _evident_subjects(table: Study, notes: list[str]) -> tuple[NDArray, str] | None:
    """Return a column that is named as subjects are, or the IDs, where they repeat."""
    candidates = {repr(name): cells for name, cells in table.columns.items() if name in SUBJECTS}
    candidates["repeated IDs"] = np.array(table.samples, dtype=object)
    labels = np.unique(table.y, return_inverse=True)[1]
    for origin, cells in candidates.items():
        units = np.unique(or_alone(cells, table), return_inverse=True)[1]
        if units.max() + 1 == len(table):
            continue
        if keeps_enough(units, labels):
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
