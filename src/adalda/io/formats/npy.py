"""One array in NumPy's format, and what it has in common with one on Zarr."""

from dataclasses import replace
from typing import Any

import numpy as np

from adalda.data import Study
from adalda.io.file import File
from adalda.io.source import damaged


def read(file: File) -> Study:
    try:
        values = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise damaged(file.path, error) from error
    return bare_table(values, file)


def bare_table(X: Any, file: File) -> Study:
    path, layout, sheet = file.path, file.layout, file.sheet
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {X.dtype} in the shape {X.shape}, not a matrix of numbers.")
    if layout.feature_column and not layout.shared:
        raise ValueError(f"{path} has no names for its features. Leave out `feature_column=`.")
    if sheet is None:
        fits_columns = X.shape[0] == layout.n_features != X.shape[1]
    else:
        fits_columns = X.shape[0] != len(sheet) == X.shape[1]
    turn = layout.samples_in == "columns" if layout.samples_in else fits_columns
    X = X.T if turn else X
    samples = tuple(str(i + 1) for i in range(X.shape[0]))
    table = Study(X, samples, has_ids=False, source=str(path))
    if turn:
        table = table.noting("Samples are in columns (`samples_in=`).")
    if sheet is None:
        return table
    table = replace(sheet, by_position=True).attach(table, drop_unlisted=False)
    return replace(table, samples=tuple(sheet.ids) or samples, has_ids=bool(len(sheet.ids)))
