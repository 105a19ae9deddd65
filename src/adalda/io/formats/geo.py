"""GEO series matrix files."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.header import split_header, without_blanks
from adalda.io.roles import features_in_rows
from adalda.io.rows import GEO_START, Rows
from adalda.io.sheet import Sheet
from adalda.names import REPEAT_MARK


def matches(file: File) -> bool:
    return bool(GEO_START.match(file.first_row))


def read(file: File, sheet: Sheet | None) -> Study:
    rows, layout = file.rows, file.layout
    marks = {row[:26].lower(): i for i, row in enumerate(rows.joined) if row[:1] == "!"}
    begin, end = (
        next((i for mark, i in marks.items() if mark.startswith(f"!series_matrix_table_{word}")), 0)
        for word in ("begin", "end")
    )
    if not 0 < begin < end:
        raise ValueError(
            f"{rows.source} lacks the line !series_matrix_table_{'end' if begin else 'begin'}, "
            "so it is cut short. Download it again."
        )
    table_rows = without_blanks(rows.take(range(begin + 1, end)))
    if len(table_rows) < 2:
        raise ValueError(
            f"{rows.source} describes the samples but holds no values, as is usual for "
            "sequencing. Read the series' supplementary table, with this file as `samples=`."
        )
    header, body = split_header(table_rows, table_rows.lines[0])
    grid = Grid.parse(header, body, layout)
    columns = geo_columns(rows)
    if len(next(iter(columns.values()))) != len(header) - 1:
        raise ValueError(f"{rows.source}: the !Sample lines and the table differ in their samples.")
    return features_in_rows(grid, layout, grid.columns([0])[0], first_sample=1, columns=columns)


def geo_columns(rows: Rows) -> dict[str, NDArray]:
    """Return the !Sample lines, with each `key: value` characteristic as a column of its own."""
    lines = [rows.cells(i) for i, row in enumerate(rows.joined) if row[:8].lower() == "!sample_"]
    n = max((j for line in lines for j, cell in enumerate(line) if cell), default=0)
    if not n:
        raise ValueError(f"{rows.source} has no !Sample lines. Download it again.")
    columns: dict[str, NDArray] = {}
    uses: Counter[tuple[str, int]] = Counter()
    for tag, *cells in lines:
        # A sample that lacks one characteristic has its later ones a line higher.
        for i, cell in enumerate(cells[:n]):
            key, colon, value = cell.partition(":")
            if not (colon and "characteristics" in tag.lower()):
                key, value = tag[1:], cell
            if not cell:
                continue
            uses[key := key.strip(), i] += 1
            name = key if uses[key, i] == 1 else f"{key}{REPEAT_MARK}{uses[key, i]}"
            if name not in columns:
                columns[name] = np.full(n, "", dtype=object)
            columns[name][i] = value.strip()
    # The characteristics come first, since a list of columns in a message is cut short.
    return dict(sorted(columns.items(), key=lambda item: item[0].startswith("Sample_")))
