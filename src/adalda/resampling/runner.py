"""Running many fits on all cores, or on a cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from adalda.data.matrix import count_stored, is_lazy
from adalda.threads import one_blas_thread

Result = TypeVar("Result")

BYTES_PER_VALUE = 24  # The samples, and up to two working copies.
_MOST_BYTES = 8 * 10**9


def run_fits(
    function: Callable[..., Result],
    tasks: Sequence[tuple],
    n_jobs: int | None,
    on_result: Callable[[int, Result], object],
    prefer: str = "threads",
) -> list[Result]:
    """Return function(*task) for each task, in order.

    `on_result` gets each task's number and result as soon as it is there. The fits' warnings are
    dropped, since so many would bury the result.
    """
    jobs = (delayed(_numbered)(number, function, task) for number, task in enumerate(tasks))
    backend = "sequential" if n_jobs == 1 else None
    parallel = Parallel(n_jobs, backend, prefer=prefer, return_as="generator_unordered")
    results = {}
    with _side_by_side():
        for number, result in parallel(jobs):
            results[number] = result
            on_result(number, result)
    return [results[number] for number in range(len(tasks))]


@contextmanager
def meanwhile(function: Callable[[], Result], n_jobs: int | None) -> Iterator[Callable[[], Result]]:
    """Call a function beside the fits that the block runs. Yield what returns its result."""
    with _side_by_side(), ThreadPoolExecutor(1) as worker:
        if n_jobs in (1, None):
            result = function()
            yield lambda: result
        else:
            yield worker.submit(function).result


def jobs_for(X: Any, n_jobs: int | None) -> int | None:
    """Return how many fits to X can run at once. One on a Dask array uses all workers already."""
    return 1 if is_lazy(X) else jobs_that_fit(n_jobs, count_stored(X))


def jobs_that_fit(n_jobs: int | None, n_values: int) -> int | None:
    """Use fewer than all cores where each fit holds a matrix of so many values."""
    room = max(_MOST_BYTES // (BYTES_PER_VALUE * max(n_values, 1)), 1)
    return room if n_jobs == -1 and room < cpu_count() else n_jobs


@contextmanager
def _side_by_side() -> Iterator[None]:
    """One BLAS thread for each fit is faster, and gives the same sums on any number of cores."""
    with one_blas_thread(), warnings.catch_warnings(action="ignore"):
        yield


def _numbered(number: int, function: Callable[..., Result], task: tuple) -> tuple[int, Result]:
    return number, function(*task)
