"""Matching a table's samples to a sheet's rows, and refusing where two ways are as likely."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.io.quantities import ANY_QUANTITY
from adalda.names import folded, match, unique_keys

_FILE_TYPE = r"[bs]am|cram|fastq|fq|cel|idat|rcc|raw|mzx?ml|d|wiff|dia|txt|tsv|gz|sorted"
_SPACING = re.compile(r"[-_. ]+(?=\w)")
_WRAPPING = re.compile(
    rf"^.*[/\\](?=.*\.\w)|^\[\d+\] |^({ANY_QUANTITY})[ ._:]+|^0+(?=\d+$)|(?<=\d)\.0$"
    r"|(?<=^tcga.\w\w.\w{4}.\d\d)[a-z].*$"  # The vial and the aliquot of one sample.
    rf"|([._]?Aligned\.(sortedByCoord\.)?out)?(\.({_FILE_TYPE}))*([ ._]({ANY_QUANTITY}))?$",
    re.IGNORECASE,
)
# A few typing errors must not hand the join to a column that happens to have none.
_NEARLY_AS_MANY = 0.75


@dataclass(frozen=True, eq=False)
class Join:
    """One way to match: a column of the table, or its own IDs, with a column of the sheet.

    `rows` has the sheet's row for each sample, or -1. `rank` is how well the two names suit IDs.
    """

    ours: str
    key: str
    rows: NDArray
    rank: int

    @property
    def count(self) -> int:
        return count_matched(self.rows)

    def contradicts(self, other: "Join") -> bool:
        both = (self.rows >= 0) & (other.rows >= 0)
        return bool((self.rows != other.rows)[both].any() or not both.any())


def choose_join(joins: Sequence[Join]) -> tuple[Join, Join | None]:
    """Return the best way, and any that contradicts it and has as good a claim by its names."""
    most = max(join.count for join in joins)
    contenders = [join for join in joins if join.count >= _NEARLY_AS_MANY * most]
    named = max(contenders, key=lambda join: (join.rank, join.count))
    rivals = (x for x in joins if x.count > 1 and x.rank + (x in contenders) > named.rank)
    fullest = max(
        (x for x in contenders if not x.contradicts(named)), key=lambda x: (x.count, x.rank)
    )
    return fullest, next((join for join in rivals if join.contradicts(named)), None)


def match_ids(wanted: Sequence[str], ids: Sequence[str]) -> list[int]:
    """Return the position of each wanted sample ID, or -1."""
    found = match(wanted, ids)
    if -1 not in found:
        return found
    ours, theirs = ([_bare(name) for name in side] for side in (wanted, ids))
    return max(found, _match_equal(ours, theirs), _match_starts(ours, theirs), key=count_matched)


def count_matched(rows: NDArray | list[int]) -> int:
    return len(set(np.asarray(rows).tolist()) - {-1})


def _bare(name: str) -> str:
    """Remove what software has wrapped round an ID, as in ``/data/S1.bam`` or ``007``."""
    return _SPACING.sub(" ", folded(_WRAPPING.sub("", name)))


def _match_equal(names: Sequence[str], ids: Sequence[str]) -> list[int]:
    ours, theirs = (unique_keys((x, i) for i, x in enumerate(side) if x) for side in (names, ids))
    return [theirs.get(name, -1) if name in ours else -1 for name in names]


def _match_starts(names: Sequence[str], ids: Sequence[str]) -> list[int]:
    """Match an ID that begins one name only, as a patient's barcode begins its sample's."""
    known = {name for name in ids if not name.isdecimal()}

    def start(name: str) -> str:
        parts = name.split()
        starts = (" ".join(parts[:k]) for k in range(len(parts), 0, -1))
        return next((text for text in starts if text in known), "")

    return _match_equal([start(name) for name in names], ids)
