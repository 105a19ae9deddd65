"""Keeping BLAS to one thread during a fit of many small steps.

NumPy and SciPy each bring a pool of threads that spin between calls. On small matrices the pools
get in each other's way, and a fit takes several times as long as on one thread.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limit, _users = Lock(), ExitStack(), set[object]()


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it."""
    with _lock:
        if not _users:
            _limit.enter_context(_pools().limit(limits=1))
        _users.add(user := object())
    try:
        yield
    finally:
        with _lock:
            _users.remove(user)
            if not _users:
                _limit.close()
