"""A rectangle of cells under a header, each cell known both as text and as a number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.io.layout import Layout
from adalda.io.numbers import BREAK, Notation, is_number
from adalda.io.rows import Rows, spread
from adalda.names import distinct, match

# Squares and sums of anything smaller stay finite.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells whose roles are not yet known.

    Attributes
    ----------
    header : list of str
    numbers : ndarray of shape (n_rows, n_columns)
        NaN for a gap or a word.
    is_word : ndarray of bool, of the same shape
    text : callable
        Takes rows and columns, and returns those cells as an array of str.
    place : callable
        Takes a row and a column, and names that cell for a message.
    """

    header: list[str]
    numbers: NDArray
    is_word: NDArray
    text: Callable[[Any, Any], NDArray]
    place: Callable[[int, int], str]
    source: str
    notes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, header: list[str], body: Rows, layout: Layout) -> Self:
        if layout.decimal:
            notation = Notation(layout.decimal, True, tuple(layout.gaps))
        else:
            notation = Notation.of(_telling_cells(body), body.separator, layout.gaps)
        numbers, is_word = notation.parse(body.joined, len(header))
        commas = notation.decimal == "," and any(
            "," in row.partition(BREAK)[2] for row in spread(body.joined, 300)
        )
        return cls(
            header,
            numbers,
            is_word,
            text=body.text,
            place=lambda i, j: f"{body.place(i)}, column {header[j] or j + 1!r}",
            source=body.source,
            notes=("Numbers have a decimal comma (--decimal).",) if commas else (),
        )

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    def columns(self, positions: Sequence[int] | NDArray) -> NDArray:
        """Return whole columns as text, one in each row of the result."""
        return self.text(range(self.n_rows), list(positions)).T

    @cached_property
    def is_text(self) -> NDArray:
        """Which columns hold more words than numbers. Rows that hold no number do not count."""
        has_number = ~np.isnan(self.numbers)
        counted = has_number.any(axis=1) | (not has_number.any())
        return self.is_word[counted].sum(axis=0) > has_number.sum(axis=0)

    def faults(self, rows: NDArray, columns: NDArray) -> None:
        """Raise a ValueError for the first of these cells that is neither a number nor a gap."""
        wrong = self.is_word | (self.numbers > _LARGEST) | (self.numbers < -_LARGEST)
        wrong &= rows[:, None]
        wrong &= columns
        if not wrong.any():
            return
        i, j = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
        cell = self.text([i], [j])[0, 0]
        others = f" {wrong.sum() - 1:,} more cells are wrong." if wrong.sum() > 1 else ""
        if not self.is_word[i, j]:
            problem = "is infinite, or too large for a measurement. Correct it"
        elif is_number(cell):
            problem = "has a mark that may be decimal or group digits. Name the --decimal mark"
        else:
            problem = "is not a number. Correct it, --exclude its feature"
        raise ValueError(
            f"{self.place(i, j)}: {cell[:60]!r} {problem}, or list it after --gaps if it means "
            f"'no value'.{others}"
        )


def used_features(names: Sequence[str], layout: Layout) -> NDArray:
    """Return which of these features must be free of faults."""
    if layout.expected is None:
        return ~np.array(layout.excludes(names), dtype=bool)
    return np.isin(np.arange(len(names)), match(layout.expected, distinct(names)))


def _telling_cells(body: Rows) -> list[str]:
    """Return a few thousand cells, from the middle and end of rows too: IDs may look like 1.5."""
    rows = [row.split(BREAK) for row in spread(body.joined, 300 if _is_narrow(body) else 30)]
    return [cell for cells in rows for cell in spread(cells[len(cells) > 1 :], 100)]


def _is_narrow(body: Rows) -> bool:
    return len(body.joined[0]) < 2000
