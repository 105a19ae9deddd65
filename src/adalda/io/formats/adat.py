"""SomaScan's ADAT files.

After ``^TABLE_BEGIN`` comes a row for each fact about the aptamers, with its title in the column
before them. Then come the names of the samples' fields, and a row for each sample.
"""

import numpy as np

from adalda.data import Study
from adalda.io.file import File
from adalda.io.fixed import samples_in_rows
from adalda.io.grid import Grid
from adalda.io.header import evened
from adalda.io.sections import between
from adalda.names import folded

_FACTS = ("seqid", "target", "somaid", "entrezgenesymbol", "uniprot")


def read(file: File) -> Study:
    rows = between(file.rows, "^TABLE_BEGIN")
    top = next((i for i in range(len(rows)) if rows.title(i)), 0)
    about = [rows.cells(i) for i in range(top)]
    corner = next((j for j, cell in enumerate(about[0]) if cell), 0) if about else 0
    by_title = {folded(cells[corner]): cells for cells in about if len(cells) > corner}
    if "seqid" not in by_title or top + 1 == len(rows):
        raise ValueError(f"{rows.source} lacks the row of SeqIds, or its samples. Is it cut short?")

    aptamers = [name for name in by_title["seqid"][corner + 1 :] if name]
    fields = (rows.cells(top) + [""] * corner)[:corner]
    header = [*fields, "", *aptamers]
    facts = {
        title: np.array([*fields, "", *by_title[title][corner + 1 :], *[""] * len(header)], object)
        for title in (*_FACTS, "type")
        if title in by_title
    }
    facts = {title: cells[: len(header)] for title, cells in facts.items()}
    is_measured = np.arange(len(header)) > corner
    if (kinds := facts.pop("type", None)) is not None and "target" in facts:
        # A panel shows at a glance that it holds a spuriomer or a hybridisation control.
        is_control = is_measured & ~np.isin(kinds, ["Protein", ""])
        facts["target"][is_control] += " (" + kinds[is_control] + ")"

    body = evened(rows.take(range(top + 1, len(rows))), len(header))
    key = next((j for j, name in enumerate(fields) if folded(name) == "sampleid"), 0)
    grid = Grid.parse(header, body, file.layout)
    return samples_in_rows(grid, file.layout, is_measured, key, facts)
