"""Parquet files, and the frames that they and AnnData hold."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.notation import Notation, as_numbers
from adalda.extras import require
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.layout import Layout
from adalda.io.long import pivoted
from adalda.io.records import Factor, Records
from adalda.io.roles import interpret
from adalda.io.sheet import Sheet
from adalda.io.source import check_values, damaged
from adalda.io.workbook import as_text
from adalda.names import distinct

# Larger whole numbers have no float of their own, and are IDs.
_LARGEST_EXACT = 2**53
_UNNAMED_LEVEL = re.compile(r"^__index_level_\d+__$")


def read(file: File) -> Study:
    frame, n_levels = _read_frame(file)
    layout, source = file.layout, str(file.path)

    def grid(columns: Sequence[int]) -> Grid:
        return _grid(frame.iloc[:, list(columns)], np.array(columns) < n_levels, layout, source)

    def convert(keys: Sequence[int], value: int) -> tuple[dict[int, Factor], Grid]:
        return {j: _factor(frame.iloc[:, j]) for j in keys}, grid([value])

    records = Records(list(frame.columns), len(frame), source, partial(_text, frame), convert)
    table = pivoted(records, layout, file.sheet)
    return table or interpret(grid(range(frame.shape[1])), layout, file.sheet)


def read_sheet(file: File) -> Sheet:
    return Sheet.of(frame_columns(_read_frame(file)[0]), str(file.path))


def frame_columns(frame: Any) -> dict[str, NDArray]:
    """Return a pandas frame's columns as text, with "" for a missing value."""
    return dict(zip(distinct(frame.columns), _as_text(frame).T, strict=True))


def _read_frame(file: File) -> tuple[Any, int]:
    """Return a frame with the levels of pandas' index as its first columns, and their number."""
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    from pyarrow import ArrowException

    path = file.path
    try:
        stored = parquet.ParquetFile(path)
        check_values(path, stored.metadata.num_rows * stored.metadata.num_columns)
        frame = stored.read().to_pandas(integer_object_nulls=True, ignore_metadata=True)
    except MemoryError:
        raise MemoryError(
            f"{path} does not fit. Convert it to Zarr, which is read in parts."
        ) from None
    except (ArrowException, OSError) as error:
        raise damaged(path, error) from error
    if frame.empty:
        raise ValueError(f"{path} is empty. Check the name, or export it again.")
    levels = []
    for level in (stored.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, str):
            levels.append(level)
        elif level["name"] is not None and level["name"] not in frame:  # A range is not stored.
            levels.append(level["name"])
            frame = frame.assign(**{level["name"]: level["start"] + level["step"] * frame.index})
    is_level = frame.columns.isin(levels)
    frame = frame.iloc[:, np.argsort(~is_level, kind="stable")]
    frame.columns = [_UNNAMED_LEVEL.sub("", str(name)).strip() for name in frame.columns]
    return frame, int(is_level.sum())


def _factor(column: Any) -> Factor:
    codes, cells = column.factorize(use_na_sentinel=False)
    return Factor.of(codes, _as_text(cells.to_frame())[:, 0].tolist())


def _grid(frame: Any, is_name: NDArray, layout: Layout, source: str) -> Grid:
    header, kinds = list(frame.columns), np.array([dtype.kind for dtype in frame.dtypes])
    is_numeric = np.isin(kinds, list("iuf"))
    floats = {dtype.itemsize for dtype in frame.dtypes if dtype.kind == "f"}
    numbers = np.empty(frame.shape, dtype=np.float32 if floats == {4} else float)
    is_word = np.zeros(frame.shape, dtype=bool)
    numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(numbers.dtype, na_value=np.nan)
    for code in Notation().parse(list(layout.gaps), 1)[0].flat:
        numbers[numbers == code] = np.nan
    for j in np.flatnonzero(~is_numeric):
        cells = _as_text(frame.iloc[:, [j]])[:, 0].tolist()
        numbers[:, j], is_word[:, j] = as_numbers(cells, layout.gaps)
    is_name[kinds != "f"] |= (np.abs(numbers[:, kinds != "f"]) > _LARGEST_EXACT).any(axis=0)
    is_name &= [name not in layout.keep and name != layout.layer for name in header]
    numbers[:, is_name], is_word[:, is_name] = np.nan, True

    def place(i: int, j: int) -> str:
        return f"{source}, row {i + 1:,}, column {header[j]!r}"

    return Grid(header, numbers, is_word, partial(_text, frame), place, source)


def _text(frame: Any, rows: Sequence[int], columns: Sequence[int]) -> NDArray:
    return _as_text(frame.iloc[list(rows), list(columns)])


def _as_text(frame: Any) -> NDArray:
    cells = frame.astype(object).to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    return np.frompyfunc(lambda cell: as_text(cell).strip(), 1, 1)(cells)
