"""How every Numba kernel is compiled.

Numba's cache does not notice a change in another file, so a kernel calls only kernels of its own
file. Kernels write into their arguments and return scalars, which lets Ctrl-C arrive as itself.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered, so that they vectorise. NaN keeps its meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def kernel(function: Callable) -> Any:
    """Compile on first use, without the GIL, and cache the code wherever a folder is writable."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return njit(**_OPTIONS)(function)
