"""A sample sheet, and matching it to a table's samples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.vocabulary import COUNTERS, COUNTS_ROWS, DESIGN, IDS
from adalda.io.header import split_header, without_blanks
from adalda.io.identifiers import id_column, is_numbering
from adalda.io.rows import Rows
from adalda.names import counted, distinct, folded, listing, match, unique_keys

_QUANTITY = r"((max)?lfq[ ._])?intensity|(pg\.)?quantity|peak (area|height)|counts?|tpm|[fr]pkm"
_FILE_TYPE = r"[bs]am|cram|fastq|fq|cel|idat|rcc|raw|mzx?ml|d|wiff|dia|txt|tsv|gz|sorted"
_SPACING = re.compile(r"[-_. ]+(?=\w)")
_WRAPPING = re.compile(
    rf"^.*[/\\](?=.*\.\w)|^\[\d+\] |^({_QUANTITY})[ ._:]+|^0+(?=\d+$)|(?<=\d)\.0$"
    rf"|([._]?Aligned\.(sortedByCoord\.)?out)?(\.({_FILE_TYPE}))*([ ._]({_QUANTITY}))?$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of text. A sheet without IDs, such as a CLS file, matches by position."""

    columns: Mapping[str, NDArray]
    source: str
    by_position: bool = False
    notes: tuple[str, ...] = ()
    id: str | None = None

    @classmethod
    def from_rows(cls, rows: Rows, names: set[str], *, pad: bool = False) -> Self:
        header, body = split_header(rows, names=names, pad=pad)
        body = without_blanks(body)
        cells = np.insert(body.text(range(len(body)), range(len(header))), 0, header, axis=0)
        across, down = (not names.isdisjoint(map(folded, side)) for side in (header, cells[:, 0]))
        if down and not across and len(header) > 1:
            cells = cells.T  # Each sample is a column.
        return cls.of(dict(zip(distinct(cells[0]), cells[1:].T, strict=True)), rows.source)

    @classmethod
    def of(cls, columns: Mapping[str, NDArray], source: str) -> Self:
        sheet = cls(columns, source)
        return sheet if sheet.keys else replace(sheet, by_position=True)

    def keyed_by(self, name: str | None) -> Self:
        """Return the sheet with this column for its IDs, if it has one of that name."""
        found = [column for column in self.columns if name and folded(column) == folded(name)]
        return replace(self, id=found[0], by_position=False) if found else self

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def keys(self) -> list[str]:
        """The columns that may hold IDs, the likeliest first. Counters are a last resort."""
        if self.id is not None:
            return [self.id]
        best = id_column(self.columns, {""})
        names = [
            name
            for name, cells in self.columns.items()
            if 2 * len(set(cells)) > len(cells) and (name in IDS or not _is_numbering(name, cells))
        ]
        return list(dict.fromkeys([*([] if best is None else [best]), *names]))

    @property
    def ids(self) -> NDArray | tuple:
        return self.columns[self.keys[0]] if self.keys and not self.by_position else ()

    def agreement(self, names: Sequence[str]) -> float:
        """Return how well these names would serve as the IDs of the sheet's samples."""
        if self.by_position:
            return float(len(names) == len(self))
        if not names or len(names) > 1000 + 100 * len(self):  # Far too many to be its samples.
            return 0.0
        found = max((_count(self._rows(names, key)) for key in self.keys), default=0)
        return found**2 / len(names)

    def attach(self, table: Study, drop_unlisted: bool) -> Study:
        """Return the table with the sheet's columns."""
        rows, note = self._by_position(table) if self.by_position else self._by_id(table)
        added = {name: np.where(rows >= 0, cells[rows], "") for name, cells in self.columns.items()}
        replaced = set(map(folded, added))
        own = {name: cells for name, cells in table.columns.items() if folded(name) not in replaced}
        table = replace(table, columns=own | added).noting(*self.notes, *note)
        if self.by_position and len(added) == 1:
            table = replace(table, label=next(iter(added)))
        if unlisted := [table.samples[i] for i in np.flatnonzero(rows < 0)]:
            lead = "Set aside " if drop_unlisted else ""
            table = table.noting(
                f"{lead}{counted(len(unlisted), 'sample')} that {self.source} does not list: "
                f"{listing(unlisted)}."
            )
        return table.with_samples(np.flatnonzero(rows >= 0)) if drop_unlisted else table

    def _by_position(self, table: Study) -> tuple[NDArray, list[str]]:
        if len(self) != len(table.samples):
            raise ValueError(
                f"{self.source} lists {counted(len(self), 'sample')} and {table.source} holds "
                f"{len(table.samples):,}. With no IDs to match, the two must agree."
            )
        return np.arange(len(self)), [f"{self.source} is matched by position."]

    def _by_id(self, table: Study) -> tuple[NDArray, list[str]]:
        # A table may have other IDs beside those that name its samples, as GEO's titles.
        ours = [table.samples] if table.has_ids else []
        ours += [
            tuple(cells)
            for name, cells in table.columns.items()
            if len(set(cells)) == len(cells) and not _is_numbering(name, cells)
        ]
        pairs = [(self._rows(ids, key), key) for ids in dict.fromkeys(ours) for key in self.keys]
        rows, key = max(
            pairs, key=lambda pair: _count(pair[0]), default=(np.full(len(table.samples), -1), None)
        )
        if key is None or 2 * _count(rows) <= min(len(set(table.samples)), len(self)):
            raise ValueError(self._mismatch(table, rows, key))

        ids = self.columns[key]
        first = {name: i for i, name in reversed(list(enumerate(ids)))}
        used = set(ids[rows[rows >= 0]])
        for i, name in enumerate(ids):
            if name in used and any(c[i] != c[first[name]] for c in self.columns.values()):
                raise ValueError(
                    f"{self.source} lists {name!r} twice, with different entries. Keep one row."
                )
        notes = [f"{self.source} is matched by {repr(key) if key else 'its first column'}."]
        if unused := [name for name in ids if name and name not in used]:
            notes.append(f"Only in {self.source}: {listing(unused)}.")
        return rows, notes

    def _rows(self, names: Sequence[str], key: str) -> NDArray:
        """Return the sheet's row for each name, or -1."""
        row_of = {name: i for i, name in enumerate(self.columns[key]) if name}
        wanted, ids = list(dict.fromkeys(names)), list(row_of)
        found = match_ids(wanted, ids)
        by_name = {name: row_of[ids[at]] for name, at in zip(wanted, found, strict=True) if at >= 0}
        return np.array([by_name.get(name, -1) for name in names], dtype=int)

    def _mismatch(self, table: Study, rows: NDArray, key: str | None) -> str:
        if not table.has_ids:
            return (
                f"{table.source} has no sample IDs to match {self.source} by. Name them with `id=`."
            )
        ids = self.columns[next(iter(self.columns)) if key is None else key]
        unused = np.delete(ids, rows[rows >= 0])
        lost = [name for name, row in zip(table.samples, rows, strict=True) if row < 0]
        advice = "Correct them, or give `id=` or `samples_in=`."
        if not set(table.samples).isdisjoint(self.columns):
            advice = "Are the files swapped? The measurements come first, then `samples=`."
        return (
            f"The sample IDs do not match: {_count(rows)} in common. {table.source} has "
            f"{listing(lost, 4)}, and {self.source} has {listing(unused, 4)}. "
            f"{advice}"
        )


