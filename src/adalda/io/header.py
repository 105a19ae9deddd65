"""Finding the header among a file's rows, and checking the rows under it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from adalda.data.notation import BREAK, is_number
from adalda.data.vocabulary import IDS
from adalda.io.rows import Rows
from adalda.names import counted, folded

_SEARCHED_ROWS = 200
_SEARCHED_CELLS = 100_000
_BLANK = f"{BREAK} \t\xa0"


def split_header(
    rows: Rows, line: int | None = None, names: Collection[str] = (), *, pad: bool = False
) -> tuple[list[str], Rows]:
    """Return the column names, and the rows under them, each of exactly that width.

    Parameters
    ----------
    line : int, optional
        The header's line, if known.
    names : collection of str
        Folded names, of which the header is likely to hold one.
    pad : bool
        Whether rows may leave out cells at their end.
    """
    if all(map(is_blank, rows.joined)):
        raise ValueError(f"{rows.source} is empty. Check the name, or export it again.")
    if line is None:
        at = _find_header(rows, names)
    elif line not in rows.lines or is_blank(rows.joined[at := rows.lines.index(line)]):
        raise ValueError(f"{rows.source} has no header on line {line}. Check `header_line=`.")
    header = rows.joined[at].rstrip(_BLANK).split(BREAK)
    body = _without_remarks(rows, at, len(header))
    filled = [row for row in body.joined[:_SEARCHED_ROWS] if not is_blank(row)]
    if not filled and all(map(is_blank, body.joined)):
        raise ValueError(f"{rows.source} has a header but no rows. Is it cut short?")

    widths = [_width(row) for row in filled]
    usual = Counter(widths).most_common(1)[0][0] if filled else len(header)
    ends = (
        row[len(row.rstrip(_BLANK)) :] for row, w in zip(filled, widths, strict=True) if w == usual
    )
    reach = usual - min((end.count(BREAK) for end in ends), default=0)
    if usual == _width(rows.joined[at]) + 1 and reach == len(header) + 1:
        if len(filled) > 1 or header[0] not in IDS:
            header = ["", *header]  # R writes no name above its row names.
    elif usual == _width(rows.joined[at]):
        header += [""] * (reach - len(header))
    even = [_evened(body, i, len(header), usual, pad) for i in range(len(body))]
    return [name.strip() for name in header], replace(body, joined=even)


def is_blank(row: str) -> bool:
    return not row.lstrip(_BLANK)


def without_blanks(rows: Rows) -> Rows:
    return rows.take(i for i, row in enumerate(rows.joined) if not is_blank(row))


def _width(row: str) -> int:
    return row.count(BREAK) + 1


def _find_header(rows: Rows, names: Collection[str]) -> int:
    """Return the first row that is about as full as the table, unlike a title or a remark."""
    searched: list[list[str]] = []
    fill: list[int] = []
    while len(fill) < min(len(rows), _SEARCHED_ROWS) and sum(fill[:-2]) < _SEARCHED_CELLS:
        searched.append(cells := rows.cells(len(fill)))
        # A header's first cell may be empty.
        fill.append(len(cells) - cells.count("") + (not cells[0] and any(cells)))
    full = sorted(fill)[-2] if len(fill) > 2 else max(fill)  # The fullest may be two rows in one.
    wide = [i for i, count in enumerate(fill) if 2 * count > full]
    if not wide:
        return next(i for i, row in enumerate(rows.joined) if not is_blank(row))
    # A comment with a few commas in it can be as wide as a narrow table.
    first = next((i for i in wide if fill[i] >= full or searched[i][0][:1] != "#"), wide[0])
    for i in wide[:8] if names else ():
        cells = searched[i]
        named = [j for j, cell in enumerate(cells) if folded(cell) in names]
        # Where samples are in columns, the label or a feature names a row of the table itself.
        if i > first and (any(map(is_number, cells[:20])) or 2 * len(set(cells)) <= fill[i]):
            break
        if named and (named != [0] or fill[i] > fill[first]):
            return i
    if full == 2 and first and len(searched[first - 1]) == 1 and is_number(searched[first][-1]):
        return first - 1  # One sample, under R's short header.
    return first


def _without_remarks(rows: Rows, header: int, width: int) -> Rows:
    """Return the rows under the header, less comments, repeats of the header and a footer."""
    joined = rows.joined

    def is_remark(row: str) -> bool:
        if row[:1] in ("#", "!"):
            return _width(row) < width or BREAK not in row.rstrip(_BLANK)
        return row == joined[header] and not is_number(row.rpartition(BREAK)[2])

    kept = [i for i in range(header + 1, len(rows)) if not is_remark(joined[i])]
    end = len(kept)
    while width > 1 and end > 1 and BREAK not in joined[kept[end - 1]].strip(_BLANK):
        end -= 1
    # A last row with only an ID is a sample with no values, or the file was cut there. A footer
    # is a sentence, or stands apart.
    for position in range(end, len(kept)):
        i = kept[position]
        apart = rows.lines[i] > rows.lines[i - 1] + 1 and rows.lines[i - 1] == rows.lines[i - 2] + 1
        sentence = len(joined[i].strip(_BLANK).split()) > 2
        if sentence or (width > 2 and (apart or is_blank(joined[i - 1])) and " " in joined[i]):
            return rows.take(kept[:position])
    return rows.take(kept)


def _evened(rows: Rows, i: int, width: int, usual: int, pad: bool) -> str:
    row = rows.joined[i]
    count = _width(row)
    if count == width:
        # Where other rows end in a spare separator, this one may have lost a cell.
        if usual <= width or pad or not row.endswith(BREAK) or is_blank(row):
            return row
        count -= usual - width
    elif is_blank(row):
        return BREAK * (width - 1)
    elif count < width:
        if pad:
            return row + BREAK * (width - count)
    else:
        trimmed = row.rsplit(BREAK, count - width)[0]
        shifted = count != usual and trimmed.endswith(BREAK) and usual > width
        if pad or (is_blank(row[len(trimmed) :]) and not shifted):
            return trimmed
    if count > width:
        advice = "Correct that row: text or a number that holds the separator needs quotes."
    else:
        advice = "Is the file cut short?" if i == len(rows) - 1 else "Correct that row."
    raise ValueError(
        f"{rows.place(i)} has {counted(count, 'cell')}, but the header has {width:,}. {advice}"
    )
