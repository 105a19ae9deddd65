"""What is known about a file before it is read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adalda.names import folded, locate

LAYER_MARK = "; "
"""Joins the layers of several files into the one name that a model remembers."""


@dataclass(frozen=True)
class Layout:
    """Overrides for the guesses about a file. `read_table` takes these as keywords.

    Attributes
    ----------
    format : str, optional
        A key of `adalda.io.formats.FORMATS`, or "excel".
    samples_in : "rows" or "columns", optional
    id : str, optional
        The column of sample IDs.
    header_line : int, optional
        Counted from 1.
    separator, decimal, encoding : str, optional
        A separator is one character, "tab" or "space".
    gaps : sequence of str
        Further cells that mean "no value".
    worksheet, layer : str, optional
        A layer is AnnData's, or "raw", a quantity such as "iBAQ", or a long table's values.
    feature_column : str, optional
        The column that names the features, in a long table or one with samples in columns.
    keep : sequence of str
        Names that are features, whatever they look like.
    exclude : sequence of str
        Features or samples to leave out. ``*`` stands for any text.
    label : str, optional
        The column of classes.
    columns : sequence of str
        Further columns that describe the samples, and so are no features.
    expected : sequence of str, optional
        The features that will be used. Faults in the others are then no error.
    n_features : int, optional
        How many features the table is likely to have.
    optional : sequence of str
        Those of the expected that may hold faults, as any column that is not read may.
    only_expected : bool
        Whether most other features may be left out, which is quicker.
    shared : bool
        Whether these options serve several files, so that what they name need not be in each.
    """

    format: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    id: str | None = None
    header_line: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    gaps: Sequence[str] = ()
    worksheet: str | None = None
    layer: str | None = None
    keep: Sequence[str] = ()
    exclude: Sequence[str] = ()
    label: str | None = None
    columns: Sequence[str] = ()
    expected: Sequence[str] | None = None
    n_features: int | None = None
    feature_column: str | None = None
    only_expected: bool = False
    optional: Sequence[str] = ()
    shared: bool = False

    def __post_init__(self) -> None:
        if self.samples_in not in (None, "rows", "columns"):
            raise ValueError(f"samples_in must be 'rows' or 'columns', not {self.samples_in!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        for name in ("gaps", "keep", "exclude", "columns", "expected"):
            if isinstance(getattr(self, name), str):
                raise ValueError(f"{name} must be a list of names, not one string.")

    @cached_property
    def descriptive(self) -> set[str]:
        """The names of all columns that are known to describe the samples, folded."""
        return {folded(name) for name in (self.label, self.id, *self.columns) if name}

    @property
    def layers(self) -> list[str]:
        return self.layer.split(LAYER_MARK) if self.layer else []

    def applicable(self, asked: Iterable[str | None], names: Sequence[str], kind: str) -> list[int]:
        """Return the positions of what an option names in this file."""
        present = set(map(folded, names)) if self.shared else set()
        named = (x for x in asked if x and (not self.shared or folded(x) in present))
        return locate(named, names, kind)

    def choose_layer(self, offered: Sequence[str], kind: str = "layer") -> str:
        """Return the layer that was asked for, or else the first."""
        return offered[next(iter(self.applicable(self.layers, offered, kind)), 0)]

    def excludes(self, names: Sequence[str]) -> NDArray:
        """Return which of these names are to be left out."""
        if not self.exclude:
            return np.zeros(len(names), dtype=bool)
        patterns = (".*".join(map(re.escape, folded(name).split("*"))) for name in self.exclude)
        either = re.compile("|".join(patterns))
        return np.array([either.fullmatch(folded(name)) is not None for name in names], dtype=bool)
