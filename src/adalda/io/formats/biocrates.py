"""Exports of Biocrates' MetIDQ and WebIDQ.

Under the header, a cell ``Class`` stands in the last column before the metabolites. The rows of
database IDs, limits and legends that follow have no sample ID.
"""

import numpy as np

from adalda.data import Study
from adalda.data.notation import BREAK
from adalda.data.vocabulary import plain_name
from adalda.io.file import File
from adalda.io.fixed import samples_in_rows
from adalda.io.grid import Grid
from adalda.io.header import split_header
from adalda.io.margins import without_margins
from adalda.io.rows import Rows, without_blanks

_IDS = ("sample identification", "sample bar code")
_MOST_FIELDS = 60


def read(file: File) -> Study:
    rows, layout = file.rows, file.layout
    if (found := find_corner(file.head)) is None:
        raise ValueError(f"{rows.source} lacks Biocrates' row of 'Class'. Check `format=`.")
    line, corner = found
    header, body = split_header(rows, line)
    grid = Grid.parse(header, without_blanks(body), layout)
    fields = [plain_name(name) for name in header[: corner + 1]]
    keys = [fields.index(name) for name in _IDS if name in fields]
    ids = grid.columns(keys)
    has_values = ~np.isnan(grid.numbers[:, corner + 1 :]).all(axis=1)
    # The legend of colours runs through the first columns, but no further.
    is_sample = (ids[0] != "") | ((ids[-1] != "") & has_values)
    samples, _ = without_margins(grid, ~is_sample, corner)
    is_named = (samples.columns(keys[:1]) != "").mean() > 0.5 if is_sample.any() else True
    is_measured = np.arange(len(header)) > corner
    return samples_in_rows(samples, layout, is_measured, keys[0 if is_named else -1])


def find_corner(rows: Rows) -> tuple[int, int] | None:
    """Return the header's line, and the column of the cell "Class" under it."""
    for i in range(len(rows) - 1):
        if "sample" not in rows.joined[i][:500].lower():
            continue
        fields, under = (
            rows.joined[k].split(BREAK, _MOST_FIELDS)[:_MOST_FIELDS] for k in (i, i + 1)
        )
        under = [plain_name(cell) for cell in under]
        corner = under.index("class") if "class" in under else 0
        if set(_IDS) & set(map(plain_name, fields[: corner + 1])) and corner:
            return rows.lines[i], corner
    return None
