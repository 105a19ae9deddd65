"""How many threads work at once: one during a fit of many small steps, and else as for BLAS.

NumPy and SciPy each bring a pool of threads that spin between calls. On small matrices the pools
get in each other's way, and a fit takes several times as long as on one thread.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  The controller knows only the libraries that are loaded.
from threadpoolctl import ThreadpoolController

_limited = Lock()


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS, unless another fit is doing so.

    The limit is the whole process's, and threadpoolctl lets only the thread that set it lift it.
    """
    with ExitStack() as stack:
        if _limited.acquire(blocking=False):
            stack.callback(_limited.release)
            stack.enter_context(_pools().limit(limits=1))
        yield


def allowed_threads() -> int:
    """Return how many threads BLAS may use just now, so that other work can keep the same limit.

    That follows `OMP_NUM_THREADS`, and is one for fits that already run side by side.
    """
    limits = (pool.num_threads for pool in _pools().lib_controllers)
    return min(limits, default=os.cpu_count() or 1)


def in_threads(function: Callable, items: Sequence, n_threads: int) -> Iterator[Any]:
    """Yield function(item) for each item, in order."""
    if min(len(items), n_threads) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads) as workers:
        yield from workers.map(function, items)
