"""A table of text or from a worksheet, whose layout has to be found."""

from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.notation import as_numbers
from adalda.data.vocabulary import IDS, SUMMARIES
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.header import is_blank, split_header, without_blanks
from adalda.io.layout import Layout
from adalda.io.roles import interpret
from adalda.io.rows import Rows
from adalda.io.sheet import Sheet
from adalda.names import counted, folded

_ENOUGH_NAMES = 300


def matches(file: File) -> bool:
    return True


def read(file: File, sheet: Sheet | None) -> Study:
    rows, layout = file.rows, file.layout
    likely = layout.descriptive | set(map(folded, (layout.expected or ())[:_ENOUGH_NAMES]))
    header, body = split_header(rows, layout.header_line, likely)
    above = rows.joined[: rows.lines.index(body.lines[0])]
    notes = []
    if (skipped := sum(not is_blank(row) for row in above) - 1) > 0:
        notes.append(f"Skipped {counted(skipped, 'line')} above the table (`header_line=`).")
    # In a table to score that has no IDs, an empty row holds a sample's place.
    if not _is_anonymous(header, filled := without_blanks(body), layout):
        body = filled
    if len(body) > 1 and _holds_units(body.cells(0), layout):
        notes.append("Skipped the row of units under the header.")
        body = body.take(range(1, len(body)))
    if (
        len(body) > 1
        and (last := body.cells(len(body) - 1)[0]) in SUMMARIES
        and last not in layout.keep
    ):
        notes.append(f"Skipped the last row, {last!r}.")
        body = body.take(range(len(body) - 1))
    grid = Grid.parse(header, body, layout)
    return interpret(replace(grid, notes=(*notes, *grid.notes)), layout, sheet)


def _holds_units(cells: list[str], layout: Layout) -> bool:
    name = next(filter(None, cells), "")
    if folded(cells[0]) not in ("", "unit", "units") or name in IDS:
        return False
    numbers, is_word = as_numbers(cells)
    is_label = not layout.descriptive.isdisjoint(map(folded, cells))
    return bool(2 * is_word.sum() > len(cells) and np.isnan(numbers).all() and not is_label)


def _is_anonymous(header: list[str], body: Rows, layout: Layout) -> bool:
    if not layout.expected or set(header).isdisjoint(layout.expected):
        return False
    has_words = as_numbers(body.cells(0))[1].any()
    return not has_words and all(name and name not in IDS for name in header)
