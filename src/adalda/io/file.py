"""A file that is opened only as far as a format needs."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adalda.data.vocabulary import plain_name
from adalda.io.delimited import split_text
from adalda.io.layout import Layout
from adalda.io.rows import Rows, without_blanks
from adalda.io.sections import find_marker
from adalda.io.sheet import Sheet
from adalda.io.source import ZIP, decode, read_bytes
from adalda.io.workbook import read_workbook

WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
PARQUET, HDF5, NPY = b"PAR1", b"\x89HDF", b"\x93NUM"
# A format shows itself within this many rows, and a header within this many rows and characters.
_HEAD_ROWS = 20
HEADER_ROWS, _HEADER_CHARACTERS = 10, 50_000


@dataclass(eq=False)
class File:
    """A path, what is known of its layout, and its sample sheet."""

    path: str | os.PathLike
    layout: Layout
    sheet: Sheet | None = None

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
    def is_text(self) -> bool:
        return bool(self.worksheets and self.rows.separator)

    @cached_property
    def head(self) -> Rows:
        """The first filled rows, in which a format shows itself."""
        return without_blanks(self.rows.take(range(_HEAD_ROWS)))

    @property
    def first_row(self) -> str:
        return self.head.joined[0] if len(self.head) else ""

    def has_marker(self, pattern: str) -> bool:
        return find_marker(self.head, pattern) is not None

    def has_header(self, word: str, patterns: Iterable[str]) -> bool:
        """Whether a row has a name that fits each pattern. One without the word is not split."""
        for i, row in enumerate(self.head.joined[:HEADER_ROWS]):
            if word in row[:_HEADER_CHARACTERS].lower():
                names = set(map(plain_name, self.head.cells(i)))
                if all(any(re.fullmatch(form, name) for name in names) for form in patterns):
                    return True
        return False
