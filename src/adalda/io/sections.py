"""Files in which the table is one section among others."""

import re

from adalda.data.notation import BREAK
from adalda.io.rows import BLANK, Rows, without_blanks

_BRACKETED = re.compile(r"\[[A-Za-z][\w &/-]*\]")
# The first section opens within this many rows.
_PREAMBLE = 200
_OF_RESULTS = ("[results]", "[data]")


def find_marker(rows: Rows, pattern: str, start: int = 0) -> int | None:
    """Return the first row whose first cell is this marker, in any case."""
    form = re.compile(rf"\s*({pattern})\s*({BREAK}|$)", re.IGNORECASE)
    return next((i for i in range(start, len(rows)) if form.match(rows.joined[i])), None)


def between(rows: Rows, begin: str, end: str | None = None) -> Rows:
    """Return the filled rows after one marker, up to another or to the end of the file."""

    def required(pattern: str, start: int) -> int:
        if (at := find_marker(rows, re.escape(pattern), start)) is None:
            raise ValueError(
                f"{rows.source} lacks the line {pattern}, so it is cut short. Download it again."
            )
        return at

    first = required(begin, 0) + 1
    return without_blanks(rows.take(range(first, required(end, first) if end else len(rows))))


def main_section(rows: Rows) -> Rows:
    """Of sections that open as ``[Results]`` does, return that of results, or else the longest."""
    marked = rows.starting_with("[") if rows.take(range(_PREAMBLE)).starting_with("[") else []
    starts = [i for i in marked if _BRACKETED.fullmatch(rows.joined[i].rstrip(BLANK))]
    # In a single column, a cell such as [Not Available] looks like a marker.
    if not starts or not any(BREAK in row for row in rows.joined[starts[0] :]):
        return rows
    spans = [range(a + 1, b) for a, b in zip(starts, [*starts[1:], len(rows)], strict=True)]
    named = [span for span in spans if rows.title(span.start - 1).lower() in _OF_RESULTS]
    longest = max(named or [range(starts[0]), *spans], key=len)
    return rows.take(longest)
