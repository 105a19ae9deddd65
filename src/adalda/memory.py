"""Refusing a job that cannot fit in memory, before it starts."""

import os
from contextlib import suppress
from pathlib import Path

_TRIFLE = 1 << 24  # Less than the libraries take, and not worth reading the limits for.
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(size: int, job: str, advice: str) -> None:
    """Raise MemoryError if this many bytes are more than the machine has, or the job is allowed."""
    if size > _TRIFLE and size > (total := min(_physical_memory(), *_container_limits())):
        raise MemoryError(
            f"{job} takes {size / 2**30:,.1f} GiB, and this process can have {total / 2**30:,.1f}. "
            f"{advice}"
        )


def _container_limits() -> list[float]:
    """Return the limits that Docker or Slurm set on this control group and its parents."""
    limits = [float("inf")]
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            is_first_version = "memory" in controllers.split(",")
            name = "memory.limit_in_bytes" if is_first_version else "memory.max"
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # It is absent, or says "max".
                    limits.append(int((_CGROUPS / controllers / folder / name).read_text()))
    return limits


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):  # Windows, which refuses such an allocation by itself.
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
