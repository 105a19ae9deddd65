"""The formats. Each is a module with `matches(file)` and `read(file, sheet)`."""

from types import ModuleType

from adalda.io.formats import anndata, gct, geo, maxquant, npy, parquet, plain, zarr

FORMATS: dict[str, ModuleType] = {
    "zarr": zarr,
    "anndata": anndata,
    "npy": npy,
    "parquet": parquet,
    "gct": gct,
    "geo": geo,
    "maxquant": maxquant,
    "text": plain,
    "excel": plain,
}
"""The first that matches a file reads it."""
