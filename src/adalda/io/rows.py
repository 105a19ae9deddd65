"""Rows of text cells, and splitting delimited text into them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import BREAK, is_number

Item = TypeVar("Item")

GEO_START = re.compile(r'\s*"?!(Series|Sample)_', re.IGNORECASE)
_SEPARATORS = "\t;|,"
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = re.compile(r'"[^"]*"')
_LONGEST_CELL = 1 << 26


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's rows, each a string of cells joined by `BREAK`, with their line numbers."""

    joined: list[str]
    lines: list[int]
    source: str
    separator: str = ""

    def __len__(self) -> int:
        return len(self.joined)

    def cells(self, row: int) -> list[str]:
        return [cell.strip() for cell in self.joined[row].split(BREAK)]

    def text(self, rows: Iterable[int], columns: Sequence[int]) -> NDArray:
        """Return these cells, as an array of str."""
        last = max(columns, default=0)
        split = (self.joined[i].split(BREAK, last + 1) for i in rows)
        picked = [[cells[j].strip() for j in columns] for cells in split]
        return np.array(picked, dtype=object).reshape(len(picked), len(columns))

    def take(self, rows: Iterable[int]) -> Self:
        kept = list(rows)
        joined, lines = [self.joined[i] for i in kept], [self.lines[i] for i in kept]
        return replace(self, joined=joined, lines=lines)

    def place(self, row: int) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]:,}"


def split_text(text: str, source: str, separator: str | None = None) -> Rows:
    """Split text at its separator, which is found from the text unless it is given."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace(BREAK, " ")
    lines = text.removesuffix("\x1a").split("\n")
    if re.match(r'"?sep=.', lines[0]):  # A hint for Excel.
        lines[0] = ""
    separator = _NAMED_SEPARATORS.get(separator or "", separator) or _find_separator(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"A separator is one character, 'tab' or 'space', not {separator!r}.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    joined, numbers = [], []
    remaining = enumerate((line.strip() for line in lines) if separator == " " else lines, 1)
    for number, line in remaining:
        if not line or line.isspace():
            continue
        if '"' in line or separator == " ":
            rest = _continuation(remaining, f"{source}, line {number:,}")
            reader = csv.reader(
                chain([line + "\n"], rest), delimiter=separator, skipinitialspace=True
            )
            try:
                joined.append(BREAK.join(next(reader)))
            except csv.Error as error:
                raise ValueError(
                    f"{source}, line {number:,}: {error}. Check its quotes."
                ) from error
        else:
            joined.append(line.replace(separator, BREAK))
        numbers.append(number)
    return Rows(joined, numbers, source, separator)


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return a few items from all over the sequence."""
    return items[:: 1 + len(items) // most]


def _continuation(lines: Iterator[tuple[int, str]], place: str) -> Iterator[str]:
    """Yield the lines that a quoted cell runs on to."""
    for _, line in lines:
        yield line + "\n"
    raise ValueError(f"{place}: a quote opens and never closes. Is the file cut short?")


def _find_separator(lines: list[str]) -> str:
    """Choose the mark that most lines hold, and that sets the most numbers apart.

    Counting marks alone would take decimal commas for separators.
    """
    filled = [line for line in lines if line.strip()]
    if filled and GEO_START.match(filled[0]):  # Most of its lines are prose.
        return next((char for char in filled[0][:100] if char in "\t,;"), "\t")
    sample = spread([line for line in filled if line[0] not in "#!^"] or filled, 40)
    sample = [_QUOTED.sub(_number_or_word, line) for line in sample]

    def merit(mark: str) -> tuple[int, int]:
        numbers = sum(sum(map(is_number, line[:500].split(mark))) for line in sample)
        return numbers, max(Counter(line.count(mark) for line in sample if mark in line).values())

    for marks, share in [(_SEPARATORS, 0.5), (" ", 0.9), (_SEPARATORS, 0.1)]:
        if common := [m for m in marks if sum(m in line for line in sample) > share * len(sample)]:
            return max(common, key=merit)
    return "\t"


def _number_or_word(quoted: re.Match) -> str:
    return "0" if is_number(quoted[0][1:-1]) else "x"
