"""Cells of text to numbers: gaps, decimal commas and grouped digits."""

import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import nan

import numpy as np
from numpy.typing import NDArray

from adalda.names import folded

BREAK = "\x1f"
"""Joins a row's cells into one string, which takes a tenth of the memory of a list of them."""

_GAPS = frozenset(
    {
        *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "missing", "filtered"),
        *("-", "--", "\u2013", "\u2014", ".", ",", "?", "undetermined"),
        *("#n/a", "#nv", "#num!", "#div/0!", "#value!"),
    }
)
_BELOW_LIMIT = re.compile(r"n[./]?[df]\.?|not detected|b[dlq][dlq]|<? ?l?lo[dq]|< ?[\d.,]+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '\u2019]\d{3})+(\.\d*)?")
_GROUP_MARKS = str.maketrans("", "", ", '\u2019")
_SWAP_MARKS = str.maketrans(".,", ",.")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SHOWS = {
    ".": re.compile(r"[+-]?([\d, ']*\.\d+([eE][+-]?\d+)?|\d{1,3}(,\d{3}){2,})"),
    ",": re.compile(r"[+-]?([\d. '\xa0\u202f]*,\d+([eE][+-]?\d+)?|\d{1,3}(\.\d{3}){2,})"),
}


def parse_rows(
    rows: Sequence[str], width: int, decimal: str, gaps: Collection[str] = ()
) -> tuple[NDArray, NDArray]:
    """Return the numbers in these joined rows, NaN elsewhere, and which cells hold words."""
    numbers = np.empty((len(rows), width))
    is_word = np.zeros(numbers.shape, dtype=bool)
    known = {_plain(gap, decimal): "nan" for gap in ("", "NA", *gaps)}
    step = 1 + 50_000 // width
    for start in range(0, len(rows), step):
        cells = _plain(BREAK.join(rows[start : start + step]), decimal).split(BREAK)
        parsed, words = _parse(map(known.get, cells, cells), cells, set(map(folded, known)))
        numbers[start : start + step] = np.frombuffer(parsed).reshape(-1, width)
        is_word[start : start + step].flat[words] = True
    for code in parse_rows(list(gaps), 1, decimal)[0].flat if gaps else ():
        numbers[numbers == code] = nan
    return numbers, is_word


def as_numbers(cells: Iterable[str]) -> tuple[NDArray, NDArray]:
    """Parse one column, as `parse_rows` does."""
    column = list(cells)
    numbers, is_word = parse_rows(column, 1, decimal_mark(column) or ".")
    return numbers[:, 0], is_word[:, 0]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most cells use, or None if none tells it from a thousands mark."""
    telling = [cell for cell in map(str.strip, cells) if not is_ambiguous(cell)]
    votes = {mark: sum(map(bool, map(form.fullmatch, telling))) for mark, form in _SHOWS.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is like 1,234, whose mark may be either kind."""
    return bool(_EITHER.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    cell = cell.strip()
    return cell.lstrip("+-").isdecimal() or any(form.fullmatch(cell) for form in _SHOWS.values())


def _plain(text: str, decimal: str) -> str:
    # Python reads 1_2 as twelve, but in a table it is an ID.
    return (text.translate(_SWAP_MARKS) if decimal == "," else text).replace("_", "~")


def _parse(texts: Iterable[str], cells: list[str], gaps: set[str]) -> tuple[array, list[int]]:
    """Convert at the speed of `float`, and step in only for the cells that it refuses."""
    parsed, words = array("d"), []
    remaining = map(float, texts)
    while len(parsed) < len(cells):
        try:
            parsed.extend(remaining)
        except ValueError:
            text, value = _unusual(cells[len(parsed)])
            if value is None and text not in gaps:
                words.append(len(parsed))
            parsed.append(nan if value is None else value)
    return parsed, words


@lru_cache(maxsize=1024)
def _unusual(cell: str) -> tuple[str, float | None]:
    text = folded(cell)
    if text in _GAPS or text.replace(",", ".") in _GAPS:
        return text, nan
    if _BELOW_LIMIT.fullmatch(text.replace(",", ".")):
        return text, nan
    signed = text.replace("\u2212", "-")
    if _GROUPED.fullmatch(signed):
        return text, float(signed.translate(_GROUP_MARKS))
    try:
        return text, None if signed == text else float(signed)
    except ValueError:
        return text, None
