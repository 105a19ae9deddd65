"""Refusing a job that cannot fit in memory, before it starts."""

import os


def require_memory(size: int, job: str, advice: str) -> None:
    """Raise MemoryError if this many bytes are more than the machine has."""
    if size > (total := _physical_memory()):
        raise MemoryError(
            f"{job} takes {size / 2**30:,.1f} GiB, and this machine has {total / 2**30:,.1f}. "
            f"{advice}"
        )


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):  # Windows, which refuses such an allocation by itself.
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
