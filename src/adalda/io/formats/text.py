"""A table of text or from a worksheet, whose layout has to be found."""

from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.notation import as_numbers
from adalda.data.vocabulary import IDS
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.header import split_header
from adalda.io.layout import Layout
from adalda.io.long import pivoted
from adalda.io.margins import with_upper_rows
from adalda.io.narrowing import narrowed
from adalda.io.records import text_records
from adalda.io.roles import interpret
from adalda.io.rows import Rows, without_blanks
from adalda.io.sections import main_section
from adalda.names import counted, folded

_ENOUGH_NAMES = 300


def read(file: File) -> Study:
    layout, sheet = file.layout, file.sheet
    rows = file.rows if layout.header_line else main_section(file.rows)
    likely = layout.descriptive | set(map(folded, (layout.expected or ())[:_ENOUGH_NAMES]))
    header, body = split_header(rows, layout.header_line, likely, has_numbers=True)
    filled = without_blanks(body)
    if table := pivoted(text_records(header, filled, layout), layout, sheet):
        return table
    # In a table to score that has no IDs, an empty row holds a sample's place.
    if not _is_anonymous(header, filled, layout):
        body = filled

    above = without_blanks(file.rows.take(range(file.rows.lines.index(body.lines[0]))))
    header, body, n_upper = with_upper_rows(header, body, above, layout.header_line)
    skipped = len(above) - 1 - n_upper
    note = f"Skipped {counted(skipped, 'line')} above the table (`header_line=`)."
    notes = [note] if skipped > 0 else []

    def table_of(header: list[str], body: Rows) -> Study:
        grid = Grid.parse(header, body, layout)
        grid.numbers[:n_upper], grid.is_word[:n_upper] = np.nan, True
        return interpret(replace(grid, notes=(*notes, *grid.notes)), layout, sheet)

    if layout.only_expected and (part := narrowed(header, body, layout)):
        table = table_of(*part)
        # Whether a sample is empty throughout takes all its values to tell.
        if np.nan_to_num(table.X).any(axis=1).all():
            return table.noting("Most features that the model does not read were passed over.")
    return table_of(header, body)


def _is_anonymous(header: list[str], body: Rows, layout: Layout) -> bool:
    if not layout.expected or set(header).isdisjoint(layout.expected):
        return False
    has_words = as_numbers(body.cells(0))[1].any()
    return not has_words and all(name and name not in IDS for name in header)
