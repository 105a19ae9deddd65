"""Recognising a file by its content, and handing it to the reader of its format."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from adalda.io.annotations import annotated
from adalda.io.formats.arrays import read_h5ad, read_npy, read_zarr
from adalda.io.formats.excel import read_workbook
from adalda.io.formats.gct import CLS_START, GCT_START, read_cls, read_gct
from adalda.io.formats.geo import GEO_START, geo_columns, read_geo
from adalda.io.formats.maxquant import is_maxquant, read_maxquant
from adalda.io.formats.parquet import read_parquet
from adalda.io.formats.plain import read_plain
from adalda.io.layout import Layout
from adalda.io.numbers import BREAK
from adalda.io.roles import interpret
from adalda.io.rows import Rows, split_text
from adalda.io.sheet import Sheet
from adalda.io.source import ZIP, decode, read_bytes
from adalda.io.table import Table
from adalda.io.writing import unguarded
from adalda.names import distinct, folded, locate

FORMATS = ("text", "excel", "parquet", "gct", "geo", "maxquant", "anndata", "zarr", "npy")
_MAGIC = {b"PAR1": "parquet", b"\x89HDF": "anndata", b"\x93NUM": "npy"}
_PANEL_HEADER = re.compile(r'(?im)^[ "]*feature[ "]*[,;|]|[,;|][ "]*feature[ "]*([,;|]|\r?$)')
_WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")


def read_data(
    path: str | os.PathLike, layout: Layout, sheet: Sheet | None
) -> tuple[Table, Sheet | None]:
    """Return the table in a file, and the sheet that has yet to be attached to it."""
    kind = FORMATS[locate([layout.format], FORMATS, "format")[0]] if layout.format else _sniff(path)
    if kind == "anndata":
        table = read_h5ad(path, layout)
    elif kind in ("zarr", "npy"):
        table = (read_zarr if kind == "zarr" else read_npy)(path, layout, sheet)
        if not table.has_feature_names:  # A bare array has taken the sheet already.
            sheet = None
    elif kind == "parquet":
        table = interpret(read_parquet(path, tuple(layout.gaps)), layout, sheet)
    else:
        rows, *others = _worksheets(path, layout, kind == "excel")
        companions = list(_readable_sheets(others, layout))
        if sheet is None and companions and not _mentions(rows, _sought_column(layout)):
            sheet = _with_label(companions, layout)
        table = _from_rows(rows, kind, layout, sheet)
        for companion in companions:
            table = table if table.descriptions else annotated(table, companion, required=False)
    return table, sheet


def read_sheet(path: str | os.PathLike, layout: Layout, *, pad: bool = False) -> Sheet:
    """Read a sample sheet or a table of annotations. The layout's names and encoding apply."""
    source = str(path)
    if _sniff(path) == "parquet":
        grid = read_parquet(path)
        columns = grid.columns(range(len(grid.header)))
        return Sheet.of(dict(zip(distinct(grid.header), columns, strict=True)), source)
    data = read_bytes(path)
    if data.startswith(_WORKBOOK):
        worksheets = read_workbook(data, source)
        labelled = _with_label(list(_readable_sheets(worksheets, layout)), layout)
        return labelled or Sheet.from_rows(worksheets[0], layout.descriptive)
    text = decode(data, source, layout.encoding)
    if CLS_START.match(text):
        return read_cls(text, source)
    if GEO_START.match(text):
        return Sheet(geo_columns(_geo_rows(text, source, None)), source)
    return Sheet.from_rows(split_text(text, source), layout.descriptive, pad=pad)


def read_names(path: str | os.PathLike) -> list[str]:
    """Read a list of names: one to a line, or a table's column "feature", as in a panel."""
    data, source = read_bytes(path), str(path)
    if data.startswith(_WORKBOOK):
        rows = read_workbook(data, source)[0]
    else:
        text = decode(data, source)
        # A name may hold a comma or a space, so only a header makes the file a table.
        rows = split_text(text, source, None if _PANEL_HEADER.search(text[:2000]) else "\t")
    first = (rows.cells(i) for i in range(min(10, len(rows))))
    if any("feature" in map(folded, cells) for cells in first):
        columns = Sheet.from_rows(rows, {"feature"}).columns
        cells = list(columns.values())[locate(["feature"], list(columns), "column")[0]].tolist()
    else:
        cells = [rows.cells(i)[0] for i in range(len(rows))]
    names = [unguarded(name) for name in cells if name and not name.startswith("# ")]
    if not names:
        raise ValueError(f"{source} lists no names. Put one on each line.")
    return names


def _sniff(path: str | os.PathLike) -> str | None:
    """Return the format of a file that its own library must open."""
    if Path(path).is_dir():
        return "zarr"
    if not Path(path).is_file():  # What is read from a pipe is gone.
        return None
    with Path(path).open("rb") as file:
        return _MAGIC.get(file.read(4))


def _worksheets(path: str | os.PathLike, layout: Layout, is_workbook: bool) -> list[Rows]:
    data, source = read_bytes(path), str(path)
    if is_workbook or data.startswith(_WORKBOOK):
        return read_workbook(data, source, layout.worksheet)
    if data[:4] in _MAGIC:
        raise ValueError(f"{source} must be a plain file to be read. Unpack it first.")
    text = decode(data, source, layout.encoding)
    del data
    if GEO_START.match(text):
        return [_geo_rows(text, source, layout.separator)]
    return [split_text(text, source, layout.separator)]


def _geo_rows(text: str, source: str, separator: str | None) -> Rows:
    # Most lines are prose, so the mark after the first tag is the better witness.
    mark = next((char for char in text.lstrip()[:100] if char in "\t,;"), "\t")
    return split_text(text, source, separator or mark)


def _from_rows(rows: Rows, kind: str | None, layout: Layout, sheet: Sheet | None) -> Table:
    start = next((row for row in rows.joined if row.strip()), "")
    if kind in (None, "excel"):
        known = {"gct": GCT_START.match(start), "geo": GEO_START.match(start)}
        kind = next((name for name, found in known.items() if found), None)
        kind = kind or ("maxquant" if is_maxquant(rows) else "text")
    if kind == "text":
        return read_plain(rows, layout, sheet)
    return {"gct": read_gct, "geo": read_geo, "maxquant": read_maxquant}[kind](rows, layout)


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
    cells = (rows.cells(i) for i in range(min(10, len(rows))))
    return any(folded(name) in map(folded, row) for part in (cells, starts) for row in part)
