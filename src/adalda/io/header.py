"""Finding the header among a file's rows, and checking the rows under it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import repeat, takewhile

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import BREAK, is_number
from adalda.data.vocabulary import IDS
from adalda.io.rows import BLANK, Rows, is_blank, spread
from adalda.names import counted, folded

# The header is sought in this many rows. In a wide table it is cells that count, and then a few
# rows more, so that the search reaches the numbers under a header of several rows.
_SEARCHED_ROWS, _SEARCHED_CELLS, _FURTHER_ROWS = 200, 30_000, 6
# A header may start with "#", and so may QIIME's row of types. cBioPortal has four such rows.
_FEWEST_COMMENTS = 3
# A known name that stands lower than this is a cell of the table, and no part of its header.
_MOST_HEADER_ROWS = 8
# Whether a row holds names, or values, is judged on this many of its cells.
_CELLS_FOR_NAMES, _CELLS_FOR_VALUES = 20, 50
# A row of values may be mostly text or gaps, so this share of numbers is enough.
_NUMBERS_AMONG_VALUES = 1 / 6
# A few names of columns may repeat. Those of their groups repeat far more.
_DISTINCT_NAMES = 2 / 3
# In a table no wider than this, a row of two cells may be a sample with gaps, and is no footer.
_NARROW = 6
# An ID may have two words, as "Patient 7" does.
_WORDS_IN_A_SENTENCE = 3


def split_header(
    rows: Rows,
    line: int | None = None,
    names: Collection[str] = (),
    *,
    pad: bool = False,
    has_numbers: bool = False,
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
    has_numbers : bool
        Whether the table holds measurements, so that rows of words at its top are all header.
    """
    if all(map(is_blank, rows.joined)):
        raise ValueError(f"{rows.source} is empty. Check the name, or export it again.")
    if line is None:
        at = _find_header(rows, names, has_numbers)
    elif line not in rows.lines or is_blank(rows.joined[at := rows.lines.index(line)]):
        raise ValueError(f"{rows.source} has no header on line {line}. Check `header_line=`.")
    header = rows.joined[at].rstrip(BLANK).split(BREAK)
    body = _without_remarks(rows, at, len(header))
    filled = [row for row in body.joined[:_SEARCHED_ROWS] if not is_blank(row)]
    if not filled and all(map(is_blank, body.joined)):
        raise ValueError(f"{rows.source} has a header but no rows. Is it cut short?")

    widths = [_width(row) for row in filled]
    usual = Counter(widths).most_common(1)[0][0] if filled else len(header)
    ends = (
        row[len(row.rstrip(BLANK)) :] for row, w in zip(filled, widths, strict=True) if w == usual
    )
    reach = usual - min((end.count(BREAK) for end in ends), default=0)
    if usual == _width(rows.joined[at]) + 1 and reach == len(header) + 1:
        if len(filled) > 1 or header[0] not in IDS:
            header = ["", *header]  # R writes no name above its row names.
    elif usual == _width(rows.joined[at]):
        header += [""] * (reach - len(header))
    return [name.strip() for name in header], evened(body, len(header), pad, usual)


def evened(rows: Rows, width: int, pad: bool | NDArray = False, usual: int = 0) -> Rows:
    """Return the rows at exactly this width, which may be less than their `usual` one.

    A row that has lost or gained a cell is an error, unless `pad` is true of it or of all.
    """
    breaks, usual = list(map(str.count, rows.joined, repeat(BREAK))), usual or width
    if usual <= width and breaks.count(width - 1) == len(rows):
        return rows
    joined, pads = list(rows.joined), np.broadcast_to(pad, len(rows))
    for i in np.flatnonzero((np.array(breaks) != width - 1) | (usual > width)).tolist():
        joined[i] = _evened(rows, i, width, usual, pads[i])
    return replace(rows, joined=joined)


def _width(row: str) -> int:
    return row.count(BREAK) + 1


