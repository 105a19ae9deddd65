"""A rectangle of cells under a header, each cell known both as text and as a number."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import CENSORED, Gap, has_reason
from adalda.data.matrix import LARGEST
from adalda.data.notation import Notation, doubtful_cell, is_number
from adalda.data.vocabulary import FEATURE_FACTS, IDS
from adalda.io.layout import Layout
from adalda.io.rows import Rows, spread
from adalda.names import distinct, folded, match

# The decimal mark is judged on about this many cells, from all over the table.
_SAMPLED_CELLS = 3000
_SAMPLED_COLUMNS = 100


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
    def parse(cls, header: list[str], body: Rows, layout: Layout, has_names: bool = True) -> Self:
        """Convert rows of text. If `has_names`, the first column may hold IDs."""

        def place(i: int, j: int) -> str:
            return f"{body.place(i)}, column {header[j] or j + 1!r}"

        notation, notes = Notation(layout.decimal or ".", True, tuple(layout.gaps)), []
        if not layout.decimal:
            # The first column is left out, since an ID may look like 1.5.
            columns = spread(range(has_names and len(header) > 1, len(header)), _SAMPLED_COLUMNS)
            rows = spread(range(len(body)), _SAMPLED_CELLS // len(columns))
            sample = body.text(rows, columns)
            if at := doubtful_cell(sample, body.separator):
                raise ValueError(
                    f"{place(rows[at[0]], columns[at[1]])}: the mark in {sample[at]!r} may be "
                    "decimal or may group thousands. Name the decimal mark with `decimal=`."
                )
            notation = Notation.of(sample.flat, layout.gaps)
            if notation.decimal == ",":
                notes.append("Numbers have a decimal comma (`decimal=`).")
        numbers, is_word = notation.parse(body.joined, len(header))
        grid = cls(header, numbers, is_word, body.text, place, body.source, tuple(notes))
        if has_names:
            grid._refuse_mixed_marks(layout)
        return grid

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    def take(self, rows: NDArray) -> Self:
        return replace(
            self,
            numbers=self.numbers[rows],
            is_word=self.is_word[rows],
            text=lambda own, columns: self.text(rows[list(own)].tolist(), columns),
            place=lambda i, j: self.place(int(rows[i]), j),
        )

    def columns(self, positions: Sequence[int] | NDArray) -> NDArray:
        """Return whole columns as text, one in each row of the result."""
        return self.text(range(self.n_rows), list(positions)).T

    def empty_rows(self, key: int) -> NDArray:
        """Return which rows have no ID in this column and only gap marks, as a row of units may."""
        found = np.isnan(self.numbers[:, key]) & ~self.is_word[:, key]
        rows = np.flatnonzero(found).tolist()
        says_nothing = has_reason(self.numbers[rows], Gap.UNEXPLAINED) & ~self.is_word[rows]
        found[rows] = says_nothing.all(axis=1) & (self.text(rows, [key])[:, 0] == "")
        return found

    def find(self, names: Collection[str]) -> list[int]:
        """Return the columns that have one of these folded names."""
        return [j for j, name in enumerate(self._folded_header) if name in names] if names else []

    @cached_property
    def _folded_header(self) -> list[str]:
        return list(map(folded, self.header))

    @cached_property
    def is_text(self) -> NDArray:
        """Which columns hold more words than numbers. Rows that hold no number do not count."""
        has_number = ~np.isnan(self.numbers)
        counted = has_number.any(axis=1) | (not has_number.any())
        is_text = self.is_word[counted].sum(axis=0) > has_number.sum(axis=0)
        # "<50" and ">=50", with no number beside them, are categories.
        is_empty = ~has_number.any(axis=0)
        empty = self.numbers[:, is_empty]
        below, above = (has_reason(empty, gap).any(axis=0) for gap in CENSORED)
        is_text[is_empty] |= below & above
        return is_text

    @cached_property
    def is_text_row(self) -> NDArray:
        """Which rows hold words in most columns of numbers."""
        numeric = ~self.is_text
        return 2 * np.count_nonzero(self.is_word & numeric, axis=1) > max(1, numeric.sum())

    def values(
        self, is_feature: NDArray, features: Sequence[str], samples: Sequence[str], layout: Layout
    ) -> NDArray:
        """Return the features' numbers, after checking those that will be used."""
        is_used = is_feature.copy()
        is_used[is_feature] = used_features(features, layout)
        self.check(~layout.excludes(samples), is_used)
        chosen = np.flatnonzero(is_feature)
        is_run = np.ptp(chosen) + 1 == len(chosen)  # A slice is several times as quick.
        run = slice(chosen[0], chosen[-1] + 1)
        return np.ascontiguousarray(self.numbers[:, run if is_run else chosen])

    def check(self, rows: NDArray, columns: NDArray) -> None:
        """Raise a ValueError for the first of these cells that is neither a number nor a gap."""
        limit = min(LARGEST, float(np.finfo(self.numbers.dtype).max))
        wrong = self.is_word | (self.numbers > limit) | (self.numbers < -limit)
        wrong &= rows[:, None]
        wrong &= columns
        if not wrong.any():
            return
        i, j = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
        cell = self.text([i], [j])[0, 0]
        if self.is_word[i, j] and self.is_text[j] and self.header[j]:
            raise ValueError(
                f"{self.place(i, j)}: {cell[:60]!r} is not a number, nor are most values of "
                f"{self.header[j]!r}. To use a category as a feature, code it as 0 and 1."
            )
        others = f" In all, {wrong.sum():,} cells are wrong." if wrong.sum() > 1 else ""
        if not self.is_word[i, j]:
            problem = "is infinite, or too large for a measurement. Correct it"
        elif is_number(cell):
            problem = (
                "has a mark that may be decimal or group digits. Name the decimal mark (`decimal=`)"
            )
        else:
            problem = "is not a number. Correct it, leave out its feature (`exclude=`)"
        raise ValueError(
            f"{self.place(i, j)}: {cell[:60]!r} {problem}, or list it in `gaps=` if it means "
            f"'no value'.{others}"
        )

    def _refuse_mixed_marks(self, layout: Layout) -> None:
        """A whole column with the other decimal mark would pass for text, and be set aside."""
        for j in spread((np.flatnonzero(self.is_text[1:]) + 1).tolist(), 100):
            name, rows = self.header[j], spread(np.flatnonzero(self.is_word[:, j]).tolist(), 10)
            is_aside = folded(name) in layout.descriptive or name in IDS or name in FEATURE_FACTS
            if is_aside or not len(rows) or layout.excludes([name])[0]:
                continue
            if all(map(is_number, cells := self.text(rows, [j])[:, 0])):
                raise ValueError(
                    f"{self.place(rows[0], j)}: {cells[0]!r} has another decimal mark than the "
                    "rest of the table. Correct that column, or leave it out (`exclude=`)."
                )


