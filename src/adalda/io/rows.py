"""Rows of text cells."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import BREAK

Item = TypeVar("Item")

BLANK = f"{BREAK} \t\xa0"
BLOCK_CHARACTERS = 1 << 18


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's rows, each a string of cells joined by `BREAK`, with their line numbers.

    No row is the empty string, and no cell holds a NUL.
    """

    joined: list[str]
    lines: array
    source: str
    separator: str = ""

    def __len__(self) -> int:
        return len(self.joined)

    def cells(self, row: int) -> list[str]:
        return list(map(str.strip, self.joined[row].split(BREAK)))

    def title(self, row: int) -> str:
        """Return a row's first cell."""
        return self.joined[row].partition(BREAK)[0].strip()

    def text(self, rows: Iterable[int], columns: Sequence[int]) -> NDArray:
        """Return these cells, as an array of str."""
        last = max(columns, default=0)
        split = (self.joined[i].split(BREAK, last + 1) for i in rows)
        picked = [[cells[j].strip() for j in columns] for cells in split]
        return np.array(picked, dtype=object).reshape(len(picked), len(columns))

    def columns(self, positions: Sequence[int]) -> NDArray:
        """Return whole columns, one in each row of the result."""
        return self.text(range(len(self)), positions).T

    def starting_with(self, characters: str) -> list[int]:
        initials = "".join(map(itemgetter(0), self.joined))
        return [found.start() for found in re.finditer(f"[{re.escape(characters)}]", initials)]

    def as_text(self) -> str:
        return "\n".join(self.joined).replace(BREAK, self.separator)

    def take(self, rows: Iterable[int]) -> Self:
        if isinstance(rows, range) and rows.step == 1:
            span = slice(rows.start, rows.stop)
            return replace(self, joined=self.joined[span], lines=self.lines[span])
        kept = list(rows)
        joined, lines = [self.joined[i] for i in kept], array("q", [self.lines[i] for i in kept])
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
        step = 1 + BLOCK_CHARACTERS // (len(self.joined[-1]) if self.joined else 1)
        return (self.joined[start : start + step] for start in range(0, len(self), step))

    def place(self, row: int) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]:,}"


def is_blank(row: str) -> bool:
    return not row.lstrip(BLANK)


def without_blanks(rows: Rows) -> Rows:
    return rows.without([i for i in rows.starting_with(BLANK) if is_blank(rows.joined[i])])


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return a few items from all over the sequence."""
    return items[:: 1 + len(items) // most]
