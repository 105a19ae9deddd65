"""Pivoting a long table, which has a row for each sample and feature."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data import vocabulary as words
from adalda.io.annotations import readable_column
from adalda.io.grid import used_features
from adalda.io.layout import Layout
from adalda.io.long_columns import find_long_columns
from adalda.io.records import Factor, Records
from adalda.io.sheet import Sheet
from adalda.io.source import check_values
from adalda.names import counted, distinct, folded, listing

# Olink has a few assays on several panels, which keep their name. Where a second column makes
# this many times more features, as precursors do of proteins, it gives the names.
_MUCH_FINER = 1.5


@dataclass(frozen=True, eq=False)
class _Pivot:
    """The sample, feature and value of each row, and which rows count."""

    samples: Factor
    features: Factor
    values: NDArray
    rows: NDArray

    @cached_property
    def cells(self) -> NDArray:
        return self.samples.codes * np.int64(len(self.features.levels)) + self.features.codes

    @cached_property
    def is_number(self) -> NDArray:
        return self.rows & ~np.isnan(self.values)

    @cached_property
    def matrix(self) -> NDArray:
        """A value for each sample and feature. Of several, a number comes before a gap."""
        shape = len(self.samples.levels), len(self.features.levels)
        check_values("The pivoted table", shape[0] * shape[1])
        X = np.full(shape, np.nan)
        for written in (self.rows & ~self.is_number, self.is_number):
            X.ravel()[self.cells[written]] = self.values[written]
        return X

    @cached_property
    def clashes(self) -> NDArray:
        """Which rows hold another number than the one that the matrix took."""
        return self.is_number & (self.matrix.ravel()[self.cells] != self.values)

    def means(self) -> NDArray:
        X, cells = self.matrix, self.cells[self.is_number]
        sums, counts = (np.bincount(cells, w, X.size) for w in (self.values[self.is_number], None))
        return np.divide(sums, counts, out=X.flatten(), where=counts > 0).reshape(X.shape)


def pivoted(records: Records, layout: Layout, sheet: Sheet | None) -> Study | None:
    """Return the table with a row for each sample, or None if the records are not long."""
    if (roles := find_long_columns(records, layout, sheet)) is None:
        return None
    header, feature = records.header, roles.features[0]
    omit = [j for j, name in enumerate(header) if folded(name) == "omit"]
    wanted = sorted({roles.sample, feature, *roles.about_samples, *omit})
    factors, grid = records.convert(wanted, roles.value)
    samples, features = factors[roles.sample], factors[feature]
    about_samples = {header[j]: factors[j] for j in (roles.sample, *roles.about_samples)}

    controls = [name for name in features.levels if name in words.CONTROL_ASSAYS]
    rows = ~samples.among([""]) & ~features.among(["", *controls])
    for j in omit:  # Wells that were struck out in the qPCR software.
        rows &= ~factors[j].among(["true", "True", "TRUE"])
    if not rows.any():
        raise ValueError(f"{records.source} has no row with both a sample and a feature.")
    # Controls come again on every plate, under one ID. That is no reason to stop.
    needed = rows & ~_is_spare(samples, about_samples, layout, sheet)[samples.codes]
    is_used = used_features(features.levels.tolist(), layout)[features.codes]
    grid.check(needed & is_used, np.array([True]))

    quantity, pivot = header[roles.value], _Pivot(samples, features, grid.numbers[:, 0], rows)
    notes = [
        *grid.notes,
        f"A long table: samples in {header[roles.sample]!r} (`id=`), features in "
        f"{header[feature]!r} (`feature_column=`), values in {quantity!r} (`layer=`).",
        *[f"Not features, being controls: {listing(controls)}."] * bool(controls),
    ]
    if quantity in words.CYCLES and pivot.clashes.any() and _are_wells(pivot, records):
        X = pivot.means()
        notes.append("Each value is the mean of those of its wells that amplified.")
    else:
        if (pivot.clashes & needed).any():
            panels = [j for j, name in enumerate(header) if folded(name) == "panel"]
            finer, _ = records.convert([*roles.features[1:], *panels], roles.value)
            pivot = _told_apart(pivot, needed, finer.values(), records)
        X, repeated = pivot.matrix, np.unique(samples.codes[pivot.clashes])
        if repeated.size:
            X[repeated] = np.nan
            notes.append(f"Left empty, being measured again: {listing(samples.levels[repeated])}.")

    of_sample, of_feature = samples.first_rows(rows), pivot.features.first_rows(rows)
    facts = records.text(of_feature.tolist(), roles.about_features).T
    titles = [header[j] for j in roles.about_features]
    readable = readable_column(dict(zip(titles, facts, strict=True)))
    X = X[np.ix_(samples.codes[of_sample], pivot.features.codes[of_feature])]
    if (absent := X.size - np.count_nonzero(np.bincount(pivot.cells[rows]))) > 0:
        notes.append(f"No row for {counted(absent, 'pair')} of a sample and a feature: gaps.")
    names = distinct(pivot.features.levels)
    return Study(
        X=X,
        samples=tuple(samples.at(of_sample)),
        feature_names=tuple(names[k] for k in pivot.features.codes[of_feature]),
        columns={
            name: column.at(of_sample)
            for name, column in about_samples.items()
            if _is_constant(name, column, samples, needed, layout, records.source)
        },
        descriptions=None if readable is None else tuple(readable),
        zero_is_missing=quantity in words.DIA_QUANTITIES,
        layer=quantity,
        source=records.source,
        notes=tuple(notes),
    )


def _is_spare(
    samples: Factor, columns: dict[str, Factor], layout: Layout, sheet: Sheet | None
) -> NDArray:
    """Return which samples are controls, are excluded, or are not in the sheet."""
    ids = samples.levels.tolist()
    is_spare = np.array([name in words.CONTROL_SAMPLES for name in ids]) | layout.excludes(ids)
    for name, column in columns.items():
        if name in words.SAMPLE_TYPES and folded(name) not in layout.descriptive:
            kinds = [kind for kind in column.levels if kind in words.CONTROL_SAMPLES]
            is_spare[samples.codes[column.among(kinds)]] = True
    if sheet is not None and layout.expected is None and (is_listed := sheet.lists(ids)).any():
        is_spare |= ~is_listed
    return is_spare


def _told_apart(
    pivot: _Pivot, needed: NDArray, finer: Iterable[Factor], records: Records
) -> _Pivot:
    """Split the features by a second column, such that a needed sample has one value of each."""
    samples, features = pivot.samples, pivot.features
    for second in finer:
        # Sorting gives the features of one name the same numbers in any order of rows.
        rank = np.argsort(np.argsort(second.levels))
        pairs = features.codes * np.int64(len(rank)) + rank[second.codes]
        _, first, codes = np.unique(pairs, return_index=True, return_inverse=True)
        is_own = len(rank) == len(first) > _MUCH_FINER * len(features.levels)
        split = replace(pivot, features=Factor(codes, (second if is_own else features).at(first)))
        if not (split.clashes & needed).any():
            return split

    row = int((pivot.clashes & needed).argmax())
    count, differ = _repeats(pivot, row, records)
    raise ValueError(
        f"{records.source} has {count:,} values of {features.at(row)!r} for "
        f"{samples.at(row)!r}, in rows that differ in {listing(differ)}. Name a finer column with "
        "`id=` or `feature_column=`, or leave the sample out (`exclude=`)."
    )


def _repeats(pivot: _Pivot, row: int, records: Records) -> tuple[int, list[str]]:
    """Count the rows with this row's sample and feature, and name the columns where they differ."""
    same = np.flatnonzero(pivot.cells == pivot.cells[row])
    columns = records.text(same[:100].tolist(), range(len(records.header))).T
    pairs = zip(records.header, columns, strict=True)
    return len(same), [name for name, cells in pairs if len(set(cells)) > 1]


def _are_wells(pivot: _Pivot, records: Records) -> bool:
    """Whether repeated rows are technical replicates, and not other visits or tissues."""
    differ = _repeats(pivot, int(pivot.clashes.argmax()), records)[1]
    return not any(name in words.NO_SUBJECTS and name not in words.WELLS for name in differ)


def _is_constant(
    name: str, column: Factor, samples: Factor, rows: NDArray, layout: Layout, source: str
) -> bool:
    """Whether a column has one entry for each sample. One that an option names must."""
    spellings = np.unique([folded(level) for level in column.levels], return_inverse=True)[1]
    own, entries = samples.codes[rows], spellings[column.codes[rows]]
    some = np.zeros(len(samples.levels), dtype=int)
    some[own] = entries
    differs = some[own] != entries
    if differs.any() and folded(name) in layout.descriptive:
        raise ValueError(
            f"{name!r} has several values for {samples.levels[own[differs.argmax()]]!r} in "
            f"{source}. Correct it, or name a finer column of samples with `id=`."
        )
    return not differs.any()
