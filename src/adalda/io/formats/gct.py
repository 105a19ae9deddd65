"""GenePattern's GCT 1.2 and 1.3 tables, and its CLS files of classes."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.io.file import File
from adalda.io.fixed import features_in_rows
from adalda.io.header import split_header
from adalda.io.rows import without_blanks
from adalda.io.sheet import Sheet
from adalda.names import distinct, folded, listing

# An annotation of -666 is empty. A spreadsheet's number formats may show it as (666) or 666-.
_DIGITS = r"(666([.,]0+)?|6[.,]660*e\+?0*2)"
_NULL = re.compile(rf"[-\u2212]{_DIGITS}|\({_DIGITS}\)|{_DIGITS}-")


def read(file: File) -> Study:
    rows, layout = without_blanks(file.rows), file.layout
    sizes = " ".join(rows.cells(1)).split() if len(rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise ValueError(
            f"{rows.source}: the second line of a GCT file gives the numbers of rows and samples, "
            "and the table follows. Correct it, or read it with `format='text'`."
        )
    p, n, n_facts, n_columns = map(int, sizes if len(sizes) == 4 else [*sizes, "1", "0"])
    header, body = split_header(rows, rows.lines[2])
    if (len(body) - n_columns, len(header) - 1 - n_facts) != (p, n) or not p:
        raise ValueError(
            f"{rows.place(1)} promises {p:,} features and {n:,} samples, but the file has "
            f"{len(body) - n_columns:,} and {len(header) - 1 - n_facts:,}. It is cut short, or "
            "that line needs correcting."
        )
    about_samples = _without_nulls(body.text(range(n_columns), range(len(header))))
    body = body.take(range(n_columns, len(body)))
    cells = body.columns(range(1 + n_facts))
    cells[1:] = _without_nulls(cells[1:])
    facts = dict(zip(distinct(header[: 1 + n_facts]), cells, strict=True))
    table = features_in_rows(header, body, layout, range(1 + n_facts, len(header)), facts)
    return replace(table, columns={row[0]: row[1 + n_facts :] for row in about_samples})


def _without_nulls(cells: NDArray) -> NDArray:
    return np.frompyfunc(lambda cell: "" if _NULL.fullmatch(folded(cell)) else cell, 1, 1)(cells)


def read_cls(text: str, source: str) -> Sheet:
    """Read classes that are given by name, by number from 0, or by codes in order of first use."""
    if "#numeric" in text[:20]:
        raise ValueError(f"{source} holds a continuous phenotype. Give a CLS file of classes.")
    sizes, names, *rest = [line for line in text.splitlines() if line.strip()]
    n, n_classes = map(int, sizes.split()[:2])
    classes = names.strip().lstrip("#").split()
    if len(classes) != n_classes and "\t" in names:
        classes = [name.strip() for name in names.strip().lstrip("#").strip().split("\t")]
    codes = " ".join(rest).split()
    used = list(dict.fromkeys(codes))
    if len(codes) != n or len(classes) != n_classes or len(used) > n_classes or not n:
        raise ValueError(
            f"{source} promises {n:,} samples of {n_classes} classes, but has {len(codes):,} "
            f"labels ({listing(used)}) and the classes {listing(classes)}. Correct its first "
            "line, or copy it again."
        )
    numbered = {str(k): name for k, name in enumerate(classes)}
    by_name = {name: name for name in classes}
    by_use = dict(zip(used, classes, strict=False))
    meaning = next(table for table in (by_name, numbered, by_use) if table.keys() >= set(used))
    notes = []
    if any(meaning[code] != by_use[code] for code in used if code not in by_name):
        notes = [
            f"In {source}, 0 is {classes[0]!r}, as in GenePattern. GSEA would read it otherwise."
        ]
    labels = np.array([meaning[code] for code in codes], dtype=object)
    return Sheet({"class": labels}, source, by_position=True, notes=tuple(notes))
