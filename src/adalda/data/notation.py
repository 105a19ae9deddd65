"""Cells of text to numbers: gaps, decimal commas and grouped digits."""

import re
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import Gap
from adalda.names import folded

BREAK = "\x1f"
"""Joins a row's cells into one string, which takes a tenth of the memory of a list of them."""

# These see a cell after its marks were swapped, so "n.d." may have become "n,d,".
_GAP = re.compile(
    r"|n[/.,]?a[.,]?|<na>|null|none|missing|filtered|[-\u2013\u2014.,?]|--"
    r"|no data|\[not (available|applicable)\]|#(n/a|nv|num!|div/0!|value!)"
)
_BEYOND_A_LIMIT = {
    Gap.BELOW_LIMIT: re.compile(
        r"n[/.,]?[df][.,]?|not? (detected|found|peak)|undetect(ed|able)|b(dl|ql|l?lo?[dq])|oor ?<"
        r"|l?lo[dq]|(<=?|\u2264|below) ?(l?lo[dq]|m?dl|threshold)( ?\(?(?P<stated>[\d.,]+)\)?)?"
        r"|(<=?|\u2264) ?(?P<limit>-?[\d.,]+(e[+-]?\d+)?)"
    ),
    # A target that never amplifies has a Ct above every measured one.
    Gap.ABOVE_LIMIT: re.compile(
        r"undet(ermined|[.,])?|no ?(c[tqp]|amp(lification)?)|a(ql|u?lo?q)|oor ?>|saturated"
        r"|uloq|(>=?|\u2265|above) ?u?lo[dq]( ?\(?(?P<stated>[\d.,]+)\)?)?"
        r"|(>=?|\u2265) ?(?P<limit>-?[\d.,]+(e[+-]?\d+)?)"
    ),
}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '\u2019]\d{3})+(\.\d*)?")
_GROUP_MARKS = str.maketrans("", "", ", '\u2019")
_SWAP_MARKS = str.maketrans(".,", ",.")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SURELY_GROUPED = re.compile(r"[+-]?\d{1,3}[.,]\d{3}[.,][\d.,]+")
_SHOWS = {
    ".": re.compile(r"[+-]?([\d, ']*\.\d+([eE][+-]?\d+)?|\d{1,3}(,\d{3}){2,})"),
    ",": re.compile(r"[+-]?([\d. '\xa0\u202f]*,\d+([eE][+-]?\d+)?|\d{1,3}(\.\d{3}){2,})"),
}
_HUNDREDS = re.compile(r"[+-]?[1-9]\d\d")
_FEWEST_FOR_A_HABIT = 5
_BLOCK_CELLS = 20_000
_COMMONEST_GAPS = ((), (b",,",), (b",NA,",), (b",NaN,", b",nan,", b",null,"))
# JSON has no NaN. This is far beyond any value that the readers accept.
_STAND_IN = -9e307
_LARGEST_LIMIT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers.

    Attributes
    ----------
    decimal : {".", ","}
    grouped : bool
        Whether the other mark is known to group digits, so that 1,234 is no slip of the hand.
    gaps : tuple of str
        Further cells that mean "no value".
    """

    decimal: str = "."
    grouped: bool = False
    gaps: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Iterable[str], gaps: Sequence[str] = ()) -> Self:
        """Judge by these cells. If all marks are as in 1,234, they count as decimal."""
        numbers = [cell for cell in map(str.strip, cells) if is_number(cell)]
        either = [cell for cell in numbers if _EITHER_MARK.fullmatch(cell)]
        votes = _votes(numbers)
        if not any(votes.values()):
            votes = {mark: sum(mark in cell for cell in either) for mark in votes}
        decimal = max(votes, key=votes.__getitem__)
        habitual = sum(decimal not in cell for cell in either) >= _FEWEST_FOR_A_HABIT
        grouped = habitual or any(map(_SURELY_GROUPED.fullmatch, numbers))
        return cls(decimal, grouped, tuple(gaps))

    def parse(self, rows: Sequence[str], width: int) -> tuple[NDArray, NDArray]:
        """Return the numbers in these joined rows, NaN elsewhere, and which cells hold words."""
        numbers = np.empty((len(rows), width))
        is_word = np.zeros(numbers.shape, dtype=bool)
        run = slice(0, 0)
        step = 1 + _BLOCK_CELLS // width
        # The first row, read with care, shows which run of columns is likely to hold only numbers.
        for start, stop in pairwise([0, *range(1, len(rows), step), len(rows)] if rows else []):
            block = slice(start, stop)
            if not self._load(rows[block], run, numbers[block], is_word[block]):
                numbers[block], is_word[block] = self._parse(BREAK.join(rows[block]), width)
                run = _longest_run(~is_word[stop - 1])
        for code in as_numbers(self.gaps)[0] if self.gaps else ():
            numbers[numbers == code] = nan
        return numbers, is_word

    def _plain(self, text: str) -> str:
        # Python reads 1_2 as twelve, but in a table it is an ID.
        return (text.translate(_SWAP_MARKS) if self.decimal == "," else text).replace("_", "~")

    def _load(self, rows: Sequence[str], run: slice, numbers: NDArray, is_word: NDArray) -> bool:
        """Fill the arrays by the quick parser, if this run of columns holds nothing unusual."""
        width = numbers.shape[1]
        if 2 * (run.stop - run.start) < width:
            return False
        outer, inner = [], rows
        if run != slice(0, width):
            inner = []
            for row in rows:
                *before, row = row.split(BREAK, run.start)
                row, *after = row.rsplit(BREAK, width - run.stop)
                outer += before + after
                inner.append(row)
        text = BREAK.join(inner)
        values = _as_json_numbers(text.translate(_SWAP_MARKS) if self.decimal == "," else text)
        if values is None or len(values) != numbers[:, run].size:
            return False
        numbers[:, run] = values.reshape(len(rows), -1)
        if outer:
            rest = np.r_[: run.start, run.stop : width]
            numbers[:, rest], is_word[:, rest] = self._parse(BREAK.join(outer), len(rest))
        return True

    def _parse(self, text: str, width: int) -> tuple[NDArray, NDArray]:
        """Convert at the speed of `float`, and step in only for the cells that it refuses."""
        cells = self._plain(text).split(BREAK)
        parsed, is_word = array("d"), np.zeros(len(cells), dtype=bool)
        remaining = map(float, map({"": "nan", "NA": "nan"}.get, cells, cells))
        while len(parsed) < len(cells):
            try:
                parsed.extend(remaining)
            except ValueError:
                cell = cells[len(parsed)]
                is_id = cell[0].isalpha() and cell[-1].isdigit() and " " not in cell
                value = None if is_id and not self.gaps else _unusual(cell, self)
                is_word[len(parsed)] = value is None
                parsed.append(nan if value is None else value)
        return np.frombuffer(parsed).reshape(-1, width), is_word.reshape(-1, width)


def as_numbers(cells: Iterable[str], gaps: Sequence[str] = ()) -> tuple[NDArray, NDArray]:
    """Parse one column, as `Notation.parse` does."""
    column = list(cells)
    numbers, is_word = Notation.of(column[:1000], gaps).parse(column, 1)
    return numbers[:, 0], is_word[:, 0]


def all_numbers(cells: Sequence[str] | NDArray) -> NDArray | None:
    """Return a column's numbers, or None if it holds a word."""
    for part in (cells[:10], cells):
        numbers, is_word = as_numbers(part)
        if is_word.any():
            return None
    return numbers


