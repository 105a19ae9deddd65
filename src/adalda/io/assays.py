"""Reading several files, each an assay of the same samples."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from adalda.data import Study
from adalda.io.keys import match_ids
from adalda.io.layout import LAYER_MARK, Layout
from adalda.io.sheet import Sheet
from adalda.names import folded, listing, locate

FilePath = str | os.PathLike
Paths = FilePath | Sequence[FilePath | tuple[str, FilePath]] | Mapping[str, FilePath]

_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


def name_files(paths: Paths) -> tuple[dict[str, FilePath], set[str]]:
    """Return each file under its assay's name, and those names that the user chose."""
    items = [paths] if isinstance(paths, FilePath) else paths
    files: dict[str, FilePath] = {}
    declared = set()
    for item in items.items() if isinstance(items, Mapping) else items:
        if isinstance(item, tuple):
            name, path = item
            declared.add(name)
        else:
            name, path = Path(_COMPRESSION.sub("", os.fspath(item))).stem, item
        if name in files:
            raise ValueError(
                f"{files[name]} and {path} would both be the assay {name!r}. Name each one, as "
                "NAME=FILE or in a mapping."
            )
        files[name] = path
    if not files:
        raise ValueError("Give at least one file of measurements.")
    return files, declared


def read_alike(
    files: Mapping[str, FilePath], read: Callable[[FilePath, Sheet | None], Study], layout: Layout
) -> dict[str, Study]:
    """Read files that have no sheet. The IDs in the one with the label show how the others lie."""
    tables = {}
    for name, path in files.items():
        with suppress(ValueError):  # It comes again below, if the IDs do not settle it.
            tables[name] = read(path, None)
    label = folded(layout.label or "")
    labelled = [table for table in tables.values() if label in map(folded, table.columns)]
    guide = next(iter([*labelled, *tables.values()]), None)
    ids = Sheet({"sample": np.array(guide.samples, object)}, guide.source) if guide else None
    for name, path in files.items():
        if name not in tables or (ids and not ids.agreement(tables[name].samples)):
            tables[name] = read(path, ids)
    return {name: tables[name] for name in files}


def with_common_ids(tables: Mapping[str, Study], sheet: Sheet | None) -> dict[str, Study]:
    """Give each sample the same ID in all tables: the sheet's, or else the first that it has."""
    known: list[str] = []
    result = {}
    for assay, table in tables.items():
        ids = list(table.samples)
        if sheet is not None and len(sheet.ids):
            ids = [new or old for new, old in zip(table.columns[sheet.keys[0]], ids, strict=True)]
        elif table.has_ids:
            places = match_ids(ids, known)
            ids = [old if at < 0 else known[at] for old, at in zip(ids, places, strict=True)]
        if changed := [f"{a} is {b}" for a, b in zip(table.samples, ids, strict=True) if a != b]:
            table = table.noting(f"Sample {listing(changed, 2)}.")
        result[assay] = replace(table, samples=tuple(ids))
        known = list(dict.fromkeys([*known, *ids]))

    for table in result.values():
        others = [name for other in result.values() if other is not table for name in other.samples]
        if table.has_ids and set(others).isdisjoint(table.samples):
            raise ValueError(
                f"{table.source} shares no sample with the other files: it has "
                f"{listing(table.samples, 3)}, and they have {listing(others, 3)}. Several files "
                "are assays of the same samples. Check the IDs, `id=` and `samples_in=`."
            )
    return result


def check_options_used(
    tables: Sequence[Study], asked: Layout, sheet: Sheet | None, seen: list[str]
) -> None:
    """An option need not apply to every file, but must to one. `seen` has all their names."""
    if asked.keep:
        locate(asked.keep, list(dict.fromkeys(seen)), "column")
    if asked.id and not (sheet and sheet.id):
        locate([asked.id], list({name: 0 for t in tables for name in t.columns}), "column")
    layers = [table.layer for table in tables if table.layer]
    if asked.layer and not layers:
        raise ValueError(f"{tables[0].source} holds one matrix only. Leave out `layer=`.")
    if asked.shared and asked.layer and folded(asked.layer) not in map(folded, layers):
        raise ValueError(f"No file has the layer {asked.layer!r}. They gave {listing(layers)}.")


def joint_layer(tables: Sequence[Study], layout: Layout) -> str | None:
    """Name all the layers that were read, those that were asked for first."""
    read = [table.layer for table in tables if table.layer]
    asked = layout.layers
    if layout.expected and set(read) <= set(asked):
        return layout.layer
    first = set(map(folded, asked))
    return LAYER_MARK.join(sorted(set(read), key=lambda x: (folded(x) not in first, x))) or None
