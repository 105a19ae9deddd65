"""A Dask array. Tiles stay on the workers, and only sums and chosen columns come back."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from dask import compute, config, delayed
from dask.base import get_scheduler

from adalda.storage.matrix import Matrix, Pass

_JOINED_AT_ONCE = 8
# What a worker holds with NumPy, SciPy and Numba loaded, and how many chunks a task may take.
_LIBRARY_BYTES = 400_000_000
_CHUNKS_HELD = 6


class Distributed(Matrix):
    def __init__(self, source: Any) -> None:
        unknown = np.isnan(source.shape).any()
        source = source.copy().compute_chunk_sizes() if unknown else source
        super().__init__(source.rechunk([tuple(filter(None, sizes)) for sizes in source.chunks]))
        _require_worker_memory(self.source)

    def _run(self, plan: Pass) -> Any:
        X = self.source
        if plan.down is None and X.numblocks[0] > 1:
            # Keeping the chunks' size keeps the workers within the memory that they were given.
            X = X.rechunk({0: -1, 1: max(X.chunksize[0] * X.chunksize[1] // len(X), 1)})
        rows, columns = (
            [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))] for sizes in X.chunks
        )
        # An argument that many tiles share is sent once.
        by_row = [[delayed(a[part]) for a in plan.by_row] for part in rows]
        by_column = [[delayed(a[..., part]) for a in plan.by_column] for part in columns]
        blocks, operation = X.to_delayed(), delayed(plan.operation)
        stacks = [
            [operation(blocks[i, j], *by_row[i], *by_column[j]) for i in range(len(rows))]
            for j in range(len(columns))
        ]
        parts = [_joined(plan.down, stack) for stack in stacks]
        # Sums stay small. What is laid side by side grows with p, so no worker holds it whole.
        return _joined(sum, parts).compute() if plan.across is sum else plan.across(compute(*parts))


def _require_worker_memory(X: Any) -> None:
    """A worker that passes its limit for pausing with nothing to spill would wait for ever."""
    client = getattr(get_scheduler(collections=[X]), "__self__", None)
    if client is None or not hasattr(client, "scheduler_info"):
        return
    usable = config.get("distributed.worker.memory.pause") or 1.0
    for worker in client.scheduler_info()["workers"].values():
        chunks = worker["nthreads"] * _CHUNKS_HELD * 8 * np.prod(X.chunksize, dtype=float)
        needed, limit = (_LIBRARY_BYTES + chunks) / usable, worker["memory_limit"]
        if limit and limit < needed:
            raise MemoryError(
                f"A worker may use {limit / 1e6:,.0f} MB, and needs {needed / 1e6:,.0f} MB for "
                f"chunks of {X.chunksize[0]:,} x {X.chunksize[1]:,}. Raise its memory limit, give "
                "it fewer threads, or make the chunks smaller."
            )


def _joined(join: Callable | None, parts: list) -> Any:
    while len(parts) > 1:
        starts = range(0, len(parts), _JOINED_AT_ONCE)
        parts = [delayed(join)(parts[start : start + _JOINED_AT_ONCE]) for start in starts]
    return parts[0]
