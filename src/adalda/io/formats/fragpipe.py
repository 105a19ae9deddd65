"""FragPipe's combined tables of proteins and of peptides."""

from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.vocabulary import plain_name
from adalda.io.file import File
from adalda.io.fixed import features_in_rows, text_columns
from adalda.io.header import split_header
from adalda.io.quantities import choose_quantity, find_quantities
from adalda.io.rows import without_blanks
from adalda.names import counted

_NAMES = ("modified sequence", "peptide sequence", "protein", "protein id", "entry name", "gene")
_DECOYS = ("contam_", "rev_")


def read(file: File) -> Study:
    rows, layout = file.rows, file.layout
    header, body = split_header(rows, layout.header_line, {"protein id"})
    quantities = find_quantities(header, layout)
    if not quantities or not {"protein", "protein id"} <= set(map(plain_name, header)):
        raise ValueError(
            f"{rows.source} lacks FragPipe's 'Protein' and 'Protein ID', or its columns such as "
            "'NAME Spectral Count'. Try `format='text'`."
        )
    body = without_blanks(body)
    proteins = text_columns(header, body, ["protein"])["protein"]
    decoys = [i for i, name in enumerate(proteins) if name.startswith(_DECOYS)]
    body = body.without([*decoys, *np.flatnonzero(proteins == "").tolist()])

    layer, note = choose_quantity(list(quantities), layout)
    samples = quantities[layer]
    table = features_in_rows(
        header, body, layout, list(samples.values()), text_columns(header, body, _NAMES)
    )
    is_intensity = "Intensity" in layer
    notes = ["FragPipe writes 0 for not detected."] * is_intensity
    notes += [f"Set aside {counted(len(decoys), 'row')}: decoy or contaminant."] * bool(decoys)
    return replace(
        table,
        samples=tuple(samples),
        columns={"FragPipe column": np.array(table.samples, dtype=object)},
        zero_is_missing=is_intensity,
        layer=layer,
    ).noting(note, *notes)
