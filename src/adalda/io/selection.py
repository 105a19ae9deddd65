"""Leaving out the features and samples that the user names, or keeping only those listed."""

from collections.abc import Sequence

import numpy as np

from adalda.data import Study
from adalda.io.layout import Layout
from adalda.names import REPEAT_MARK, counted, listing, locate, match


def check_exclusions(patterns: Sequence[str], names: list[str]) -> None:
    for pattern in patterns:
        known = list(dict.fromkeys([*names, *(name.rpartition(REPEAT_MARK)[0] for name in names)]))
        if not Layout(exclude=[pattern]).excludes(known).any():
            locate([pattern], known, "feature, sample or column")


def without_excluded(table: Study, layout: Layout) -> Study:
    if not layout.exclude:
        return table
    bare = [name.rpartition(REPEAT_MARK)[0] or name for name in table.features]
    features = layout.excludes(table.features) | layout.excludes(bare)
    samples = layout.excludes(table.samples)
    for noun, names, out in [
        ("feature", table.features, features),
        ("sample", table.samples, samples),
    ]:
        if gone := [names[at] for at in np.flatnonzero(out)]:
            table = table.noting(f"Excluded {counted(len(gone), noun)}: {listing(gone)}.")
    return table.with_features(np.flatnonzero(~features)).with_samples(np.flatnonzero(~samples))


def restricted(table: Study, features: Sequence[str]) -> Study:
    """Keep the features that are listed, by name or by readable name."""
    wanted = list(dict.fromkeys(features))
    found = dict(zip(wanted, match(wanted, table.features), strict=True))
    kept, lost = set(found.values()) - {-1}, {name for name, at in found.items() if at < 0}
    others = zip(table.features, table.descriptions or table.features, strict=True)
    matched = set()
    for j, (name, readable) in enumerate(others):
        if hits := lost & {readable, name.rpartition(REPEAT_MARK)[0]}:
            kept.add(j)
            matched |= hits
    if not kept:
        raise ValueError(
            f"None of the listed features, such as {listing(wanted[:3])}, is in {table.source}, "
            f"which has {listing(table.features, 3)}. Put one name on each line."
        )
    notes = [f"Kept {len(kept):,} of {counted(len(table.features), 'feature')}, as listed."]
    if absent := [name for name in wanted if name in lost and name not in matched]:
        notes.append(f"Listed, but not in the table: {listing(absent)}.")
    return table.with_features(sorted(kept)).noting(*notes)
