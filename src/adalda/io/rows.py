"""Rows of text cells, and splitting delimited text into them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import BREAK

Item = TypeVar("Item")

BLANK = f"{BREAK} \t\xa0"
_SEPARATORS = "\t;,| "  # In order of preference.
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NOT_A_SEPARATOR = bytes(set(range(256)) - set(f"{_SEPARATORS}\n".encode()))
_QUOTED = re.compile(r'"[^"]*"')
_CLOSES_A_QUOTE = re.compile(r'([^"]|"")*"(\t|$)')
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 200, 300_000
_LONGEST_CELL = 1 << 26
_BLOCK_CHARACTERS = 1 << 18
# Past this many characters without a quote, `str.replace` is worth the extra step over `csv`.
_LONG_TAIL = 200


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

    def title(self, row: int) -> str:
        """Return a row's first cell."""
        return self.joined[row].partition(BREAK)[0].strip()

    def text(self, rows: Iterable[int], columns: Sequence[int]) -> NDArray:
        """Return these cells, as an array of str."""
        last = max(columns, default=0)
        split = (self.joined[i].split(BREAK, last + 1) for i in rows)
        picked = [[cells[j].strip() for j in columns] for cells in split]
        return np.array(picked, dtype=object).reshape(len(picked), len(columns))

    def as_text(self) -> str:
        return "\n".join(self.joined).replace(BREAK, self.separator)

    def take(self, rows: Iterable[int]) -> Self:
        if isinstance(rows, range) and rows.step == 1:
            span = slice(rows.start, rows.stop)
            return replace(self, joined=self.joined[span], lines=self.lines[span])
        kept = list(rows)
        joined, lines = [self.joined[i] for i in kept], [self.lines[i] for i in kept]
        return replace(self, joined=joined, lines=lines)

    def without(self, rows: Sequence[int]) -> Self:
        return self.take(np.delete(np.arange(len(self)), rows).tolist()) if len(rows) else self

    def select(self, columns: Sequence[int]) -> Self:
        """Return these columns of rows of one width, without making a string of any other cell."""
        joined: list[str] = []
        for block in self.blocks():
            data = np.frombuffer(BREAK.join([*block, ""]).encode(), np.uint8)
            ends = np.flatnonzero(data == ord(BREAK)) + 1
            ends, lengths = (
                x.reshape(len(block), -1)[:, columns].ravel()
                for x in (ends, np.diff(ends, prepend=0))
            )
            stops = lengths.cumsum()
            picked = data[np.arange(stops[-1]) + np.repeat(ends - stops, lengths)]
            picked[stops[len(columns) - 1 :: len(columns)] - 1] = 0
            joined += picked.tobytes().decode().split("\0")[:-1]
        return replace(self, joined=joined)

    def blocks(self) -> Iterator[list[str]]:
        """Yield runs of rows that fit the processor's cache."""
        step = 1 + _BLOCK_CHARACTERS // (1 + len(self.joined[-1]) if self.joined else 1)
        return (self.joined[start : start + step] for start in range(0, len(self), step))

    def place(self, row: int) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]:,}"


def split_text(text: str, source: str, separator: str | None = None) -> Rows:
    """Split text at its separator, which is found from the text unless it is given."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = (text.replace(BREAK, " ") if BREAK in text else text).removesuffix("\x1a").split("\n")
    if re.match(r'"?sep=.', lines[0]):  # A hint for Excel.
        lines[0] = ""
    separator = _NAMED_SEPARATORS.get(separator or "", separator) or _find_separator(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"A separator is one character, 'tab' or 'space', not {separator!r}.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def feed() -> Iterator[str]:
        """Yield the line in hand, and then any that a quoted cell runs on to."""
        while pending or (following := next(remaining, None)):
            yield (pending.pop() if pending else following[1]) + "\n"  # type: ignore[index]
        raise csv.Error("a quote opens and never closes")

    joined, numbers = [], []
    pending: list[str] = []
    remaining = enumerate(lines, 1)
    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    for number, line in remaining:
        if not line or line.isspace():
            continue
        if separator == " ":
            line = line.strip()
        is_plain = '"' not in line and (separator != " " or "  " not in line)
        if is_plain or (separator == "\t" and _has_stray_quote(lines, number - 1)):
            joined.append(line.replace(separator, BREAK))
        else:
            head, tail = (
                (line, "") if len(line) < _LONG_TAIL else _cut_after_quotes(line, separator)
            )
            pending.append(head)
            try:
                joined.append(BREAK.join(next(reader)) + tail)
            except csv.Error as error:
                raise ValueError(
                    f"{source}, line {number:,}: {error}. Is the file cut short?"
                ) from error
        numbers.append(number)
    return Rows(joined, numbers, source, separator)


def is_blank(row: str) -> bool:
    return not row.lstrip(BLANK)


def without_blanks(rows: Rows) -> Rows:
    return rows.without([i for i, row in enumerate(rows.joined) if not row.lstrip(BLANK)])


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return a few items from all over the sequence."""
    return items[:: 1 + len(items) // most]


def _cut_after_quotes(line: str, separator: str) -> tuple[str, str]:
    """Part a line into the cells up to its last quote, and the joined rest. R quotes only names."""
    end = line.rfind('"') + 1
    if not line.startswith(separator, end) or line.count('"', 0, end) % 2:
        return line, ""
    if separator == " " and "  " in line:
        return line, ""
    return line[:end], line[end:].replace(separator, BREAK)


def _has_stray_quote(lines: list[str], i: int) -> bool:
    """Most programs quote nothing between tabs. A row as wide as its neighbours is then whole."""
    if lines[i].count('"') % 2 == 0 or any(map(_CLOSES_A_QUOTE.match, lines[i + 1 : i + 2])):
        return False
    around = lines[max(0, i - 1) : min(i + 2, len(lines) - (not lines[-1]))]
    return lines[i].count("\t") > 1 and len({line.count("\t") for line in around}) == 1


def _find_separator(lines: list[str]) -> str:
    """Show the sniffer the first lines, and then a typical one often enough to outweigh titles."""
    filled = [line for line in lines[:_SNIFFED_LINES] if line.strip()]
    filled = [line for line in filled if line[0] not in "#!^"] or filled or [""]
    head = _QUOTED.sub("", "\n".join(filled[: 4 + _SNIFFED_CHARACTERS // (1 + len(filled[-1]))]))
    marks = head.encode().translate(None, _NOT_A_SEPARATOR).decode().split("\n")
    typical = sorted(marks, key=lambda line: len(line.replace(" ", "")))[2 * len(marks) // 3]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("\n".join([*marks[:2], *[typical] * 60]), _SEPARATORS).delimiter
    except csv.Error:  # There is one column.
        return "\t"
