"""Cutting a large table down to what a model reads, before any cell is converted."""

from collections.abc import Sequence

from adalda.io.identifiers import MOST_DESCRIPTIVE
from adalda.io.layout import Layout
from adalda.io.rows import Rows
from adalda.names import REPEAT_MARK, match


def narrowed(header: list[str], body: Rows, layout: Layout) -> tuple[list[str], Rows] | None:
    """Return the part of the table that matters, or None if that is most of it."""
    if any(REPEAT_MARK in name for name in layout.expected or ()):  # These go by their order.
        return None
    if columns := _needed(header, layout):
        return [header[j] for j in columns], body.select(columns)
    if rows := _needed([body.title(i) for i in range(len(body))], layout):
        return header, body.take(rows)
    return None


def _needed(names: Sequence[str], layout: Layout) -> list[int]:
    """The ends stay, since the IDs and all that describes the samples are found there."""
    expected = list(layout.expected or ())
    if 2 * (len(expected) + 2 * MOST_DESCRIPTIVE) > len(names):
        return []
    unique = list(dict.fromkeys(names))
    found = {unique[at] for at in match(expected, unique) if at >= 0}
    if 2 * len(found) <= len(expected):
        return []
    options = [name for name in (layout.id, *layout.columns, *layout.keep) if name]
    found |= {unique[at] for at in match(options, unique) if at >= 0}
    inner = range(MOST_DESCRIPTIVE, len(names) - MOST_DESCRIPTIVE)
    return [j for j, name in enumerate(names) if name in found or j not in inner]
