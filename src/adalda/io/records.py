"""The columns of a long table, each converted only if it is needed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple, Self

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
        return cls(
            codes if len(places) == len(cells) else merged[codes],
            np.array(list(places), dtype=object),
        )

    def at(self, rows: Any) -> Any:
        return self.levels[self.codes[rows]]

    def among(self, cells: Collection[str]) -> NDArray:
        """Return which rows hold one of these cells."""
        return np.array([level in cells for level in self.levels])[self.codes]

    def first_rows(self, rows: NDArray) -> NDArray:
        """Return, in order, the first of the marked rows for each level that has one."""
        first, chosen = np.full(len(self.levels), -1), np.flatnonzero(rows)[::-1]
        first[self.codes[chosen]] = chosen
        return np.sort(first[first >= 0])


@dataclass(frozen=True, eq=False)
class Records:
    """A table that may have millions of rows.

    `text` is as in a `Grid`. `convert` takes the columns to return as factors, and one to return
    as numbers.
    """

    header: list[str]
    n_rows: int
    source: str
    text: Callable[[Any, Any], NDArray]
    convert: Callable[[Sequence[int], int], tuple[dict[int, Factor], Grid]]


def text_records(header: list[str], body: Rows, layout: Layout) -> Records:
    def convert(keys: Sequence[int], value: int) -> tuple[dict[int, Factor], Grid]:
        places: dict[int, dict[str, int]] = {j: defaultdict(count().__next__) for j in keys}
        codes = {j: np.empty(len(body), dtype=np.int32) for j in keys}
        values: list[str] = []
        for block in body.blocks():
            cells = BREAK.join(block).split(BREAK)
            rows = slice(len(values), len(values) + len(block))
            values += cells[value :: len(header)]
            for j, place in places.items():
                own = cells[j :: len(header)]
                # Rows are mostly sorted, so that many a column does not change within a block.
                is_same = own[0] == own[-1] and own.count(own[0]) == len(own)
                coded = map(place.__getitem__, own[:1] if is_same else own)
                codes[j][rows] = np.fromiter(coded, np.int32)
        grid = Grid.parse([header[value]], replace(body, joined=values), layout)
        return {j: Factor.of(codes[j], list(places[j])) for j in keys}, grid

    return Records(header, len(body), body.source, body.text, convert)
