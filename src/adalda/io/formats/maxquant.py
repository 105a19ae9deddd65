"""MaxQuant's proteinGroups table."""

import re
from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.notation import BREAK
from adalda.io.file import File
from adalda.io.grid import Grid
from adalda.io.header import split_header, without_blanks
from adalda.io.roles import features_in_rows
from adalda.io.sheet import Sheet
from adalda.names import counted, listing

_QUANTITIES = ("LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ")
_IDS = ("majority protein ids", "protein ids")
_NAMES = ("gene names", "protein names", "fasta headers")
_FLAGS = ("reverse", "potential contaminant", "contaminant", "only identified by site")
_GENE_IN_FASTA = re.compile(r"\bGN=(\S+)")


def matches(file: File) -> bool:
    rows = file.rows
    heads = (rows.cells(i) for i, row in enumerate(rows.joined[:10]) if "ids" in row.lower())
    return any(set(_IDS) & set(map(_plain, cells)) and _quantities(cells) for cells in heads)


def read(file: File, sheet: Sheet | None) -> Study:
    rows, layout = file.rows, file.layout
    header, body = split_header(rows, layout.header_line)
    body = without_blanks(body)
    position = {_plain(name): j for j, name in enumerate(header)}
    quantities = _quantities(header)
    if not quantities or not position.keys() & set(_IDS):
        raise ValueError(
            f"{rows.source} lacks MaxQuant's 'Protein IDs' or its columns for each sample, such "
            f"as {listing(f'{name} NAME' for name in _QUANTITIES[::2])}. Try `format='text'`."
        )
    offered = list(quantities)
    layer = layout.choose_layer(offered, "quantity")
    samples = quantities[layer]

    def text(names: tuple[str, ...]) -> np.ndarray:
        return body.text(range(len(body)), [position[name] for name in names if name in position])

    ids = text(_IDS)[:, 0]
    kept = np.flatnonzero((ids != "") & ~(text(_FLAGS) == "+").any(axis=1))
    if not kept.size:
        raise ValueError(f"{rows.source} holds only reverse hits and contaminants.")
    joined = [BREAK.join(cells) for cells in body.text(kept, list(samples.values()))]
    columns = [header[j] for j in samples.values()]
    grid = Grid.parse(columns, replace(body.take(kept), joined=joined), layout)
    return features_in_rows(
        grid,
        layout,
        ids[kept],
        first_sample=0,
        samples=tuple(samples),
        columns={"MaxQuant column": np.array(columns, dtype=object)},
        descriptions=tuple(_readable(names) for names in text(_NAMES)[kept]),
        zero_is_missing=True,
        layer=layer,
    ).noting(
        f"MaxQuant's {layer!r} columns (`layer=`), in which 0 is not detected.",
        f"Set aside {counted(len(body) - len(kept), 'row')}: reverse, contaminant or only by site.",
    )


def _plain(name: str) -> str:
    """Undo what R and its tidying packages do to spaces and capitals."""
    return re.sub(r"[._]", " ", name.lower())


def _quantities(header: list[str]) -> dict[str, dict[str, int]]:
    """For each quantity in the file, the column of each sample."""
    found = {
        quantity: {
            name[len(quantity) + 1 :]: j
            for j, name in enumerate(header)
            if _plain(name).startswith(f"{quantity.lower()} ") and _plain(name) != "ibaq peptides"
        }
        for quantity in _QUANTITIES
    }
    return {quantity: samples for quantity, samples in found.items() if samples}


def _readable(names: np.ndarray) -> str:
    name = next(filter(None, names), "")
    gene = _GENE_IN_FASTA.search(name)
    return gene[1] if gene else name[:80]
