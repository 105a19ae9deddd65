"""GEO series matrix files."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.io.file import File
from adalda.io.fixed import features_in_rows
from adalda.io.header import split_header
from adalda.io.rows import Rows
from adalda.io.sections import between
from adalda.io.sheet import Sheet
from adalda.names import REPEAT_MARK


def read(file: File) -> Study:
    rows, layout = file.rows, file.layout
    table_rows = between(rows, "!series_matrix_table_begin", "!series_matrix_table_end")
    if len(table_rows) < 2:
        raise ValueError(
            f"{rows.source} describes the samples but holds no values, as is usual for "
            "sequencing. Read the series' supplementary table, with this file as `samples=`."
        )
    header, body = split_header(table_rows, table_rows.lines[0])
    columns = _columns(rows)
    if len(next(iter(columns.values()))) != len(header) - 1:
        raise ValueError(f"{rows.source}: the !Sample lines and the table differ in their samples.")
    names = {header[0]: body.columns([0])[0]}
    table = features_in_rows(header, body, layout, range(1, len(header)), names)
    return replace(table, columns=columns)


def read_sheet(file: File) -> Sheet:
    return Sheet(_columns(file.rows), str(file.path))


def _columns(rows: Rows) -> dict[str, NDArray]:
    """Return the !Sample lines, with each `key: value` characteristic as a column of its own."""
    lines = [rows.cells(i) for i, row in enumerate(rows.joined) if row[:8].lower() == "!sample_"]
    n = max((j for line in lines for j, cell in enumerate(line) if cell), default=0)
    if not n:
        raise ValueError(f"{rows.source} has no !Sample lines. Download it again.")
    columns: dict[str, NDArray] = {}
    uses: Counter[tuple[str, int]] = Counter()
    channels: dict[str, str] = {}
    for tag, *cells in lines:
        # A sample that lacks one characteristic has its later ones a line higher.
        for i, cell in enumerate(cells[:n]):
            key, colon, value = cell.partition(":")
            if not (colon and "characteristics" in tag.lower()):
                key, value = tag[1:], cell
            if not cell:
                continue
            key, channel = key.strip(), tag[-3:].lower()
            if channels.setdefault(key, channel) != channel:  # A two-colour array's second sample.
                key = f"{key}:{channel}"
            uses[key, i] += 1
            name = key if uses[key, i] == 1 else f"{key}{REPEAT_MARK}{uses[key, i]}"
            if name not in columns:
                columns[name] = np.full(n, "", dtype=object)
            columns[name][i] = value.strip()
    # The characteristics come first, since a list of columns in a message is cut short.
    return dict(sorted(columns.items(), key=lambda item: item[0].startswith("Sample_")))
