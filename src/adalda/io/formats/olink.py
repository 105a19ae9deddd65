"""Olink's wide sheet. Its long exports are ordinary long tables.

The rows ``Panel``, ``Assay``, ``Uniprot ID`` and ``OlinkID`` head the columns. Those with an
OlinkID are proteins, and the others are plates, warnings and internal controls. Limits of
detection follow the samples.
"""

from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.vocabulary import CONTROL_ASSAYS, FEATURE_ROWS
from adalda.io.file import File
from adalda.io.fixed import samples_in_rows
from adalda.io.grid import Grid
from adalda.io.header import evened
from adalda.io.margins import without_margins
from adalda.io.rows import without_blanks
from adalda.io.sections import find_marker


def read(file: File) -> Study:
    rows, layout = without_blanks(file.rows), file.layout
    names, ids = find_marker(rows, "Assay"), find_marker(rows, "Olink ?ID")
    if names is None or ids is None:
        raise ValueError(
            f"{rows.source} lacks Olink's rows 'Assay' and 'OlinkID'. Check `format=`."
        )
    header = ["SampleID", *rows.cells(names)[1:]]
    table = rows.take(range(min(names, ids), len(rows)))
    is_margin = np.array([table.title(i) in FEATURE_ROWS for i in range(len(table))])
    grid = Grid.parse(header, evened(table, len(header), pad=is_margin), layout)
    is_margin |= grid.columns([0])[0] == ""
    samples, margins = without_margins(grid, is_margin, 0)

    olink_ids = margins[rows.title(ids)]
    is_protein = (olink_ids != "") & [name not in CONTROL_ASSAYS for name in header]
    is_protein[0] = False
    facts = {"Assay": np.array(header, dtype=object), "OlinkID": olink_ids}
    facts |= {title: cells for title, cells in margins.items() if "uniprot" in title.lower()}
    return replace(samples_in_rows(samples, layout, is_protein, 0, facts), descriptions=None)
