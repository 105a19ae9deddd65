"""AnnData in HDF5, and what it has in common with AnnData on Zarr."""

import warnings
from typing import Any

import numpy as np

from adalda.data import Study
from adalda.data.matrix import is_sparse
from adalda.extras import require
from adalda.io.annotations import names_and_descriptions
from adalda.io.file import File
from adalda.io.formats.parquet import frame_columns
from adalda.io.source import check_values, damaged
from adalda.names import listing

_RAW = "raw/X"


def read(file: File) -> Study:
    """Read one matrix into memory, as sparse or as narrow as it is stored."""
    path = file.path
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
                return from_store(store, file, anndata.io.read_elem)
        with warnings.catch_warnings(action="ignore"):  # About the old layout.
            old = anndata.read_h5ad(path)
    except (OSError, KeyError) as error:
        raise damaged(path, error) from error
    matrices = {"X": old.X, **{f"layers/{name}": X for name, X in old.layers.items() if name}}
    matrices |= {} if old.raw is None else {_RAW: old.raw.X}
    layer, offered = _choose_layer([key for key, X in matrices.items() if X is not None], file)
    var = old.raw.var if offered[layer] == _RAW else old.var
    return _annotated_table(matrices[offered[layer]], old.obs, var, layer, offered, file)


def from_store(store: Any, file: File, read_matrix: Any) -> Study:
    from anndata.io import read_elem

    keys = ["X", *(f"layers/{name}" for name in store.get("layers", ())), _RAW]
    keys = [k for k in keys if k in store and store[k].attrs.get("encoding-type") != "null"]
    layer, offered = _choose_layer(keys, file)
    obs = read_elem(store["obs"])
    var = read_elem(store["raw/var" if offered[layer] == _RAW else "var"])
    return _annotated_table(read_matrix(store[offered[layer]]), obs, var, layer, offered, file)


def _choose_layer(keys: list[str], file: File) -> tuple[str, dict[str, str]]:
    """Return the name of the matrix to read, and the key in the store for each name."""
    path, layout = file.path, file.layout
    names = ["raw" if key == _RAW else key.removeprefix("layers/") for key in keys]
    # Two that would share a name go by their keys.
    offered = {key if names.count(x) > 1 else x: key for x, key in zip(names, keys, strict=True)}
    if not offered:
        raise ValueError(f"{path} holds no matrix of measurements. Export it again, with X.")
    if layout.layer == "raw" and _RAW in offered:
        raise ValueError(
            f"{path} has a layer 'raw' and .raw. Give `layer='layers/raw'` or `layer='{_RAW}'`."
        )
    layer = layout.choose_layer(list(offered))
    is_asked = layout.applicable(layout.layers, list(offered), "layer")
    if layer != "X" and len(offered) > 1 and not is_asked:
        raise ValueError(f"{path} has no X. Choose among {listing(offered)} with `layer=`.")
    return layer, offered


def _annotated_table(X: Any, obs: Any, var: Any, layer: str, offered: dict, file: File) -> Study:
    facts = frame_columns(var.select_dtypes(exclude=["number", "bool"]))
    index = np.array(list(map(str, var.index)), dtype=object)
    names, readable = names_and_descriptions({"var_names": index} | facts, file.layout)
    others = [name for name in offered if name != layer]
    return Study(
        X=X.tocsr() if is_sparse(X) else X,
        samples=tuple(map(str, obs.index)),
        feature_names=names,
        columns=frame_columns(obs),
        descriptions=readable,
        layer=layer,
        source=str(file.path),
        notes=(f"Layer {layer!r}; `layer=` also offers {listing(others)}.",) if others else (),
    )
