"""Names of features, samples and columns: keeping them apart, finding them, listing them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

_Form = Callable[[str], str]

REPEAT_MARK = "#"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_JOINER = re.compile(r"(?<=\w)[-_](?=\w)")
_NOT_IN_R = re.compile(r"[^\w.]")
_ACCESSION = re.compile(r"(ENS[A-Z]*\d{11}|[NX][MRP]_\d+)\.\d+")
_SEQ_ID = re.compile(r"(?:seq\.(?=\d+\.)|(?=\d{4,5}-))(\d+)[.-](\d+)(?:_\d+)?")
_R_START = re.compile(r"[^\W\d_]|\.(?!\d)")


def distinct(names: Iterable[object]) -> tuple[str, ...]:
    """Number every name that repeats, in order: ``a, b, a`` becomes ``a#1, b, a#2``.

    The first is numbered too, so that a lone ``a`` in another table is not mistaken for it.
    """
    texts = [str(name) for name in names]
    counts = Counter(texts)
    last: Counter[str] = Counter()
    for position, text in enumerate(texts):
        if counts[text] > 1:
            while texts[position] in counts:
                last[text] += 1
                texts[position] = f"{text}{REPEAT_MARK}{last[text]}"
    return tuple(texts)


def folded(name: str) -> str:
    """Return the form in which names that differ only in case or spacing are equal."""
    if not name.isascii():
        name = _INVISIBLE.sub("", unicodedata.normalize("NFKC", name))
    return " ".join(name.split()).casefold()


def listing(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names for a message, and count the rest."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else f"{text[:57]}...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return '1 sample' or '1,200 samples'."""
    plural = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{plural}"


def locate(wanted: Iterable, among: Iterable, kind: str) -> list[int]:
    """Return the position of each wanted name, or raise a ValueError with the nearest matches.

    All are compared as text, so that "1" finds the class 1.
    """
    names = list(map(str, among))
    exact = {name: position for position, name in enumerate(names)}
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        loose.setdefault(folded(name), []).append(position)

    def position_of(name: str) -> int:
        matches = [exact[name]] if name in exact else loose.get(folded(name), [])
        if len(matches) == 1:
            return matches[0]
        near = [names[at] for key in get_close_matches(folded(name), loose) for at in loose[key]]
        hint = f"Did you mean {listing(near)}?" if near else f"Choose from {listing(names, 12)}."
        raise ValueError(f"There is no {kind} {name!r}. {hint if names else ''}".strip())

    return [position_of(str(name)) for name in wanted]


def match(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the position of each wanted name, or -1.

    A name that is not there as written may match one that differs in case or in what joins
    its words, in its accession's version, or that R has rewritten, if that leaves no doubt on
    either side.
    """
    exact = {name: position for position, name in enumerate(names)}
    found = [exact.get(name, -1) for name in wanted]
    forms: list[tuple[_Form, _Form]] = [
        (folded, folded),
        (_as_in_r, str),
        (str, _as_in_r),
        (_spaced, _spaced),
        (_unversioned, _unversioned),
    ]
    for ours, theirs in forms:
        if -1 not in found:
            break
        taken = set(found)
        free = unique_keys((theirs(name), at) for at, name in enumerate(names) if at not in taken)
        lost = unique_keys((ours(name), i) for i, name in enumerate(wanted) if found[i] < 0)
        for key in lost.keys() & free.keys():
            found[lost[key]] = free[key]
    return found


def unique_keys(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Return the keys that have one value only, each with that value."""
    values: dict[str, int] = {}
    for key, value in pairs:
        values[key] = value if values.get(key, value) == value else -1
    return {key: value for key, value in values.items() if value >= 0}


def _spaced(name: str) -> str:
    return _JOINER.sub(" ", folded(name))


def _unversioned(name: str) -> str:
    """``ENSG00000141510.18`` is ``ENSG00000141510``, and SomaDataIO's ``seq.1.2`` is ``1-2``."""
    if aptamer := _SEQ_ID.fullmatch(name):
        return "-".join(aptamer.groups())
    return found[1] if (found := _ACCESSION.fullmatch(name)) else name


def _as_in_r(name: str) -> str:
    """What R's `make.names` makes of a column name: ``1-a`` becomes ``X1.a``."""
    return _NOT_IN_R.sub(".", name if _R_START.match(name) else f"X{name}")
