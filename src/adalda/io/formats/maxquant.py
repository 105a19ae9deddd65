"""MaxQuant's proteinGroups table."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.vocabulary import plain_name
from adalda.io.file import File
from adalda.io.fixed import features_in_rows, text_columns
from adalda.io.header import split_header
from adalda.io.quantities import choose_quantity, find_quantities
from adalda.io.rows import Rows, without_blanks
from adalda.names import counted

_IDS = ("majority protein ids", "protein ids")
_NAMES = ("gene names", "protein names", "fasta headers")
_FLAGS = ("reverse", "decoy", "potential contaminant", "contaminant", "only identified by site")
_GENE_IN_FASTA = re.compile(r"\bGN=(\S+)")
_CHANNEL = re.compile(r"([LMH]|\d+)[ ._](.+)")


def read(file: File) -> Study:
    rows, layout = file.rows, file.layout
    header, body = split_header(rows, layout.header_line, _IDS)
    quantities = find_quantities(header, layout)
    offered = [name for name in quantities if not name.startswith("count")]
    if not offered or set(_IDS).isdisjoint(map(plain_name, header)):
        raise ValueError(
            f"{rows.source} lacks MaxQuant's 'Protein IDs' or its columns for each sample, such "
            "as 'LFQ intensity NAME' or 'Intensity NAME'. Try `format='text'`."
        )
    layer, note = choose_quantity(offered, layout)
    sums = _sums(quantities[layer], layer)
    samples = {name: j for name, j in quantities[layer].items() if name not in sums}

    body, notes = without_decoys(header, without_blanks(body))
    ids = next(iter(text_columns(header, body, _IDS).values()))
    body = body.without(np.flatnonzero(ids == "").tolist())
    facts = text_columns(header, body, (*_IDS, *_NAMES))
    names = [facts.pop(name) for name in _NAMES if name in facts]
    if names:
        facts["gene names"] = np.array([_readable(own) for own in zip(*names, strict=True)], object)
    table = features_in_rows(header, body, layout, list(samples.values()), facts)
    return replace(
        table,
        samples=tuple(samples),
        columns={"MaxQuant column": np.array(table.samples, dtype=object)},
        descriptions=table.descriptions if names else None,
        zero_is_missing=True,
        layer=layer,
    ).noting(note, "MaxQuant writes 0 for not detected.", *notes)


def without_decoys(header: list[str], body: Rows) -> tuple[Rows, list[str]]:
    """Leave out the rows that MaxQuant marks with a plus, and return a note of them."""
    flags = text_columns(header, body, _FLAGS).values()
    marked = np.flatnonzero(np.any([cells == "+" for cells in flags], axis=0)).tolist()
    if len(marked) == len(body):
        raise ValueError(f"{body.source} holds only reverse hits and contaminants.")
    note = f"Set aside {counted(len(marked), 'row')}: reverse, contaminant or only by site."
    return body.without(marked), [note] if marked else []


def _sums(names: Collection[str], layer: str) -> set[str]:
    """Beside ``H Exp1``, labelling gives the sum of each channel, ``H``, and of each ``Exp1``."""
    is_labelled = {"L", "H"} <= set(names) or layer.startswith("Reporter")
    channels = filter(None, map(_CHANNEL.fullmatch, names)) if is_labelled else ()
    return {part for found in channels for part in found.groups()}


def _readable(names: tuple[str, ...]) -> str:
    # A group of proteins without names leaves only the separators.
    name = next(filter(None, (name.strip(";") for name in names)), "")
    gene = _GENE_IN_FASTA.search(name)
    return gene[1] if gene else name[:80]
