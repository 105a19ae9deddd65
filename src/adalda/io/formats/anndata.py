"""AnnData in HDF5, and what it has in common with AnnData on Zarr."""

import warnings
from typing import Any

import numpy as np

from adalda.data import Study
from adalda.data.matrix import is_sparse
from adalda.extras import require
from adalda.io.annotations import readable_column
from adalda.io.file import HDF5, File
from adalda.io.formats.parquet import frame_text
from adalda.io.layout import Layout
from adalda.io.sheet import Sheet
from adalda.io.source import check_values, damaged
from adalda.names import distinct, listing


def matches(file: File) -> bool:
    return file.magic == HDF5


def read(file: File, sheet: Sheet | None) -> Study:
    """Read one matrix into memory, as sparse or as narrow as it is stored."""
    path, layout = file.path, file.layout
    anndata = require("anndata", "anndata", "Reading AnnData")
    import h5py

    try:
        with h5py.File(path) as store:
            if "obs" not in store or "var" not in store:
                raise ValueError(f"{path} is HDF5 but not AnnData. Convert it to .h5ad.")
            sizes: list[int] = []
            store.visititems(lambda _, item: sizes.append(getattr(item, "size", 0) or 0))
            check_values(path, max(sizes))
            if store.attrs.get("encoding-type") == "anndata":
                return from_store(store, path, layout, anndata.io.read_elem)
        with warnings.catch_warnings(action="ignore"):  # About the old layout.
            old = anndata.read_h5ad(path)
    except (OSError, KeyError) as error:
        raise damaged(path, error) from error
    layers = {"X": old.X, **old.layers, **({} if old.raw is None else {"raw": old.raw.X})}
    layer = _choose_layer([name for name, X in layers.items() if X is not None], layout)
    var = old.raw.var if layer == "raw" else old.var
    return _annotated_table(layers[layer], old.obs, var, layer, list(layers), path)


def from_store(store: Any, path: object, layout: Layout, read_matrix: Any) -> Study:
    from anndata.io import read_elem

    layers = {name: f"layers/{name}" for name in store.get("layers", ())}
    layers = {
        name: key for name, key in {"X": "X", **layers, "raw": "raw/X"}.items() if key in store
    }
    layer = _choose_layer(list(layers), layout)
    obs, var = read_elem(store["obs"]), read_elem(store["raw/var" if layer == "raw" else "var"])
    return _annotated_table(read_matrix(store[layers[layer]]), obs, var, layer, list(layers), path)


def _choose_layer(offered: list[str], layout: Layout) -> str:
    return layout.choose_layer(offered)


def _annotated_table(
    X: Any, obs: Any, var: Any, layer: str, offered: list[str], path: object
) -> Study:
    def columns(frame: Any) -> dict[str, np.ndarray]:
        return dict(zip(distinct(frame.columns), frame_text(frame).T, strict=True))

    readable = readable_column(columns(var.select_dtypes(exclude=["number", "bool"])))
    others = [name for name in offered if name != layer]
    return Study(
        X=X.tocsr() if is_sparse(X) else X,
        samples=tuple(map(str, obs.index)),
        feature_names=distinct(var.index),
        columns=columns(obs),
        descriptions=None if readable is None else tuple(readable),
        layer=layer,
        source=str(path),
        notes=(f"Layer {layer!r}; `layer=` also offers {listing(others)}.",) if others else (),
    )