def _find_header(rows: Rows, names: Collection[str], has_numbers: bool) -> int:
    """Return the first row that is about as full as the table, unlike a title or a remark."""
    searched: list[list[str]] = []
    fill: list[int] = []
    most = min(len(rows), _SEARCHED_ROWS)
    while len(fill) < most and sum(fill[:-_FURTHER_ROWS]) < _SEARCHED_CELLS:
        searched.append(cells := rows.cells(len(fill)))
        # A header's first cell may be empty.
        fill.append(len(cells) - cells.count("") + (not cells[0] and any(cells)))
    full = sorted(fill)[-2] if len(fill) > 2 else max(fill)  # The fullest may be two rows in one.
    wide = [i for i, count in enumerate(fill) if 2 * count > full]
    if not wide:
        return next(i for i, row in enumerate(rows.joined) if not is_blank(row))
    plain = next((k for k, i in enumerate(wide) if searched[i][0][:1] != "#"), 0)
    wide = wide[plain:] if plain >= _FEWEST_COMMENTS else wide
    # A comment with a few commas in it can be as wide as a narrow table.
    first = next((i for i in wide if fill[i] >= full or searched[i][0][:1] != "#"), wide[0])
    if has_numbers:
        first = _row_of_names(searched, [i for i in wide if i >= first])
    later = [i for i in wide if i >= first][:_MOST_HEADER_ROWS]
    # Where samples are in columns, the label or a feature names a row of the table itself.
    later[1:] = takewhile(lambda i: _may_be_names(searched[i], fill[i]), later[1:])
    for i in later if names and len(later) > 1 else ():
        named = [j for j, cell in enumerate(searched[i]) if folded(cell) in names]
        if named and (named != [0] or fill[i] > fill[first]):
            return i
    if full == 2 and first and len(searched[first - 1]) == 1 and is_number(searched[first][-1]):
        return first - 1  # One sample, under R's short header.
    return first


def _may_be_names(cells: list[str], n_filled: int) -> bool:
    return not any(map(is_number, cells[:_CELLS_FOR_NAMES])) and 2 * len(set(cells)) > n_filled


def _row_of_names(searched: list[list[str]], wide: list[int]) -> int:
    """Of the rows over the numbers, return the first that names columns and not their groups."""
    counts: dict[int, int] = {}
    for i in wide:
        cells = [cell for cell in searched[i] if cell]
        some = spread(cells[1:], _CELLS_FOR_VALUES)
        has_values = some and sum(map(is_number, some)) / len(some) > _NUMBERS_AMONG_VALUES
        if i > wide[0] and any(searched[i][:2]) and has_values:
            most = max(counts.values())
            return next(k for k, count in counts.items() if count / most > _DISTINCT_NAMES)
        counts[i] = len(set(cells))
        if counts[wide[0]] / len(searched[wide[0]]) > _DISTINCT_NAMES:
            break
    return wide[0]


def _without_remarks(rows: Rows, header: int, width: int) -> Rows:
    """Return the rows under the header, less comments, repeats of the header and a footer."""
    joined = rows.joined

    def is_remark(row: str) -> bool:
        if row[:1] in ("#", "!"):
            return _width(row) < width or BREAK not in row.rstrip(BLANK) or row[:4] == "#q2:"
        return row == joined[header] and not is_number(row.rpartition(BREAK)[2])

    marked = rows.starting_with("#!")
    if joined.count(joined[header]) > 1:
        marked = rows.starting_with(f"#!{joined[header][0]}")
    rows = rows.without([i for i in marked if is_remark(joined[i]) and i > header])
    joined, lines, end = rows.joined, rows.lines, len(rows)
    most = 1 if width > _NARROW else 0  # A footer may be a key and its value.
    while width > 1 and end > header + 2 and joined[end - 1].strip(BLANK).count(BREAK) <= most:
        end -= 1
    # A last row with only an ID is a sample with no values, or the file was cut there. A footer
    # is a sentence, or stands apart.
    for i in range(end, len(rows)):
        text = joined[i].strip(BLANK)
        apart = is_blank(joined[i - 1]) or (
            lines[i] > lines[i - 1] + 1 and lines[i - 1] == lines[i - 2] + 1
        )
        sentence = BREAK not in text and len(text.split()) >= _WORDS_IN_A_SENTENCE
        if sentence or (width > 2 and apart and " " in text):
            return rows.take(range(header + 1, i))
    return rows.take(range(header + 1, len(rows)))


def _evened(rows: Rows, i: int, width: int, usual: int, pad: bool) -> str:
    row = rows.joined[i]
    count = _width(row)
    if count == width:
        # Where other rows end in a spare separator, this one may have lost a cell.
        if usual <= width or pad or not row.endswith(BREAK) or is_blank(row):
            return row
        count -= usual - width
    elif is_blank(row):
        return BREAK * (width - 1) or " "
    elif count < width:
        if pad:
            return row + BREAK * (width - count)
    else:
        trimmed = row.rsplit(BREAK, count - width)[0]
        shifted = count != usual and trimmed.endswith(BREAK) and usual > width
        if pad or (is_blank(row[len(trimmed) :]) and not shifted):
            return trimmed or " "
    if count > width:
        advice = "Correct that row: text or a number that holds the separator needs quotes."
    else:
        advice = "Is the file cut short?" if i == len(rows) - 1 else "Correct that row."
    raise ValueError(
        f"{rows.place(i)} has {counted(count, 'cell')}, but the header has {width:,}. {advice}"
    )
