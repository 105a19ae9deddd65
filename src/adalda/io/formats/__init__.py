"""The formats: how each shows itself, and a module of its name whose `read(file)` reads it."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from adalda.data.notation import BREAK
from adalda.io.file import HDF5, NPY, PARQUET, File
from adalda.io.formats.biocrates import find_corner
from adalda.names import locate

_FRAGPIPE = ("protein", "protein id", ".+ spectral count")
_MAXQUANT = (r"(majority )?protein ids", r"(lfq |reporter )?intensity .+|ibaq (?!peptides$).+")

FORMATS: dict[str, Callable[[File], object]] = {
    "zarr": lambda file: Path(file.path).is_dir(),
    "anndata": lambda file: file.magic == HDF5,
    "npy": lambda file: file.magic == NPY,
    "parquet": lambda file: file.magic == PARQUET,
    "gct": lambda file: re.match(r'\s*"?#1[.,][23]\b', file.first_row),
    "geo": lambda file: re.match(r'(?i)\s*"?!(Series|Sample)_', file.first_row),
    "adat": lambda file: file.has_marker(r"\^HEADER"),
    "mwtab": lambda file: file.has_marker("#METABOLOMICS WORKBENCH.*"),
    "plink": lambda file: file.has_marker(r"#?FID\W+IID\W+PAT\W+MAT\W+SEX\W+PHENOTYPE"),
    "perseus": lambda file: file.has_marker(r"#!\{Type\}\w") or f"{BREAK}T: " in file.first_row,
    "maxquant": lambda file: file.has_header("ids", _MAXQUANT),
    "fragpipe": lambda file: file.has_header("spectral", _FRAGPIPE),
    "olink": lambda file: file.has_marker("Assay") and file.has_marker("Olink ?ID"),
    "biocrates": lambda file: find_corner(file.head),
    "text": lambda file: True,
}
"""Whether a file is of each format. The first that matches reads it."""


def find_format(file: File) -> str:
    """Return the format that the layout names, or else the first that matches."""
    names, asked = [*FORMATS, "excel"], file.layout.format
    # A workbook may hold any of the formats that text may.
    if asked and (name := names[locate([asked], names, "format")[0]]) != "excel":
        return name
    return next(name for name, matches in FORMATS.items() if matches(file))


def reader(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
