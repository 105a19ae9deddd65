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


def in_threads(function: Callable, items: Sequence) -> Iterator[Any]:
    """Yield function(item) in order, from as many threads as BLAS may use just now.

    So `OMP_NUM_THREADS` holds here too, and fits that already run side by side start none.
    """
    limits = (pool.num_threads for pool in _pools().lib_controllers)
    if len(items) < 2 or (count := min(limits, default=os.cpu_count() or 1)) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(count) as workers:
        yield from workers.map(function, items)
