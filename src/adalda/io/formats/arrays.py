"""AnnData in HDF5 or Zarr, and bare arrays in Zarr or NumPy's format."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adalda.extras import require
from adalda.io.annotations import readable_column
from adalda.io.formats.parquet import frame_text
from adalda.io.layout import Layout
from adalda.io.sheet import Sheet
from adalda.io.source import check_values, damaged
from adalda.io.table import Table
from adalda.names import distinct, listing, locate
from adalda.prepare.matrix import is_sparse

_CHUNK_VALUES = 8_000_000


def read_h5ad(path: str | os.PathLike, layout: Layout) -> Table:
    """Read one matrix into memory, as sparse or as narrow as it is stored."""
    anndata = require("anndata", "anndata", "Reading AnnData")
    import h5py

    try:
        with h5py.File(path) as file:
            if "obs" not in file or "var" not in file:
                raise ValueError(f"{path} is HDF5 but not AnnData. Convert it to .h5ad.")
            sizes: list[int] = []
            file.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
            check_values(path, max(sizes))
            if file.attrs.get("encoding-type") == "anndata":
                return _from_store(file, path, layout, anndata.io.read_elem)
        with warnings.catch_warnings(action="ignore"):  # About the old layout.
            old = anndata.read_h5ad(path)
    except (OSError, KeyError) as error:
        raise damaged(path, error) from error
    layers = {"X": old.X, **old.layers, **({} if old.raw is None else {"raw": old.raw.X})}
    layer = _choose_layer([name for name, X in layers.items() if X is not None], layout)
    var = old.raw.var if layer == "raw" else old.var
    return _annotated_table(layers[layer], old.obs, var, layer, list(layers), path)


def read_zarr(path: str | os.PathLike, layout: Layout, sheet: Sheet | None) -> Table:
    """Open a store as a Dask array. Its values are read later, by whoever computes on them."""
    zarr = require("zarr", "dask", "Reading Zarr")
    dask_array = require("dask.array", "dask", "Reading Zarr")
    try:
        store = zarr.open(Path(path).resolve(), mode="r")  # Workers have other working folders.
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is a folder, but no Zarr store. Name a file.") from error
    if isinstance(store, zarr.Array):
        return _bare_table(_in_large_chunks(dask_array.from_zarr(store)), path, layout, sheet)
    if "obs" not in store or "var" not in store:
        raise ValueError(
            f"{path} is neither AnnData nor one array. Name the folder of an array in it: "
            f"{listing(store)}."
        )
    anndata = require("anndata", "anndata", "Reading AnnData")
    lazily = anndata.experimental.read_elem_lazy
    return _from_store(store, path, layout, lambda element: _in_large_chunks(lazily(element)))


def read_npy(path: str | os.PathLike, layout: Layout, sheet: Sheet | None) -> Table:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise damaged(path, error) from error
    return _bare_table(values, path, layout, sheet)


def _from_store(store: Any, path: object, layout: Layout, read_matrix: Any) -> Table:
    from anndata.io import read_elem

    layers = {name: f"layers/{name}" for name in store.get("layers", ())}
    layers = {
        name: key for name, key in {"X": "X", **layers, "raw": "raw/X"}.items() if key in store
    }
    layer = _choose_layer(list(layers), layout)
    obs, var = read_elem(store["obs"]), read_elem(store["raw/var" if layer == "raw" else "var"])
    return _annotated_table(read_matrix(store[layers[layer]]), obs, var, layer, list(layers), path)


def _choose_layer(offered: list[str], layout: Layout) -> str:
    return offered[locate([layout.layer or "X"], offered, "layer")[0]]


def _annotated_table(
    X: Any, obs: Any, var: Any, layer: str, offered: list[str], path: object
) -> Table:
    def columns(frame: Any) -> dict[str, np.ndarray]:
        return dict(zip(distinct(frame.columns), frame_text(frame).T, strict=True))

    readable = readable_column(columns(var.select_dtypes(exclude=["number", "bool"])))
    others = [name for name in offered if name != layer]
    return Table(
        values=X.tocsr() if is_sparse(X) else X,
        samples=tuple(map(str, obs.index)),
        features=distinct(var.index),
        columns=columns(obs),
        descriptions=None if readable is None else tuple(readable),
        layer=layer,
        source=str(path),
        notes=(f"Layer {layer!r}; --layer also offers {listing(others)}.",) if others else (),
    )


def _bare_table(X: Any, path: object, layout: Layout, sheet: Sheet | None) -> Table:
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {X.dtype} in the shape {X.shape}, not a matrix of numbers.")
    if sheet is None:
        fits_columns = X.shape[0] == layout.n_features != X.shape[1]
    else:
        fits_columns = X.shape[0] != len(sheet) == X.shape[1]
    turn = layout.samples_in == "columns" if layout.samples_in else fits_columns
    n, p = (X := X.T if turn else X).shape
    samples, features = tuple(str(i + 1) for i in range(n)), tuple(f"x{j}" for j in range(p))
    table = Table(X, samples, features, has_ids=False, has_feature_names=False, source=str(path))
    if turn:
        table = table.noting("Samples are in columns (--samples-in).")
    if sheet is None:
        return table
    table = replace(sheet, by_position=True).attach(table, drop_unlisted=False)
    return replace(table, samples=tuple(sheet.ids) or samples)


def _in_large_chunks(X: Any) -> Any:
    """Merge small dense chunks, each of which would cost the scheduler a task in every pass."""
    small = np.prod(X.chunksize) < _CHUNK_VALUES / 8 and isinstance(X._meta, np.ndarray)
    return X.rechunk("auto", block_size_limit=_CHUNK_VALUES * X.dtype.itemsize) if small else X
