"""A file that is opened only as far as a format needs."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adalda.io.layout import Layout
from adalda.io.rows import Rows, split_text
from adalda.io.source import ZIP, decode, read_bytes
from adalda.io.workbook import read_workbook

WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
PARQUET, HDF5, NPY = b"PAR1", b"\x89HDF", b"\x93NUM"


@dataclass(frozen=True, eq=False)
class File:
    """A path, and what is known of its layout."""

    path: str | os.PathLike
    layout: Layout

    @cached_property
    def magic(self) -> bytes:
        """The first bytes of a plain file. What is read from a pipe is gone, so that has none."""
        if not Path(self.path).is_file():
            return b""
        with Path(self.path).open("rb") as file:
            return file.read(4)

    @cached_property
    def worksheets(self) -> list[Rows]:
        """A workbook's worksheets, the measurements first, or the rows of a text. Else none."""
        if Path(self.path).is_dir() or self.magic in (PARQUET, HDF5, NPY):
            return []
        data, source, layout = read_bytes(self.path), str(self.path), self.layout
        if data.startswith(WORKBOOK):
            return read_workbook(data, source, layout.worksheet)
        if data.startswith((PARQUET, HDF5, NPY)):
            raise ValueError(f"{source} must be a plain file to be read. Unpack it first.")
        text = decode(data, source, layout.encoding)
        del data
        return [split_text(text, source, layout.separator)]

    @property
    def rows(self) -> Rows:
        if not self.worksheets:
            raise ValueError(f"{self.path} is neither text nor a workbook. Check `format=`.")
        return self.worksheets[0]

    @property
    def first_row(self) -> str:
        return next((row for row in self.rows.joined if row.strip()), "")