def refuse_losing_most(grid: Grid, is_feature: NDArray) -> None:
    """A column with no name, or with more words than numbers, is set aside. Most cannot be."""
    is_lost = ~is_feature & (grid.is_text | [not name for name in grid.header])
    is_lost[:2] = False
    lost = np.count_nonzero(~np.isnan(grid.numbers[:, is_lost]))
    if lost > grid.n_rows and lost > np.count_nonzero(~np.isnan(grid.numbers)[:, is_feature]):
        j = int(np.flatnonzero(is_lost & ~np.isnan(grid.numbers).all(axis=0))[0])
        i = int(grid.is_word[:, j].argmax())
        raise ValueError(
            f"Most numbers in {grid.source} would go unread: they have no name, or stand among "
            f"words, as at {grid.place(i, j)} ({grid.text([i], [j])[0, 0][:60]!r}). Check "
            "`header_line=`, or list a word that means 'no value' in `gaps=`."
        )


def used_features(names: Sequence[str], layout: Layout) -> NDArray:
    """Return which of these features must be free of faults."""
    if layout.expected is None:
        return ~layout.excludes(names)
    optional = set(layout.optional)
    needed = [name for name in layout.expected if name not in optional]
    return np.isin(np.arange(len(names)), match(needed, distinct(names)))
