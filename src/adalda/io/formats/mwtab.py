"""The Metabolomics Workbench's mwTab files.

The values stand between markers such as ``MS_METABOLITE_DATA_START`` and ``..._END``. Each line
of ``SUBJECT_SAMPLE_FACTORS`` has a subject, a sample, its ``key:value | key:value`` factors, and
further ``key=value; key=value`` data.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.io.file import File
from adalda.io.fixed import features_in_rows
from adalda.io.header import evened
from adalda.io.rows import Rows
from adalda.io.sections import between, find_marker
from adalda.io.sheet import Sheet

_DATA = r"(MS|NMR)_(METABOLITE|BINNED)_DATA_START"
_FACTORS = "SUBJECT_SAMPLE_FACTORS"


def read(file: File) -> Study:
    rows = file.rows
    if (at := find_marker(rows, _DATA)) is None:
        raise ValueError(
            f"{rows.source} describes the samples but holds no values, as is usual for untargeted "
            "studies. Read the study's results file, with this file as `samples=`."
        )
    if find_marker(rows, _DATA, at + 1) is not None:
        raise ValueError(f"{rows.source} holds several analyses. Download each as its own file.")
    start = rows.title(at).upper()
    block = between(rows, start, start.removesuffix("START") + "END")
    if not len(block):
        raise ValueError(f"{rows.source} has nothing under {start}. Download it again.")
    header = block.cells(0)
    # The end marker shows that the file is whole, so a short row has merely lost its last blanks.
    block = evened(block, len(header), pad=True)
    has_factors = len(block) > 1 and block.title(1).lower() == "factors"
    body = block.take(range(1 + has_factors, len(block)))
    samples = [j for j, name in enumerate(header) if j and name]
    names = {"": body.columns([0])[0]}
    table = features_in_rows(header, body, file.layout, samples, names)

    about = _about_samples(rows)
    if has_factors:
        factors = block.cells(1)
        for j in samples:
            about[header[j]] = _factors(factors[j]) | about.get(header[j], {})
    return replace(table, columns=_as_columns([about.get(name, {}) for name in table.samples]))


def read_sheet(file: File) -> Sheet:
    about = _about_samples(file.rows)
    if not about:
        raise ValueError(f"{file.path} has no lines of {_FACTORS}. Download it again.")
    records = [{"Sample ID": name, **facts} for name, facts in about.items()]
    return Sheet(_as_columns(records), str(file.path))


def _about_samples(rows: Rows) -> dict[str, dict[str, str]]:
    about = {}
    for i in range(len(rows)):
        if rows.title(i) == _FACTORS:
            subject, sample, factors, more = [*rows.cells(i), "", "", "", ""][1:5]
            about[sample] = _factors(factors) | _pairs(more, ";", "=")
            if subject not in ("", "-"):
                about[sample]["Subject"] = subject
    return about


def _factors(text: str) -> dict[str, str]:
    """Return a sample's factors, together and one by one."""
    return {"Factors": text, **_pairs(text, "|", ":")}


def _pairs(text: str, between_pairs: str, within: str) -> dict[str, str]:
    parts = (pair.partition(within) for pair in text.split(between_pairs))
    return {key.strip(): value.strip() for key, mark, value in parts if mark}


def _as_columns(records: list[dict[str, str]]) -> dict[str, NDArray]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: np.array([record.get(name, "") for record in records], object) for name in names}
