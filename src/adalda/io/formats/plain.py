"""A table of text or from a worksheet, whose layout has to be found."""

from dataclasses import replace

from adalda.io.grid import Grid
from adalda.io.header import is_blank, split_header, without_blanks
from adalda.io.layout import Layout
from adalda.io.numbers import as_numbers
from adalda.io.roles import interpret
from adalda.io.rows import Rows
from adalda.io.sheet import Sheet
from adalda.io.table import Table
from adalda.io.vocabulary import IDS
from adalda.names import counted, folded

_ENOUGH_NAMES = 300


def read_plain(rows: Rows, layout: Layout, sheet: Sheet | None) -> Table:
    likely = layout.descriptive | set(map(folded, (layout.expected or ())[:_ENOUGH_NAMES]))
    header, body = split_header(rows, layout.header_line, likely)
    filled = without_blanks(body)
    # In a table to score that has no IDs, an empty row holds a sample's place.
    grid = Grid.parse(header, body if _is_anonymous(header, filled, layout) else filled, layout)
    above = rows.joined[: rows.lines.index(body.lines[0])]
    if (skipped := sum(not is_blank(row) for row in above) - 1) > 0:
        note = f"Skipped {counted(skipped, 'line')} above the table (--header-line)."
        grid = replace(grid, notes=(note, *grid.notes))
    return interpret(grid, layout, sheet)


def _is_anonymous(header: list[str], body: Rows, layout: Layout) -> bool:
    if not layout.expected or set(header).isdisjoint(layout.expected):
        return False
    has_words = as_numbers(body.cells(0))[1].any()
    return not has_words and all(name and name not in IDS for name in header)
