"""Excel and OpenDocument workbooks."""

import io
from contextlib import suppress
from typing import Any

from adalda.data.notation import BREAK
from adalda.io.rows import Rows
from adalda.io.source import check_values, damaged
from adalda.names import locate


def read_workbook(data: bytes, source: str, first: str | None = None) -> list[Rows]:
    """Return the worksheets: the one named `first`, and then those with the most numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet
        ]
        worksheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (CalamineError, OSError) as error:
        raise damaged(source, error) from error
    if not names:
        raise ValueError(f"{source} has no worksheet. Check the name, or export it again.")
    chosen = locate([first], names, "worksheet")[0] if first else None

    ranked = []
    for position, worksheet in enumerate(worksheets):
        check_values(source, worksheet.height * worksheet.width)
        cells = _cells(worksheet)
        top = 1 + (worksheet.start or (0, 0))[0]
        rows = Rows(
            joined=[BREAK.join(map(as_text, row)) for row in cells],
            lines=list(range(top, top + len(cells))),
            source=source if len(names) == 1 else f"{source} [{worksheet.name}]",
        )
        numbers = sum(list(map(type, row)).count(float) for row in cells)
        size = max(
            numbers, worksheet.height * worksheet.width / 4
        )  # Numbers may be stored as text.
        ranked.append(((position != chosen, -size), rows))
    return [rows for _, rows in sorted(ranked, key=lambda pair: pair[0])]


def _cells(worksheet: Any) -> list[list[object]]:
    """Return the cells. A cell that is merged down a column, as labels often are, fills it."""
    from python_calamine import MergedCellsNotSupported

    cells = worksheet.to_python()
    top, left = worksheet.start or (0, 0)
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, right) in worksheet.merged_cell_ranges:
            if column == right and first >= top and 0 <= column - left < worksheet.width:
                rows, j = cells[first - top : last - top + 1], column - left
                for row in rows[1:]:
                    row[j] = rows[0][j]
    return cells


def as_text(cell: object) -> str:
    """Return a typed cell as it would be typed."""
    if isinstance(cell, float):
        return "" if cell != cell else float.__repr__(cell).removesuffix(".0")
    return "" if cell is None else str(cell).replace(BREAK, " ")
