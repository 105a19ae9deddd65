"""The operations on X. Each is one pass over a grid of tiles, wherever those live."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from adalda.storage.dense import DenseTile
from adalda.storage.sparse import SparseTile
from adalda.storage.tile import ClassStatistics, Tile

_DENSE_VALUES_AT_ONCE = 2**22
_MOST_PREFETCHED = 2000
_CELLS_SAMPLED = 100_000
_COLUMNS_SAMPLED = (30, 500)


def as_tile(block: Any) -> Tile:
    if isinstance(block, Tile):
        return block
    return SparseTile(block) if sparse.issparse(block) else DenseTile(block)


@dataclass(frozen=True)
class Pass:
    """Call operation(tile, *by_row, *by_column) on each tile, and join the results.

    Each tile gets its own rows of the arrays in `by_row`, and its own last-axis entries of those
    in `by_column`. `down` joins tiles that lie above one another. Without it, tiles have all rows.
    """

    operation: Callable
    by_row: tuple[NDArray, ...]
    by_column: tuple[NDArray, ...]
    down: Callable[[Iterable], Any] | None
    across: Callable[[Iterable], Any]

    def arguments(self, rows: slice, columns: slice) -> list[NDArray]:
        return [a[rows] for a in self.by_row] + [a[..., columns] for a in self.by_column]


class Matrix(ABC):
    """An n x p matrix with NaN for gaps. In every product a gap counts as the centre.

    Attributes
    ----------
    passes : list
        One entry for each time that X, or a transform of it, has been read.
    """

    def __init__(self, source: Any) -> None:
        self.source = source
        self.shape: tuple[int, int] = source.shape
        self.passes: list[None] = []
        self._transform: Callable | None = None
        self._kept: tuple[NDArray, list] = (np.empty(0, int), [])
        self._of_all_rows: ClassStatistics | None = None

    @abstractmethod
    def _run(self, plan: Pass) -> Any: ...

    def class_statistics(self, labels: NDArray, n_classes: int) -> ClassStatistics:
        """Count, average and sum squares by class. Rows with a negative label are left out."""
        joins = ClassStatistics.of_more_rows, ClassStatistics.of_more_columns
        operation = partial(_call, "class_statistics", n_classes=n_classes)
        statistics = self._read(Pass(operation, (labels,), (), *joins))
        if labels.min() >= 0:
            self._of_all_rows = statistics
        return statistics

    def overall_statistics(self) -> ClassStatistics:
        """Return the statistics of all rows as one class, from those by class if they are known."""
        known = self._of_all_rows or self.class_statistics(np.zeros(self.shape[0], int), 1)
        return known.overall()

    def transposed_product(self, U: NDArray, center: NDArray) -> NDArray:
        """Return U'(X - center), of shape (c, p), for U of shape (n, c)."""
        return self._read(Pass(partial(_call, "transposed_product"), (U,), (center,), sum, _beside))

    def product(self, V: NDArray, center: NDArray) -> NDArray:
        """Return (X - center) V', of shape (n, c), for V of shape (c, p)."""
        return self._read(Pass(partial(_call, "product"), (), (V, center), _above, sum))

    def gram(self, center: NDArray, weight: NDArray) -> NDArray:
        """Return Z Z', of shape (n, n), for Z = (X - center) * weight."""
        return self._read(Pass(_gram, (), (center, weight), None, sum))

    def map_centered(self, function: Callable, labels: NDArray, centers: NDArray) -> NDArray:
        """Join function(Z, M) over strips of columns, along its last axis.

        Z is X - centers[labels], and M is 1 where a value is seen. Both are 0 at the gaps.
        """
        return self._read(Pass(partial(_map, function), (labels,), (centers,), None, _beside))

    def map_sorted(self, function: Callable) -> NDArray:
        """Join function(values, starts) over strips of columns. See `Tile.sorted_strips`."""
        return self._read(Pass(partial(_map_sorted, function), (), (), None, _beside))

    def seen(self) -> NDArray:
        """Return the n x p mask that is False at the gaps."""
        n, p = self.shape
        return self.map_centered(lambda _, M: M > 0, np.zeros(n, int), np.zeros((1, p)))

    def transformed(self, function: Callable) -> "Matrix":
        """Return function(values, their columns' positions) of X. It must take 0 to 0."""
        other = self._twin()
        other._transform = function
        return other

    def select(self, features: NDArray) -> Any:
        """Return these columns, in memory. Each column is fetched only once."""
        known, blocks = self._kept
        if len(new := np.setdiff1d(features, known)) or not blocks:
            wanted = np.zeros(self.shape[1], bool)
            wanted[new] = True
            fetched = self._read(Pass(partial(_call, "select"), (), (wanted,), _above, _beside))
            fetched = fetched.tocsc() if sparse.issparse(fetched) else fetched
            known, blocks = self._kept = np.r_[known, new], [_beside([*blocks, fetched])]
        order = np.argsort(known)
        return blocks[0][:, order[np.searchsorted(known, features, sorter=order)]]

    def prefetch(self, *features: NDArray) -> None:
        """Fetch in one pass the columns that will be asked for, unless they are very many."""
        self.select(np.unique(np.concatenate([own[:_MOST_PREFETCHED] for own in features])))

    def columns(self, features: NDArray) -> NDArray:
        """Return these columns as a new float64 array."""
        columns = self.select(features).astype(np.float64, copy=False)
        return columns.toarray() if sparse.issparse(columns) else columns

    def sample_of_columns(self, eligible: NDArray, key: NDArray) -> NDArray:
        """Return some of the eligible columns, evenly spaced in the order of the key."""
        features = np.flatnonzero(eligible)[np.argsort(key[eligible], kind="stable")]
        wanted = np.clip(_CELLS_SAMPLED // self.shape[0], *_COLUMNS_SAMPLED)
        return self.columns(features[:: 1 + len(features) // wanted])

    def row_strips(self, features: NDArray) -> Iterator[tuple[slice, NDArray]]:
        """Yield these columns as new float64 arrays, a bounded number of rows at a time."""
        columns = self.select(features)
        columns = columns.tocsr() if sparse.issparse(columns) else columns
        height = max(_DENSE_VALUES_AT_ONCE // max(len(features), 1), 1)
        for start in range(0, self.shape[0], height):
            rows = slice(start, start + height)
            strip = columns[rows].toarray() if sparse.issparse(columns) else columns[rows]
            yield rows, strip.astype(np.float64, copy=False)

    def _twin(self) -> Self:
        other = copy(self)
        other._kept, other._of_all_rows = (np.empty(0, int), []), None
        return other

    def _read(self, plan: Pass) -> Any:
        self.passes.append(None)
        operation = partial(_on_block, plan.operation, self._transform)
        positions = np.arange(self.shape[1]) if self._transform else np.empty((0, self.shape[1]))
        by_column = (*plan.by_column, positions)
        return self._run(Pass(operation, plan.by_row, by_column, plan.down, plan.across))


def _on_block(operation: Callable, function: Callable | None, block: Any, *arguments: Any) -> Any:
    *own, positions = arguments
    tile = as_tile(block)
    return operation(tile.transformed(function, positions) if function else tile, *own)


def _call(method: str, tile: Tile, *arguments: Any, **options: Any) -> Any:
    return getattr(tile, method)(*arguments, **options)


def _gram(tile: Tile, center: NDArray, weight: NDArray) -> NDArray:
    n = tile.values.shape[0]
    gram = np.zeros((n, n))
    for columns, Z, _ in tile.centered_strips(np.zeros(n, int), center[None]):
        Z *= weight[columns]
        gram += Z @ Z.T
    return gram


def _map(function: Callable, tile: Tile, labels: NDArray, centers: NDArray) -> NDArray:
    return _beside(function(Z, M) for _, Z, M in tile.centered_strips(labels, centers, masks=True))


def _map_sorted(function: Callable, tile: Tile) -> NDArray:
    return _beside(function(*strip) for strip in tile.sorted_strips())


def _beside(parts: Iterable) -> Any:
    blocks = list(parts)
    return sparse.hstack(blocks) if sparse.issparse(blocks[0]) else np.concatenate(blocks, axis=-1)


def _above(parts: Iterable) -> Any:
    blocks = list(parts)
    return sparse.vstack(blocks) if sparse.issparse(blocks[0]) else np.concatenate(blocks)
