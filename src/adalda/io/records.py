"""The columns of a long table, each converted only if it is needed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import BREAK
from adalda.io.grid import Grid
from adalda.io.layout import Layout
from adalda.io.rows import Rows


class Factor(NamedTuple):
    """A column of text, as each row's place among the distinct cells."""

    codes: NDArray
    levels: NDArray

    @classmethod
    def of(cls, codes: NDArray, cells: Sequence[str]) -> Self:
        """Merge the cells that differ only in the spaces round them."""
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(cell.strip(), len(places)) for cell in cells])
        return cls(merged[codes], np.array(list(places), dtype=object))

    def at(self, rows: Any) -> Any:
        return self.levels[self.codes[rows]]

    def among(self, cells: Collection[str]) -> NDArray:
        """Return which rows hold one of these cells."""
        return np.array([level in cells for level in self.levels])[self.codes]

    def first_rows(self, rows: NDArray) -> NDArray:
        """Return the first of the marked rows for each level that has one."""
        first, chosen = np.full(len(self.levels), -1), np.flatnonzero(rows)[::-1]
        first[self.codes[chosen]] = chosen
        return first[first >= 0]


class Records(Protocol):
    """A table that may have millions of rows."""

    @property
    def header(self) -> list[str]: ...

    @property
    def source(self) -> str: ...

    def __len__(self) -> int: ...

    def text(self, rows: Sequence[int]) -> NDArray:
        """Return whole rows, as an array of str."""

    def factors(self, columns: Sequence[int]) -> list[Factor]: ...

    def numbers(self, column: int, layout: Layout) -> Grid: ...


@dataclass(frozen=True, eq=False)
class TextRecords:
    header: list[str]
    body: Rows

    @property
    def source(self) -> str:
        return self.body.source

    def __len__(self) -> int:
        return len(self.body)

    def text(self, rows: Sequence[int]) -> NDArray:
        return self.body.text(rows, range(len(self.header)))

    def factors(self, columns: Sequence[int]) -> list[Factor]:
        places: list[dict[str, int]] = [defaultdict(count().__next__) for _ in columns]
        codes, start = np.empty((len(columns), len(self)), dtype=np.int32), 0
        for block in self.body.blocks():
            cells = BREAK.join(block).split(BREAK)
            for own, place, j in zip(codes, places, columns, strict=True):
                coded = map(place.__getitem__, cells[j :: len(self.header)])
                own[start : start + len(block)] = np.fromiter(coded, np.int32, len(block))
            start += len(block)
        return [Factor.of(own, list(place)) for own, place in zip(codes, places, strict=True)]

    def numbers(self, column: int, layout: Layout) -> Grid:
        return Grid.parse([self.header[column]], self.body.select([column]), layout)