def doubtful_cell(cells: NDArray, separator: str) -> tuple[int, int] | None:
    """Return the place of a cell like 1,234, if the others leave open what its mark means.

    The mark may group digits if whole hundreds stand in the same column.
    """
    if any(_votes(cells.ravel().tolist()).values()):
        return None
    for j, column in enumerate(cells.T):
        either = [i for i, cell in enumerate(column) if _EITHER_MARK.fullmatch(cell)]
        if either and "," in column[either[0]] and separator == ",":
            return either[0], j
        is_usual = either and "." in column[either[0]] and separator in (",", "")
        if either and not is_usual and any(map(_HUNDREDS.fullmatch, column)):
            return either[0], j
    return None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    cell = cell.strip()
    return cell.lstrip("+-").isdecimal() or any(form.fullmatch(cell) for form in _SHOWS.values())


def _as_json_numbers(text: str) -> NDArray | None:
    """Parse joined cells as a JSON array, which simdjson does ten times as fast as NumPy could."""
    import simdjson

    if "[" in text:  # A nested array would be flattened.
        return None
    cells = b"," + text.encode().replace(BREAK.encode(), b",") + b","
    for gaps in _COMMONEST_GAPS:
        for gap in gaps * 2:  # Neighbours share a comma, so this takes two rounds.
            cells = cells.replace(gap, b",%r," % _STAND_IN)
        with suppress(ValueError, TypeError, RuntimeError):
            parsed: Any = simdjson.Parser().parse(b"[" + cells[1:-1] + b"]")
            values = np.frombuffer(parsed.as_buffer(of_type="d"))
            return np.where(values == _STAND_IN, nan, values) if gaps else values
    return None


def _longest_run(mask: NDArray) -> slice:
    edges = np.flatnonzero(np.concatenate([[True], ~mask, [True]]))
    at = int(np.diff(edges).argmax())
    return slice(int(edges[at]), int(edges[at + 1]) - 1)


def _votes(cells: list[str]) -> dict[str, int]:
    """Count the cells that can only have a decimal point, and those with a decimal comma."""
    telling = [cell for cell in cells if not _EITHER_MARK.fullmatch(cell)]
    return {mark: sum(map(bool, map(form.fullmatch, telling))) for mark, form in _SHOWS.items()}


@lru_cache(maxsize=1024)
def _unusual(cell: str, notation: Notation) -> float | None:
    """Return the value of a cell that `float` refused, or None for a word."""
    text = folded(cell)
    if _GAP.fullmatch(text) or any(text == folded(notation._plain(g)) for g in notation.gaps):
        return nan
    text = text.replace("\u2212", "-")
    for reason, form in _BEYOND_A_LIMIT.items():
        if found := form.fullmatch(text):
            limit = _number(found["limit"] or found["stated"] or "", notation)
            return reason.cell(limit if limit is not None and abs(limit) < _LARGEST_LIMIT else None)
    return _number(text, notation)


def _number(text: str, notation: Notation) -> float | None:
    if _GROUPED.fullmatch(text) and (notation.grouped or not _EITHER_MARK.fullmatch(text)):
        text = text.translate(_GROUP_MARKS)
    try:
        return float(text)
    except ValueError:
        return None
