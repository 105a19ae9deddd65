"""Several columns for each sample, such as ``S1 Intensity`` and ``S1 Spectral Count``."""

import re
from collections.abc import Sequence

from adalda.io.layout import Layout

QUANTITIES = (
    *("MaxLFQ Intensity", "LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ"),
    *("Reporter intensity", "Razor Intensity", "Unique Intensity", "Total Intensity"),
    *("MaxLFQ Unique Intensity", "MaxLFQ Total Intensity", "Reporter intensity count"),
    *("PG.Quantity", "Quantity", "Peak area", "Peak height"),
    *("Spectral Count", "Razor Spectral Count", "Unique Spectral Count", "Total Spectral Count"),
    *("MS/MS count", "counts", "count", "TPM", "FPKM", "RPKM"),
)
"""In order of preference."""


def _letters(name: str) -> str:
    return re.sub(r"[ ._/]", "", name.lower())


_BY_LETTERS = {_letters(name): name for name in QUANTITIES}
# R and its tidying packages rewrite spaces and capitals.
ANY_QUANTITY = "|".join(
    re.sub(r"[ ./]", "[ ._/]", name) for name in sorted(QUANTITIES, key=len, reverse=True)
)
_BEFORE = re.compile(rf"(?P<quantity>{ANY_QUANTITY})[ ._:]+(?P<sample>.+)", re.IGNORECASE)
_AFTER = re.compile(rf"(?P<sample>.+?)[ ._]+(?P<quantity>{ANY_QUANTITY})", re.IGNORECASE)
# These sum over the samples, or describe the protein.
_NO_SAMPLE = re.compile(r"combined|peptides", re.IGNORECASE)


def find_quantities(header: Sequence[str], layout: Layout) -> dict[str, dict[str, int]]:
    """Return the column of each sample, under each quantity, the preferred one first."""
    found: dict[str, dict[str, int]] = {name: {} for name in QUANTITIES}
    for j, (name, is_excluded) in enumerate(zip(header, layout.excludes(header), strict=True)):
        parts = None if is_excluded else _BEFORE.fullmatch(name) or _AFTER.fullmatch(name)
        if parts and not _NO_SAMPLE.fullmatch(parts["sample"]):
            found[_BY_LETTERS[_letters(parts["quantity"])]][parts["sample"]] = j
    return {quantity: columns for quantity, columns in found.items() if columns}


def column_names(samples: Sequence[str]) -> list[str]:
    """Return every name that a column of one of these samples may have."""
    return [f"{a} {b}" for x in samples for q in QUANTITIES for a, b in [(x, q), (q, x)]]


def choose_quantity(offered: Sequence[str], layout: Layout) -> tuple[str, str]:
    """Return the quantity to read, and a note that says so."""
    layer = layout.choose_layer(offered, "quantity")
    others = ", ".join(repr(name) for name in offered if name != layer)
    offer = f"; `layer=` offers {others}" if others else ""
    return layer, f"Read the {layer!r} columns{offer}."
