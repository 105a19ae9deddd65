"""PLINK's ``.raw`` files of allele counts, with a row for each person."""

from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.io.file import File
from adalda.io.fixed import samples_in_rows
from adalda.io.grid import Grid
from adalda.io.header import split_header
from adalda.io.rows import without_blanks

_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


def read(file: File) -> Study:
    rows, layout = file.rows, file.layout
    header, body = split_header(rows, layout.header_line, {"iid"})
    if [name.upper().lstrip("#") for name in header[: len(_PEDIGREE)]] != _PEDIGREE:
        raise ValueError(
            f"{rows.source} does not start with {' '.join(_PEDIGREE)}. Check `format=`."
        )
    header = [*_PEDIGREE, *header[len(_PEDIGREE) :]]
    grid = Grid.parse(header, without_blanks(body), layout)
    is_variant = np.arange(len(header)) >= len(_PEDIGREE)
    table = samples_in_rows(grid, layout, is_variant, key=1)

    # 0 is an unknown parent or sex. -9 is a missing phenotype, and so is 0 beside cases, 2.
    is_status = set(table.columns.get("PHENOTYPE", ())) - {"-9", "0", "NA"} == {"1", "2"}
    unknown = {name: ["0"] for name in _PEDIGREE[2:5]}
    unknown["PHENOTYPE"] = ["-9", "NA", *["0"] * is_status]
    known = {
        name: np.where(np.isin(cells, unknown.get(name, [])), "", cells)
        for name, cells in table.columns.items()
    }
    samples = table.samples
    if len(set(samples)) < len(samples):  # An IID need be unique only within its family.
        samples = tuple(known["FID"] + "_" + known["IID"])
    return replace(table, samples=samples, columns=known, label="PHENOTYPE")
