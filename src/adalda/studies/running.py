"""Running a study's fits in parallel, so that neither a failure nor Ctrl-C loses the rest."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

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


@contextmanager
def timed(row: Row) -> Iterator[None]:
    start = time.perf_counter()
    yield
    row["seconds"] = time.perf_counter() - start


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
    jobs = (delayed(_numbered)(number, function, task) for number, task in enumerate(tasks))
    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator_unordered")
    try:
        # Threads may restore the warning filters out of turn, so they are restored here too.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            for number, row in parallel(jobs):
                finished[number] = row
                so_far.append(row)
                if progress:
                    progress(so_far, len(earlier) + len(tasks))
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


def _numbered(number: int, function: Callable[..., Row], task: tuple) -> tuple[int, Row]:
    return number, function(*task)
