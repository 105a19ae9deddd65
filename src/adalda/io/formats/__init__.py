"""The formats. Each is a module with `matches(file)` and `read(file, sheet)`."""

from types import ModuleType

from adalda.io.formats import (
    adat,
    anndata,
    biocrates,
    fragpipe,
    gct,
    geo,
    maxquant,
    mwtab,
    npy,
    olink,
    parquet,
    perseus,
    plain,
    plink,
    zarr,
)

FORMATS: dict[str, ModuleType] = {
    "zarr": zarr,
    "anndata": anndata,
    "npy": npy,
    "parquet": parquet,
    "gct": gct,
    "geo": geo,
    "adat": adat,
    "mwtab": mwtab,
    "plink": plink,
    "perseus": perseus,
    "maxquant": maxquant,
    "fragpipe": fragpipe,
    "olink": olink,
    "biocrates": biocrates,
    "text": plain,
    "excel": plain,
}
"""The first that matches a file reads it."""
