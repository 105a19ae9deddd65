"""Splitting delimited text into rows."""

import csv
import re
from array import array
from collections.abc import Iterator
from itertools import chain

import numpy as np

from adalda.data.notation import BREAK
from adalda.io.rows import BLOCK_CHARACTERS, Rows

_SEPARATORS = "\t;,| "  # In order of preference.
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# Quoted text, and a number with a decimal comma between spaces.
_WHOLE_CELL = re.compile(r'"[^"]*"|(?<= )-?\d+,\d+(?= |$)', re.MULTILINE)
_CLOSES_A_QUOTE = re.compile(r'([^"]|"")*"(\t|$)')
_SNIFFED_LINES = 200
# The sniffer sees at most this many of one mark in a line, however wide the table is.
_MOST_MARKS = 97
_LONGEST_CELL = 1 << 26


def split_text(text: str, source: str, separator: str | None = None) -> Rows:
    """Split text at its separator, which is found from the text unless it is given."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = (text.replace(BREAK, " ") if BREAK in text else text).removesuffix("\x1a")
    if hint := re.match(r'"?sep=.+', text):  # For Excel.
        text = text[hint.end() :]
    separator = _NAMED_SEPARATORS.get(separator or "", separator) or _find_separator(text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"A separator is one character, 'tab' or 'space', not {separator!r}.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    rows, first = Rows([], array("q"), source, separator), 1
    for block in _blocks(text):
        if (lines := _split_plainly(block, separator)) is None:
            lines = block.split("\n")
            _split_with_care(lines, first, rows)
        else:
            rows.joined.extend(lines)
            rows.lines.frombytes(np.arange(first, first + len(lines), dtype=np.int64).tobytes())
        first += len(lines)
    return rows


def _blocks(text: str) -> Iterator[str]:
    """Yield runs of whole lines. A quote that is left open takes all the rest with it."""
    start, stop = 0, len(text) - text.endswith("\n")
    while start < stop:
        end = text.find("\n", start + BLOCK_CHARACTERS, stop)
        block = text[start : stop if end < 0 else end]
        if '"' in block and block.count('"') % 2:
            block = text[start:stop]
        yield block
        start += len(block) + 1


def _split_plainly(block: str, separator: str) -> list[str] | None:
    """Return the rows, unless some line is empty, or some cell needs its quotes."""
    if separator == " " and "  " in f" {block} ".replace("\n", " "):
        return None
    if '"' in block:
        data, mark = f"\n{block}".encode(), separator.encode()
        skeleton = data.translate(None, bytes(set(range(256)) - {*mark, *b'"\n'}))
        opened = data.count(mark + b'"') + data.count(b'\n"')
        if not 2 * opened == 2 * skeleton.count(b'""') == skeleton.count(b'"'):
            return None
        block = data[1:].translate(None, b'"').decode()
    rows = block.replace(separator, BREAK).split("\n")
    return rows if all(map(str.strip, rows)) else None


def _split_with_care(lines: list[str], first: int, rows: Rows) -> None:
    separator = rows.separator
    remaining = enumerate(map(str.strip, lines) if separator == " " else lines)
    for i, line in remaining:
        if not line or line.isspace():
            continue
        if separator == " " or ('"' in line and not _has_stray_quote(lines, i, separator)):
            source = chain([line + "\n"], _continuation(remaining))
            try:
                cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(
                    f"{rows.source}, line {first + i:,}: {error}. Is the file cut short?"
                ) from error
            rows.joined.append(BREAK.join(cells) or " ")
        else:
            rows.joined.append(line.replace(separator, BREAK))
        rows.lines.append(first + i)


def _continuation(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    """Yield the lines that a quoted cell runs on to."""
    for _, line in lines:
        yield line + "\n"
    raise csv.Error("a quote opens and never closes")


def _has_stray_quote(lines: list[str], i: int, separator: str) -> bool:
    """Most programs quote nothing between tabs. A row as wide as its neighbours is then whole."""
    if separator != "\t" or lines[i].count('"') % 2 == 0 or lines[i].count("\t") < 2:
        return False
    is_closed = any(map(_CLOSES_A_QUOTE.match, lines[i + 1 : i + 2]))
    return not is_closed and len({x.count("\t") for x in lines[max(0, i - 1) : i + 2]}) == 1


def _find_separator(text: str) -> str:
    """Show the sniffer the header and a typical row, without the titles and remarks round them."""
    second = text.find("\n", text.find("\n") + 1)
    head = text[: text.find("\n", second + BLOCK_CHARACTERS) + 1 or None]
    lines = [line for line in head.split("\n")[:_SNIFFED_LINES] if line.strip()]
    lines = [line for line in lines if line[0] not in "#!^"] or lines
    lines = _WHOLE_CELL.sub("x", "\n".join(lines)).split("\n")
    fullness = [sum(map(line.count, _SEPARATORS[:-1])) for line in lines]
    usual = sorted(fullness)[2 * len(lines) // 3]
    header = next(line for line, own in zip(lines, fullness, strict=True) if 4 * own >= usual)
    row = [line for line, own in zip(lines, fullness, strict=True) if own == usual][-1]
    # R's header is one cell short. The row comes often enough for both headers to be allowed.
    sample = [_marks(header), _marks(header, more=1), *[_marks(row)] * 60]
    marks = "\t" if "\t" in header and "\t" in row else _SEPARATORS  # Prose has no tabs.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("\n".join(sample), marks).delimiter
    except csv.Error:  # There is one column.
        return "\t"


def _marks(line: str, more: int = 0) -> str:
    """Reduce a line to the marks that may separate it, and a long one to a remainder of those."""
    marks = [mark for mark in _SEPARATORS[:-1] if mark in line] or " "  # Most text has spaces.
    counts = {mark: line.count(mark) + more for mark in marks if mark in line}
    return "".join(mark * min(count, 1 + count % _MOST_MARKS) for mark, count in counts.items())
