"""Parquet files, and the frames that they and AnnData hold."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.notation import Notation
from adalda.extras import require
from adalda.io.file import PARQUET, File
from adalda.io.grid import Grid
from adalda.io.roles import interpret
from adalda.io.sheet import Sheet
from adalda.io.source import check_values, damaged
from adalda.io.workbook import as_text


def matches(file: File) -> bool:
    return file.magic == PARQUET


def read(file: File, sheet: Sheet | None) -> Study:
    return interpret(read_grid(file.path, tuple(file.layout.gaps)), file.layout, sheet)


def read_grid(path: str | os.PathLike, gaps: tuple[str, ...] = ()) -> Grid:
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    import pandas as pd
    from pyarrow import ArrowException

    try:
        file = parquet.ParquetFile(path)
        check_values(path, file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
    except (ArrowException, OSError) as error:
        raise damaged(path, error) from error
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        names = ["" if name is None else name for name in frame.index.names]
        index = frame.index.set_names(range(len(names))).to_frame().set_axis(names, axis=1)
        frame = pd.concat([index, frame], axis=1)
    if frame.empty:
        raise ValueError(f"{path} is empty. Check the name, or export it again.")

    header = [str(name).strip() for name in frame.columns]
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    floats = {dtype.itemsize for dtype in frame.dtypes if dtype.kind == "f"}
    numbers = np.empty(frame.shape, dtype=np.float32 if floats == {4} else float)
    is_word = np.zeros(frame.shape, dtype=bool)
    numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(numbers.dtype, na_value=np.nan)
    for code in Notation().parse(gaps, 1)[0].flat:
        numbers[numbers == code] = np.nan
    for j in np.flatnonzero(~is_numeric):
        cells = frame_text(frame.iloc[:, [j]])[:, 0].tolist()
        numbers[:, [j]], is_word[:, [j]] = Notation.of(cells[:1000], gaps=gaps).parse(cells, 1)
    return Grid(
        header,
        numbers,
        is_word,
        text=lambda rows, columns: frame_text(frame.iloc[list(rows), list(columns)]),
        place=lambda i, j: f"{path}, row {i + 1:,}, column {header[j]!r}",
        source=str(path),
    )


def frame_text(frame: Any) -> NDArray:
    """Return a pandas frame's cells as an array of str, with "" for a missing value."""
    cells = frame.astype(object).to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    return np.frompyfunc(lambda cell: as_text(cell).strip(), 1, 1)(cells)
