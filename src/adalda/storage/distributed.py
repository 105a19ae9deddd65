"""A Dask array. Tiles stay on the workers, and only sums and chosen columns come back."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from dask import compute, delayed

from adalda.storage.matrix import Matrix, Pass

_JOINED_AT_ONCE = 8


class Distributed(Matrix):
    def __init__(self, source: Any) -> None:
        unknown = np.isnan(source.shape).any()
        source = source.copy().compute_chunk_sizes() if unknown else source
        super().__init__(source.rechunk([tuple(filter(None, sizes)) for sizes in source.chunks]))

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


def _joined(join: Callable | None, parts: list) -> Any:
    while len(parts) > 1:
        starts = range(0, len(parts), _JOINED_AT_ONCE)
        parts = [delayed(join)(parts[start : start + _JOINED_AT_ONCE]) for start in starts]
    return parts[0]
