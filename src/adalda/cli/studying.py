"""The progress and output that `simulate`, `compare` and `plan` share."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from adalda.atomic import write_atomically
from adalda.cli.console import deliver, note
from adalda.io import format_csv, format_frame
from adalda.studies.running import failures

_SECONDS_BETWEEN_SAVES = 5.0


def names(words: Sequence[str]) -> list[str]:
    """Take names that are separated by spaces or by commas."""
    return " ".join(words).replace(",", " ").split()


@contextmanager
def running(args: argparse.Namespace, columns: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """Yield the keywords that every study takes.

    Their `progress` counts the fits. Given `columns`, it also saves the rows now and then, in case
    the process is killed. A study without them is a search, whose length is not known.
    """
    path = args.runs if columns else None
    last, live = time.monotonic(), sys.stderr.isatty()

    def record(rows: Sequence[dict[str, Any]], total: int) -> None:
        nonlocal last
        text = f"Fitted {len(rows):,} {f'of {total:,} models' if columns else 'models so far'}."
        due = time.monotonic() - last >= _SECONDS_BETWEEN_SAVES
        if live or due:
            print(text, end="\r" if live else "\n", file=sys.stderr, flush=True)
        # A pipe cannot be rewritten, and gets the rows once, at the end.
        if due and path and (Path(path).is_file() or not Path(path).exists()):
            cells = ([row.get(name) for name in columns] for row in rows)
            write_atomically(path, format_csv(columns, cells))
        last = time.monotonic() if due else last

    try:
        yield {"seed": args.seed, "n_jobs": args.jobs or -1, "progress": record}
    finally:
        if live:
            print(file=sys.stderr)


def write_table(table: pd.DataFrame, path: str | None) -> None:
    if path:
        deliver(format_frame(table), path)


def write_plot(name: str, result: Any, path: str | None) -> None:
    """Draw with the function of this name in `study_plots`, which is slow to import."""
    if path:
        from adalda.report import study_plots

        kind = Path(path).suffix[1:].lower()
        write_atomically(path, study_plots.render(getattr(study_plots, name), result, kind))
        note(f"Wrote {path}.")


def conclude(args: argparse.Namespace, result: Any, show: Callable[[Any], None], plot: str) -> None:
    """Write, print and draw a result, name its failures, and end with the status it has earned."""
    write_table(result.runs, args.runs)
    write_table(result.summary, args.output)
    show(result)
    write_plot(plot, result, args.plot)
    for failure in failures(result.runs):
        note(failure)
    if result.interrupted:
        raise KeyboardInterrupt
    if (result.runs["failure"] != "").all():
        raise ValueError("Every fit failed.")
