"""A sample sheet, and matching it to a table's samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.vocabulary import COUNTERS, IDS, NUMBERINGS, PARTNERS
from adalda.io.header import split_header
from adalda.io.identifiers import BEST_ID_RANK, id_column, id_rank, is_numbering, is_permutation
from adalda.io.keys import Join, choose_join, count_matched, match_ids
from adalda.io.rows import Rows, without_blanks
from adalda.io.sections import main_section
from adalda.names import counted, distinct, folded, listing

# A sheet may list only some samples. With more names than this for each of its rows, and these
# to spare, a side of the table holds the features, and matching them would only take time.
_MOST_NAMES_PER_ROW, _SPARE_NAMES = 100, 1000
# A name that both files give their column counts for as much as two steps of `id_rank`.
_SHARED_NAME_RANK = 2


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
        header, body = split_header(main_section(rows), names=names, pad=pad)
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
            if 2 * len(set(cells)) > len(cells)
            if name in IDS or not is_numbering(cells, name in NUMBERINGS)
        ]
        return list(dict.fromkeys([*([] if best is None else [best]), *names]))

    @property
    def ids(self) -> NDArray | tuple:
        return self.columns[self.keys[0]] if self.keys and not self.by_position else ()

    def agreement(self, names: Sequence[str]) -> float:
        """Return how well these names would serve as the IDs of the sheet's samples."""
        if self.by_position:
            return float(len(names) == len(self))
        if not names or len(names) > _SPARE_NAMES + _MOST_NAMES_PER_ROW * len(self):
            return 0.0
        found = max((count_matched(self._rows(names, key)) for key in self.keys), default=0)
        return found**2 / len(names)

    def lists(self, names: Sequence[str]) -> NDArray:
        """Return which of these IDs the sheet has, in any column of IDs."""
        is_listed = np.zeros(len(names), dtype=bool)
        for key in () if self.by_position else self.keys:
            is_listed |= self._rows(names, key) >= 0
        return is_listed

    def attach(self, table: Study, drop_unlisted: bool) -> Study:
        """Return the table with the sheet's columns."""
        rows, note = self._by_position(table) if self.by_position else self._by_id(table)
        added = {name: np.where(rows >= 0, cells[rows], "") for name, cells in self.columns.items()}
        replaced = set(map(folded, added))
        own = {name: cells for name, cells in table.columns.items() if folded(name) not in replaced}
        for name, cells in table.columns.items():
            if name in added and ((cells != added[name]) & (rows >= 0)).any() and name not in IDS:
                note.append(f"The table has another {name!r} than the sheet, whose own is used.")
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
        join = self._join(table)
        rows, key = join.rows, join.key
        ids = self.columns[key]
        first = {name: i for i, name in reversed(list(enumerate(ids)))}
        used = set(ids[rows[rows >= 0]])
        for i, name in enumerate(ids):
            if name in used and any(c[i] != c[first[name]] for c in self.columns.values()):
                raise ValueError(
                    f"{self.source} lists {name!r} twice, with different entries. Keep one row."
                )
        notes = [f"{self.source} is matched by {repr(key) if key else 'its first column'}."]
        ours = table.columns[join.ours] if join.ours else table.samples
        matched = {name: ids[i] for name, i in zip(ours, rows, strict=True) if i >= 0}
        if loose := [f"{name} is {other}" for name, other in matched.items() if name != other]:
            notes.append(f"IDs that are written otherwise: {listing(loose, 2)}.")
        if unused := [name for name in ids if name and name not in used]:
            notes.append(f"Only in {self.source}: {listing(unused)}.")
        return rows, notes

    def _join(self, table: Study) -> Join:
        # A table may have other IDs beside those that name its samples, as GEO's titles.
        own = np.array(table.samples, dtype=object)
        titles = [name for name, cells in table.columns.items() if np.array_equal(cells, own)]
        ours = {
            name: cells
            for name, cells in table.columns.items()
            if name not in ("", *titles)
            if len(set(cells)) == len(cells) and not is_numbering(cells, name in NUMBERINGS)
        }
        if table.has_ids:
            ours = {"": own} | ({} if self.id and folded(self.id) in map(folded, titles) else ours)

        def rank(name: str, key: str) -> int:
            """The table's own IDs outrank any other column, and a shared name adds to the claim."""
            of_ours = id_rank(name, ours[name]) if name else BEST_ID_RANK + 1
            is_shared = folded(key) in map(folded, [name] if name else titles)
            is_telling = is_shared and key not in COUNTERS and key not in PARTNERS
            return of_ours + id_rank(key, self.columns[key]) + _SHARED_NAME_RANK * is_telling

        joins = [
            Join(name, key, self._rows(ids.tolist(), key), rank(name, key))
            for name, ids in ours.items()
            for key in self.keys
        ]
        most = max(joins, key=lambda join: join.count, default=None)
        if most is None or 2 * most.count <= min(len(set(table.samples)), len(self)):
            raise ValueError(self._mismatch(table, most))
        best, rival = choose_join(joins)
        if rival is not None:
            raise ValueError(self._two_ways(table, best, rival))
        self._refuse_chance(table, best, max(joins, key=lambda join: join.rank))
        return best

    def _refuse_chance(self, table: Study, best: Join, proper: Join) -> None:
        """Any numbering matches any other, and a partner's ID matches as well as a sample's own."""
        ids = np.array(table.samples, dtype=object)
        if not best.ours and best.rows[0] < 0 and ids[0] == "0" and is_numbering(ids):
            raise ValueError(
                f"{table.source} counts its rows from 0, and {self.source} has no sample 0, so "
                "every match may be off by one. Give both files the same IDs."
            )
        cells = self.columns[best.key]
        is_weak = best.key in PARTNERS or (is_permutation(cells) and best.key not in IDS)
        has_better_name = best.rank < proper.rank and proper.key in IDS
        if is_weak and has_better_name and 2 * proper.count < best.count:
            raise ValueError(f"{self._mismatch(table, proper)} Only {best.key!r} matches.")

    def _two_ways(self, table: Study, *joins: Join) -> str:
        i = int((joins[0].rows != joins[1].rows).argmax())

        def way(join: Join) -> str:
            against, row = f"{join.ours!r} against " * bool(join.ours), join.rows[i]
            cells = (cells[row] for cells in self.columns.values())
            entry = listing(cells, 4) if row >= 0 else "none"
            return f"{against}{join.key!r} gives {table.samples[i]!r} the entry {entry}"

        return (
            f"{self.source} matches {table.source} in two ways: {', and '.join(map(way, joins))}. "
            "Name the column of sample IDs with `id=`."
        )

    def _rows(self, names: Sequence[str], key: str) -> NDArray:
        """Return the sheet's row for each name, or -1."""
        row_of = {name: i for i, name in enumerate(self.columns[key]) if name}
        wanted, ids = list(dict.fromkeys(names)), list(row_of)
        found = match_ids(wanted, ids)
        by_name = {name: row_of[ids[at]] for name, at in zip(wanted, found, strict=True) if at >= 0}
        return np.array([by_name.get(name, -1) for name in names], dtype=int)

    def _mismatch(self, table: Study, join: Join | None) -> str:
        if not table.has_ids:
            return (
                f"{table.source} has no sample IDs to match {self.source} by. Name them with `id=`."
            )
        rows = join.rows if join else np.full(len(table), -1)
        ids = self.columns[join.key if join else next(iter(self.columns))]
        unused = np.delete(ids, rows[rows >= 0])
        lost = [name for name, row in zip(table.samples, rows, strict=True) if row < 0]
        advice = "Correct them, or give `id=` or `samples_in=`."
        if not set(table.samples).isdisjoint(self.columns):
            advice = "Are the files swapped? The measurements come first, then `samples=`."
        return (
            f"The sample IDs do not match: {count_matched(rows)} in common. {table.source} has "
            f"{listing(lost, 4)}, and {self.source} has {listing(unused, 4)}. {advice}"
        )
