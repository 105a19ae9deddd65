"""Perseus' matrices.

Rows such as ``#!{Type}E`` and ``#!{C:Group}control`` annotate the columns, with their title stuck
to the first cell. Columns of type E are the samples. Without those rows, the header marks all
other columns, as in ``T: Protein IDs``.
"""

import re
from dataclasses import replace

import numpy as np

from adalda.data import Study
from adalda.data.vocabulary import FEATURE_IDS, plain_name
from adalda.io.file import File
from adalda.io.fixed import features_in_rows
from adalda.io.formats.maxquant import without_decoys
from adalda.io.header import evened
from adalda.io.quantities import find_quantities
from adalda.io.rows import without_blanks

_ANNOTATION = re.compile(r"#!\{(?:([CN]):)?([^}]*)\}(.*)")
_TYPED_NAME = re.compile(r"(?:([CNTM]): )?(.*)", re.DOTALL)


def read(file: File) -> Study:
    rows, layout = without_blanks(file.rows), file.layout
    marked = {i: x for i in range(len(rows)) if (x := _ANNOTATION.fullmatch(rows.title(i)))}
    top = max(1, min(marked, default=1)) - 1
    typed = [_TYPED_NAME.findall(name)[0] for name in rows.cells(top)]
    header, kinds = [name for _, name in typed], [kind or "E" * bool(name) for kind, name in typed]

    annotations = {}
    for i, found in marked.items():
        cells = [found[3].strip(), *rows.cells(i)[1:], *[""] * len(header)][: len(header)]
        if found[1]:
            annotations[found[2].strip()] = np.array(cells, dtype=object)
        elif found[2].lower() == "type":
            kinds = cells
    body = evened(rows.take(i for i in range(top + 1, len(rows)) if i not in marked), len(header))
    body, notes = without_decoys(header, body)

    texts = [j for j, kind in enumerate(kinds) if kind == "T"]
    texts.sort(key=lambda j: _rank(header[j]))
    facts = dict(zip((header[j] for j in texts), body.columns(texts), strict=True))
    facts = facts or {"": np.array([f"x{i}" for i in range(len(body))], dtype=object)}
    samples = [j for j, kind in enumerate(kinds) if kind == "E"]
    table = features_in_rows(header, body, layout, samples, facts)
    columns = {name: cells[samples] for name, cells in annotations.items()}
    # MaxQuant's zeros remain until a logarithm is taken. After centring, a zero is a value.
    is_raw = bool(find_quantities(table.samples, layout)) and not (table.X < 0).any()
    return replace(table, columns=columns, zero_is_missing=is_raw).noting(*notes)


def _rank(name: str) -> tuple[bool, bool, bool]:
    """Order the columns of text so that the first names the features as MaxQuant's reader does."""
    plain = plain_name(name)
    return plain != "majority protein ids", plain != "protein ids", name not in FEATURE_IDS
