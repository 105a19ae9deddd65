"""Recognising a file by its content, and handing it to the reader of its format."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from adalda.data import Study
from adalda.data.notation import BREAK
from adalda.io.annotations import annotated
from adalda.io.delimited import split_text
from adalda.io.file import HEADER_ROWS, PARQUET, WORKBOOK, File
from adalda.io.formats import find_format, reader
from adalda.io.layout import Layout
from adalda.io.rows import Rows
from adalda.io.sheet import Sheet
from adalda.io.source import decode, read_bytes
from adalda.io.workbook import read_workbook
from adalda.io.writing import unguarded
from adalda.names import folded, locate

_CLS_START = re.compile(r"\s*(\d+[ \t]+\d+[ \t]+1\s*[\r\n]\s*#|#numeric)")
_PANEL_HEADER = re.compile(r'(?im)^[ "]*feature[ "]*[,;|]|[,;|][ "]*feature[ "]*([,;|]|\r?$)')


def read_data(
    path: str | os.PathLike, layout: Layout, sheet: Sheet | None
) -> tuple[Study, Sheet | None]:
    """Return the table in a file, and the sheet that has yet to be attached to it."""
    file = File(path, layout, sheet)
    form = find_format(file)
    _refuse_idle_options(file)
    companions = list(_readable_sheets(file.worksheets[1:], layout))
    if sheet is None and companions and not _mentions(file.rows, _sought_column(layout)):
        file.sheet = _with_label(companions, layout)
    table = reader(form).read(file)
    for companion in companions:
        table = table if table.descriptions else annotated(table, companion, required=False)
    return table, file.sheet if table.feature_names else None  # A bare array has taken it already.


def read_sheet(path: str | os.PathLike, layout: Layout, *, pad: bool = False) -> Sheet:
    """Read a sample sheet or a table of annotations. The layout's names and encoding apply."""
    file = File(path, Layout(encoding=layout.encoding))
    if (form := find_format(file)) in ("parquet", "geo", "mwtab"):
        return reader(form).read_sheet(file)
    if not file.is_text:
        labelled = _with_label(list(_readable_sheets(file.worksheets, layout)), layout)
        return labelled or Sheet.from_rows(file.rows, layout.descriptive)
    if _CLS_START.match(text := file.rows.as_text()):
        return reader("gct").read_cls(text, str(path))
    return Sheet.from_rows(file.rows, layout.descriptive, pad=pad)


def read_names(path: str | os.PathLike) -> list[str]:
    """Read a list of names: one to a line, or a table's column "feature", as in a panel."""
    data, source = read_bytes(path), str(path)
    if data.startswith(WORKBOOK):
        rows = read_workbook(data, source)[0]
    else:
        text = decode(data, source)
        # A name may hold a comma or a space, so only a header makes the file a table.
        rows = split_text(text, source, None if _PANEL_HEADER.search(text[:2000]) else "\t")
    first = (rows.cells(i) for i in range(min(HEADER_ROWS, len(rows))))
    if any("feature" in map(folded, cells) for cells in first):
        columns = Sheet.from_rows(rows, {"feature"}).columns
        cells = list(columns.values())[locate(["feature"], list(columns), "column")[0]].tolist()
    else:
        cells = [rows.cells(i)[0] for i in range(len(rows))]
    names = [unguarded(name) for name in cells if name and not name.startswith("# ")]
    if not names:
        raise ValueError(f"{source} lists no names. Put one on each line.")
    return names


def _refuse_idle_options(file: File) -> None:
    layout, is_text = file.layout, file.is_text
    applies = {
        "separator": is_text,
        "worksheet": bool(file.worksheets) and not is_text,
        "header_line": bool(file.worksheets),
        "decimal": bool(file.worksheets),
        "gaps": bool(file.worksheets) or file.magic == PARQUET,
    }
    # A test set, or another assay, shares its options with files of other formats.
    for name in () if layout.shared or layout.expected else applies:
        if getattr(layout, name) and not applies[name]:
            raise ValueError(
                f"`{name}=` does not apply to the format of {file.path}. Leave it out."
            )


def _readable_sheets(worksheets: list[Rows], layout: Layout) -> Iterator[Sheet]:
    for rows in worksheets:
        with suppress(ValueError):  # A worksheet of notes or charts need not be a table.
            yield Sheet.from_rows(rows, layout.descriptive)


def _with_label(sheets: list[Sheet], layout: Layout) -> Sheet | None:
    """Return the worksheet with the label or, in data to score, with a covariate."""
    name = folded(_sought_column(layout))
    return next((s for s in sheets if name and name in map(folded, s.columns)), None)


def _sought_column(layout: Layout) -> str:
    return layout.label or next(iter(layout.columns), "")


def _mentions(rows: Rows, name: str) -> bool:
    """Whether a cell in the first rows, or at the start of any row, holds the name."""
    starts = (row[:200].split(BREAK)[:3] for row in rows.joined)
    cells = (rows.cells(i) for i in range(min(HEADER_ROWS, len(rows))))
    return any(folded(name) in map(folded, row) for part in (cells, starts) for row in part)
