"""AnnData, or one array, in a Zarr store."""

from pathlib import Path
from typing import Any

import numpy as np

from adalda.data import Study
from adalda.extras import require
from adalda.io.file import File
from adalda.io.formats.anndata import from_store
from adalda.io.formats.npy import bare_table
from adalda.names import listing

_CHUNK_VALUES = 8_000_000


def read(file: File) -> Study:
    """Open a store as a Dask array. Its values are read later, by whoever computes on them."""
    path = file.path
    zarr = require("zarr", "dask", "Reading Zarr")
    dask_array = require("dask.array", "dask", "Reading Zarr")
    try:
        store = zarr.open(Path(path).resolve(), mode="r")  # Workers have other working folders.
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is a folder, but no Zarr store. Name a file.") from error
    if isinstance(store, zarr.Array):
        return bare_table(_in_large_chunks(dask_array.from_zarr(store)), file)
    if "obs" not in store or "var" not in store:
        raise ValueError(
            f"{path} is neither AnnData nor one array. Name the folder of an array in it: "
            f"{listing(store)}."
        )
    anndata = require("anndata", "anndata", "Reading AnnData")
    lazily = anndata.experimental.read_elem_lazy
    return from_store(store, file, lambda element: _in_large_chunks(lazily(element)))


def _in_large_chunks(X: Any) -> Any:
    """Merge small dense chunks, each of which would cost the scheduler a task in every pass."""
    small = np.prod(X.chunksize) < _CHUNK_VALUES / 8 and isinstance(X._meta, np.ndarray)
    return X.rechunk("auto", block_size_limit=_CHUNK_VALUES * X.dtype.itemsize) if small else X
