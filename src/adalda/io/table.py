"""The one type that every file is read into."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.io.numbers import as_numbers
from adalda.names import counted, listing, locate
from adalda.prepare.matrix import count_gaps, take


@dataclass(frozen=True, eq=False)
class Table:
    """Measurements, with the names of their rows and columns.

    Attributes
    ----------
    values : array, sparse matrix or Dask array of shape (n_samples, n_features)
        As the file gives them, with NaN for a gap.
    samples : tuple of str
        The IDs, verbatim.
    features : tuple of str
        Repeated names are numbered: ``a#1``, ``a#2``.
    columns : mapping of name to array of str, of shape (n_samples,)
        All else that the file and its sample sheet say about the samples.
    descriptions : tuple of str, optional
        A readable name for each feature, or "".
    zero_is_missing : bool
        Whether the format writes 0 for "not detected".
    layer : str, optional
        Which matrix was read, from a file that holds several.
    has_ids, has_feature_names : bool
        False if the samples are merely numbered from 1, or the features from x0.
    default_label : str, optional
        The column that can only be the label, as in a CLS file.
    source : str
        The file's name.
    notes : tuple of str
        What was guessed, and what was set aside.
    """

    values: Any
    samples: tuple[str, ...]
    features: tuple[str, ...]
    columns: Mapping[str, NDArray] = field(default_factory=dict)
    descriptions: tuple[str, ...] | None = None
    zero_is_missing: bool = False
    layer: str | None = None
    has_ids: bool = True
    has_feature_names: bool = True
    default_label: str | None = None
    source: str = "the table"
    notes: tuple[str, ...] = ()

    def column(self, name: str) -> NDArray:
        """Return a column as text. A wrong name raises a ValueError with the nearest ones."""
        if not self.columns:
            raise ValueError(
                f"There is no column {name!r}: {self.source} holds only measurements. "
                "Give a sample sheet with --samples."
            )
        names = list(self.columns)
        return self.columns[names[locate([name], names, "column")[0]]]

    def covariates(
        self, names: Iterable[str], categorical: Collection[str] = ()
    ) -> dict[str, NDArray]:
        """Return these columns as numbers where they hold numbers, and `categorical` as text."""
        found = {}
        for name in map(str, dict.fromkeys([*categorical, *names])):
            cells = self.column(name)
            numbers, is_word = as_numbers(cells)
            if name in categorical or is_word.sum() > np.isfinite(numbers).sum():
                if blank := [self.samples[i] for i in np.flatnonzero(cells == "")]:
                    raise ValueError(f"{name!r} is empty for {listing(blank)}. Fill it in.")
                found[name] = cells
            elif is_word.any():
                at = int(is_word.argmax())
                raise ValueError(
                    f"{name!r} holds numbers, but {cells[at]!r} for sample {self.samples[at]!r}. "
                    "Correct it, or leave it empty."
                )
            else:
                found[name] = numbers
        return found

    def with_samples(self, rows: Sequence[int] | NDArray) -> Self:
        """Return the table of the samples at these positions."""
        rows = np.asarray(rows, dtype=int)
        if np.array_equal(rows, np.arange(len(self.samples))):
            return self
        return replace(
            self,
            values=take(self.values, rows),
            samples=tuple(self.samples[i] for i in rows),
            columns={name: cells[rows] for name, cells in self.columns.items()},
        )

    def with_features(self, columns: Sequence[int] | NDArray) -> Self:
        """Return the table of the features at these positions."""
        columns = np.asarray(columns, dtype=int)
        if np.array_equal(columns, np.arange(len(self.features))):
            return self
        return replace(
            self,
            values=take(self.values, columns=columns),
            features=tuple(self.features[j] for j in columns),
            descriptions=self.descriptions and tuple(self.descriptions[j] for j in columns),
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def summary(self) -> str:
        """Say in a few lines what was read."""
        n, p = self.values.shape
        parts = [counted(n, "sample"), counted(p, "feature")]
        if (gaps := count_gaps(self.values, self.zero_is_missing)) is not None:
            parts.append(f"{counted(gaps, 'gap')} ({gaps / (n * p):.1%})" if gaps else "no gaps")
        return "\n  ".join([f"Read {self.source}: {', '.join(parts)}.", *self.notes])
