"""Keeping BLAS to one thread during a fit of many small steps.

NumPy and SciPy each bring a pool of threads that spin between calls. On small matrices the pools
get in each other's way, and a fit takes several times as long as on one thread.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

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
