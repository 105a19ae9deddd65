"""Results go to standard output or a file. Notes and warnings go to standard error."""

import io
import re
import sys
from collections.abc import Iterable, Sequence

from adalda.atomic import write_atomically

MOST_ROWS = 20

# A name from a file must not move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_KEYWORD = re.compile(r"`([a-z_]+)=([^`]*)`")


def with_flags(text: str) -> str:
    """Rewrite each `keyword=value` that the library names as the flag that sets it."""

    def flag(found: re.Match) -> str:
        name, value = found[1].removeprefix("n_").replace("_", "-"), found[2].strip("'")
        return {"": f"--{name}", "True": f"--{name}", "False": f"--no-{name}"}.get(
            value, f"--{name} {value}"
        )

    return _KEYWORD.sub(flag, text)


def note(text: str) -> None:
    print(_CONTROL.sub(" ", with_flags(text)), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")


def deliver(text: str, path: str | None) -> None:
    """Write a result to the named file, whole or not at all, or else to standard output."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # As in a file, whatever the locale.
        sys.stdout.write(text)
    else:
        write_atomically(path, text)
        note(f"Wrote {path}.")


def print_line(text: str) -> None:
    """Print text that may hold names from a file."""
    print(_show(text).rstrip())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns: text to the left, numbers to the right in four digits."""
    body = [list(row) for row in rows]
    is_text = [any(isinstance(row[j], str) for row in body) for j in range(len(header))]
    lines = [[_show(cell) for cell in row] for row in [header, *body]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, is_text, strict=True)
        print("  ".join(c.ljust(w) if text else c.rjust(w) for c, w, text in cells).rstrip())


def _show(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}"
    text = "" if cell is None else _CONTROL.sub(" ", str(cell)).replace("\n", " ")
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)
