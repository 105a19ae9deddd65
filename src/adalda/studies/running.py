"""A row for each of a study's fits, so that neither a failure nor Ctrl-C loses the rest."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from adalda.resampling.runner import run_fits

Row = dict[str, Any]
Progress = Callable[[Sequence[Row], int], object]
"""Called with the rows that are finished, and the number that there will be."""


@contextmanager
def attempt(row: Row) -> Iterator[None]:
    """Write into the row why the enclosed work failed, or an empty text if it did not."""
    row["failure"] = ""
    try:
        # A study has many fits, and their warnings would bury its result.
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        row["failure"] = " ".join(str(error).split()) or type(error).__name__


def gather(
    function: Callable[..., Row],
    tasks: Sequence[tuple],
    n_jobs: int | None,
    progress: Progress | None = None,
    earlier: Sequence[Row] = (),
    prefer: str = "processes",
) -> list[Row]:
    """Return function(*task) for each task, in order. After Ctrl-C, return those that finished.

    `earlier` holds the study's rows so far. Ctrl-C is raised if there is no row to keep.
    """
    finished: dict[int, Row] = {}
    so_far = list(earlier)

    def keep(number: int, row: Row) -> None:
        finished[number] = row
        so_far.append(row)
        if progress:
            progress(so_far, len(earlier) + len(tasks))

    try:
        run_fits(function, tasks, n_jobs, keep, prefer)
    except KeyboardInterrupt:
        if not so_far:
            raise
    return [finished[number] for number in sorted(finished)]


def warn_if_interrupted(done: int, total: int) -> bool:
    if done < total:
        warnings.warn(f"Stopped after {done:,} of {total:,} fits, which are kept.", stacklevel=3)
    return done < total


def failures(runs: pd.DataFrame) -> list[str]:
    """Say how often each method failed, with its first reason."""
    return [
        f"{name} failed in {len(reasons)} of {len(own)} fits: {reasons.iloc[0]}"
        for name, own in runs.groupby("method", sort=False)
        if len(reasons := own["failure"][own["failure"] != ""])
    ]
