"""CSV in which names stay text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# A lone sign or a signed number, as in the classes + and -1, is no formula.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d*\Z)(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


def format_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV text. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_guard, row) for row in [header, *rows])
    return text.getvalue()


def format_columns(columns: Mapping[str, Iterable]) -> str:
    """Return `format_csv` of a table that is held as a column under each name. NaN is empty."""
    cells = ([cell if cell == cell else None for cell in column] for column in columns.values())
    return format_csv(list(columns), zip(*cells, strict=True))


def format_frame(table: Any) -> str:
    """Return `format_csv` of a pandas frame, with an empty cell for each gap."""
    cells = table.astype(object).where(table.notna(), None)
    return format_csv(list(table), cells.itertuples(index=False))


def unguarded(cell: str) -> str:
    """Undo the apostrophe, so that a list of names that was written here can be read back."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
