"""Readable names for features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.notation import is_number
from adalda.data.vocabulary import READABLE_NAMES
from adalda.io.layout import Layout
from adalda.io.rows import spread
from adalda.io.sheet import Sheet
from adalda.names import REPEAT_MARK, distinct, listing, match

Key = TypeVar("Key")

_ENOUGH_NAMES = 300
_NO_NAME = {"-666", "na", "nan", "n/a", "none", "null", "---", "-"}


def readable_column(columns: Mapping[str, NDArray], guess: bool = False) -> NDArray | None:
    """Return the column whose header says that it names features, or if `guess` any of words."""
    named = [name for kind in READABLE_NAMES for name in columns if name in kind]
    for name in [*named, *(columns if guess else ())]:
        cells = columns[name].copy()
        cells[[cell.lower() in _NO_NAME for cell in cells]] = ""
        if any(cell and not is_number(cell) for cell in cells[:5000]):
            return cells
    return None


def naming_column(columns: Mapping[Key, NDArray], expected: Sequence[str] | None) -> Key | None:
    """Return the column that holds the most of the features that are expected, if any does."""
    if not expected:
        return None
    found = count_found(expected, [cells.tolist() for cells in columns.values()])
    return list(columns)[found.index(max(found))] if any(found) else None


def names_and_descriptions(
    facts: Mapping[str, NDArray], layout: Layout, guess: bool = False
) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """Name the features by the column that is asked for, that a model knows, or that is first."""
    titles = list(facts)
    asked = layout.applicable([layout.feature_column], titles, "column")
    key = titles[asked[0]] if asked else naming_column(facts, layout.expected)
    others = dict(facts)
    names = others.pop(titles[0] if key is None else key)
    readable = readable_column(others, guess)
    return distinct(names), None if readable is None else tuple(readable)


def count_found(expected: Sequence[str], candidates: Sequence[Sequence[str]]) -> list[int]:
    """Count the expected names in each list. Other spellings are sought only if most are absent."""
    some = spread(expected, _ENOUGH_NAMES)
    exact = [len(set(some).intersection(names)) for names in candidates]
    if 2 * max(exact, default=0) > len(some):
        return exact
    return [sum(at >= 0 for at in match(some, distinct(names))) for names in candidates]


def annotated_tables(tables: Mapping[str, Study], sheet: Sheet) -> dict[str, Study]:
    """Annotate those of the tables that the sheet is about, which must be one at least."""
    cells = {cell for column in sheet.columns.values() for cell in column}
    about = [name for name, table in tables.items() if not cells.isdisjoint(table.features)]
    return {**tables, **{name: annotated(tables[name], sheet) for name in about or tables}}


def annotated(table: Study, sheet: Sheet, required: bool = True) -> Study:
    """Take readable names from a sheet that has one column of the table's feature names."""
    features = set(table.features) | {name.rpartition(REPEAT_MARK)[0] for name in table.features}
    overlap = {name: len(set(cells) & features - {""}) for name, cells in sheet.columns.items()}
    key = max(overlap, key=overlap.__getitem__)
    others = {name: cells for name, cells in sheet.columns.items() if name != key}
    readable = readable_column(others, guess=required)
    if readable is not None and overlap[key] > (0 if required else len(table.features) / 2):
        names = dict(zip(sheet.columns[key][::-1], readable[::-1], strict=True))
        names.pop("", None)
        descriptions = tuple(
            names.get(name) or names.get(name.rpartition(REPEAT_MARK)[0], "")
            for name in table.features
        )
        note = f"Names for {sum(map(bool, descriptions)):,} features are from {sheet.source}."
        return replace(table, descriptions=descriptions).noting(note)
    if required:
        raise ValueError(
            f"{sheet.source} needs a header, a column of features such as "
            f"{listing(table.features[:3])}, and a column of their readable names."
        )
    return table