def match_ids(wanted: Sequence[str], ids: Sequence[str]) -> list[int]:
    """Return the position of each wanted sample ID, or -1."""
    found = match(wanted, ids)
    if -1 not in found:
        return found
    # Of several quantities for each sample, LFQ comes first.
    lfq = [name if "lfq" in name.lower() else "" for name in wanted]
    return max(found, _match_bare(lfq, ids), _match_bare(wanted, ids), key=_count)


def _count(rows: NDArray | list[int]) -> int:
    return len(set(rows) - {-1})


def _is_numbering(name: str, cells: NDArray) -> bool:
    """Whether a column is numbers that could match any other numbering by accident."""
    return is_numbering(cells, name in COUNTERS or name in COUNTS_ROWS or name in DESIGN)


def _match_bare(names: Sequence[str], ids: Sequence[str]) -> list[int]:
    """Match without what software has wrapped round an ID, as in ``/data/S1.bam`` or ``007``."""
    ours, theirs = (
        unique_keys(
            (_SPACING.sub(" ", folded(_WRAPPING.sub("", name))), i)
            for i, name in enumerate(side)
            if name
        )
        for side in (names, ids)
    )
    found = {ours[key]: theirs[key] for key in ours.keys() & theirs.keys()}
    return [found.get(i, -1) for i in range(len(names))]
