"""Excel and OpenDocument workbooks."""

import io
from array import array
from contextlib import suppress
from typing import Any

from adalda.data.notation import BREAK
from adalda.io.rows import Rows
from adalda.io.source import damaged
from adalda.names import locate


def read_workbook(data: bytes, source: str, first: str | None = None) -> list[Rows]:
    """Return the worksheets: the one named `first`, and then those with the most numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        about = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        names = [x.name for x in about if x.visible == SheetVisibleEnum.Visible]
        if first:
            first = about[locate([first], [x.name for x in about], "worksheet")[0]].name
            names = list(dict.fromkeys([first, *names]))
        elif names.count("Results") and "Amplification Data" in names:  # A qPCR run's raw curves.
            first = "Results"
        worksheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (CalamineError, OSError) as error:
        if "cells" in str(error):
            raise ValueError(
                f"A worksheet of {source} spans more than 100 million cells, the limit for Excel "
                f"({error}). Delete any stray cell far from the table, or export it as CSV."
            ) from error
        raise damaged(source, error) from error
    if not names:
        raise ValueError(f"{source} has no worksheet. Check the name, or export it again.")

    ranked = []
    for worksheet in worksheets:
        cells = _cells(worksheet)
        top = 1 + (worksheet.start or (0, 0))[0]
        rows = Rows(
            joined=[BREAK.join(map(as_text, row)) or " " for row in cells],
            lines=array("q", range(top, top + len(cells))),
            source=source if len(about) == 1 else f"{source} [{worksheet.name}]",
        )
        numbers = sum(list(map(type, row)).count(float) for row in cells)
        # Numbers may be stored as text.
        size = max(numbers, worksheet.height * worksheet.width / 4)
        ranked.append(((worksheet.name != first, -size), rows))
    return [rows for _, rows in sorted(ranked, key=lambda pair: pair[0])]


def _cells(worksheet: Any) -> list[list[object]]:
    """Return the cells. A merged cell, as labels often are, fills its range. A title does not."""
    from python_calamine import MergedCellsNotSupported

    cells = worksheet.to_python(preserve_errors=True)
    top, left = worksheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, right) in worksheet.merged_cell_ranges:
            is_inside = top <= first < top + len(cells) and 0 <= column - left < worksheet.width
            if is_inside and (column == right or column > left):
                span = slice(column - left, right - left + 1)
                for row in cells[first - top : last - top + 1]:
                    row[span] = [cells[first - top][span.start]] * len(row[span])
    return cells


def as_text(cell: object) -> str:
    """Return a typed cell as it would be typed."""
    if isinstance(cell, float):
        return "" if cell != cell else float.__repr__(cell).removesuffix(".0")
    text = cell.value if type(cell).__name__ == "CellError" else cell  # type: ignore[attr-defined]
    return "" if text is None else str(text).replace(BREAK, " ").replace("\0", "")
