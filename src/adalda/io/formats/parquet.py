"""Parquet files, and the frames that they and AnnData hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.notation import Notation
from adalda.extras import require
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.layout import Layout
from adalda.io.long import pivoted
from adalda.io.records import Factor
from adalda.io.roles import interpret
from adalda.io.sheet import Sheet
from adalda.io.source import check_values, damaged
from adalda.io.workbook import as_text
from adalda.names import distinct

# Larger whole numbers have no float of their own, and are IDs.
_LARGEST_EXACT = 2**53
_UNNAMED_LEVEL = re.compile(r"^__index_level_\d+__$")


def read(file: File) -> Study:
    records, layout, sheet = _Frame.read(file), file.layout, file.sheet
    if table := pivoted(records, layout, sheet):
        return table
    return interpret(records.grid(range(len(records.header)), layout), layout, sheet)


def read_sheet(file: File) -> Sheet:
    records = _Frame.read(file)
    columns = zip(distinct(records.header), frame_text(records.frame).T, strict=True)
    return Sheet.of(dict(columns), records.source)


@dataclass(frozen=True, eq=False)
class _Frame:
    """A file's `Records`. The first `n_levels` columns were pandas' index."""

    frame: Any
    header: list[str]
    n_levels: int
    source: str

    @classmethod
    def read(cls, file: File) -> Self:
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
                numbers = level["start"] + level["step"] * frame.index
                frame = frame.assign(**{level["name"]: numbers})
        is_level = frame.columns.isin(levels)
        frame = frame.iloc[:, np.argsort(~is_level, kind="stable")]
        header = [_UNNAMED_LEVEL.sub("", str(name)).strip() for name in frame.columns]
        return cls(frame, header, int(is_level.sum()), str(path))

    def __len__(self) -> int:
        return len(self.frame)

    def text(self, rows: Sequence[int], columns: Sequence[int]) -> NDArray:
        return frame_text(self.frame.iloc[list(rows), list(columns)])

    def convert(
        self, keys: Sequence[int], value: int, layout: Layout
    ) -> tuple[dict[int, Factor], Grid]:
        factors = {}
        for j in keys:
            codes, cells = self.frame.iloc[:, j].factorize(use_na_sentinel=False)
            factors[j] = Factor.of(codes, frame_text(cells.to_frame())[:, 0].tolist())
        return factors, self.grid([value], layout)

    def grid(self, columns: Sequence[int], layout: Layout) -> Grid:
        frame, header = self.frame.iloc[:, list(columns)], [self.header[j] for j in columns]
        kinds = np.array([dtype.kind for dtype in frame.dtypes])
        is_numeric = np.isin(kinds, list("iuf"))
        floats = {dtype.itemsize for dtype in frame.dtypes if dtype.kind == "f"}
        numbers = np.empty(frame.shape, dtype=np.float32 if floats == {4} else float)
        is_word = np.zeros(frame.shape, dtype=bool)
        numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(numbers.dtype, na_value=np.nan)
        for code in Notation().parse(list(layout.gaps), 1)[0].flat:
            numbers[numbers == code] = np.nan
        for j in np.flatnonzero(~is_numeric):
            cells = frame_text(frame.iloc[:, [j]])[:, 0].tolist()
            notation = Notation.of(cells[:1000], gaps=layout.gaps)
            numbers[:, [j]], is_word[:, [j]] = notation.parse(cells, 1)
        is_name = np.array(columns) < self.n_levels
        is_name[kinds != "f"] |= (np.abs(numbers[:, kinds != "f"]) > _LARGEST_EXACT).any(axis=0)
        is_name &= [name not in layout.keep and name != layout.layer for name in header]
        numbers[:, is_name], is_word[:, is_name] = np.nan, True
        return Grid(
            header,
            numbers,
            is_word,
            text=lambda rows, columns: frame_text(frame.iloc[list(rows), list(columns)]),
            place=lambda i, j: f"{self.source}, row {i + 1:,}, column {header[j]!r}",
            source=self.source,
        )


def frame_text(frame: Any) -> NDArray:
    """Return a pandas frame's cells as an array of str, with "" for a missing value."""
    cells = frame.astype(object).to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    return np.frompyfunc(lambda cell: as_text(cell).strip(), 1, 1)(cells)
