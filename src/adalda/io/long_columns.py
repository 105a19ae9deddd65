"""Whether a table is long, and which of its columns hold the samples, features and values."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from adalda.data import vocabulary as words
from adalda.data.notation import as_numbers
from adalda.io.annotations import count_found
from adalda.io.layout import Layout
from adalda.io.records import Records
from adalda.io.rows import spread
from adalda.io.sheet import Sheet
from adalda.names import folded, listing

# A full report of Spectronaut's has fewer columns than this.
_MOST_COLUMNS = 300
_PREVIEW_ROWS = 3000
# With more columns of numbers than this, only their names can show that a table is long.
_MOST_NUMERIC = 6
# With fewer rows for each sample, it may as well be a wide table of repeated visits.
_FEWEST_FEATURES = 5
_NO_VALUES = words.FEATURE_FACTS | words.FEATURE_ROWS | words.COUNTERS | words.DESIGN | words.IDS


@dataclass(frozen=True)
class LongColumns:
    """Positions in the header. `features` has the candidates, the likeliest first."""

    sample: int
    features: list[int]
    value: int
    about_samples: list[int]
    about_features: list[int]


@dataclass(frozen=True, eq=False)
class _Preview:
    """Some rows drawn at random, since any regular choice may fall in step with the sorting."""

    header: list[str]
    columns: NDArray
    is_whole_table: bool
    source: str

    @property
    def n_rows(self) -> int:
        return self.columns.shape[1]

    @cached_property
    def numeric(self) -> list[int]:
        parsed = (as_numbers(spread(list(filter(None, cells)), 100)) for cells in self.columns)
        return [j for j, (x, is_word) in enumerate(parsed) if np.isfinite(x).sum() > is_word.sum()]

    @property
    def texts(self) -> list[int]:
        return [j for j in range(len(self.header)) if j not in self.numeric]

    def called(self, *names: str | None) -> list[int]:
        wanted = {folded(name) for name in names if name}
        return [j for j, name in enumerate(self.header) if folded(name) in wanted]

    def of_kind(self, kinds: Iterable[words.Vocabulary]) -> list[int]:
        found = (j for kind in kinds for j, name in enumerate(self.header) if name in kind)
        return list(dict.fromkeys(found))

    def levels(self, *columns: int) -> int:
        return len(set(zip(*self.columns[list(columns)], strict=True)))

    def repeats(self, j: int) -> bool:
        most = self.n_rows // 2 if self.is_whole_table else self.n_rows - 1
        return self.levels(j) <= most and any(self.columns[j])

    def determines(self, key: int, j: int) -> bool:
        return self.levels(key, j) == self.levels(key)

    def crossed(self, a: int, b: int) -> bool:
        """Whether no pair of cells is there twice and, as far as can be seen, most are there."""
        is_dense = 2 * self.n_rows > self.levels(a) * self.levels(b) or not self.is_whole_table
        return self.repeats(a) and self.repeats(b) and self.levels(a, b) == self.n_rows and is_dense


def find_long_columns(records: Records, layout: Layout, sheet: Sheet | None) -> LongColumns | None:
    """Return the roles of a long table's columns, or None for a wide table."""
    header, n = records.header, records.n_rows
    if layout.samples_in or not 3 <= len(header) <= _MOST_COLUMNS or n < 2:
        return None
    if layout.expected and not set(layout.expected).isdisjoint(header):
        return None
    rng = np.random.default_rng(0)
    rows = sorted(rng.choice(n, min(n, _PREVIEW_ROWS), replace=False).tolist())
    columns = range(len(header))
    # A few rows tell whether there are too many numbers for a long table, and spare the rest.
    few = _Preview(header, records.text(spread(rows, 8), columns).T, False, records.source)
    is_format = bool(few.of_kind(words.USUAL_VALUES) and few.of_kind(words.LONG_FEATURES[:2]))
    is_declared = bool(few.called(*layout.layers, layout.feature_column))
    has_keys = bool(few.of_kind(words.LONG_SAMPLES) and few.of_kind(words.LONG_FEATURES))
    has_few_numbers = len(set(few.numeric) - {*few.called(*layout.descriptive)}) <= _MOST_NUMERIC
    if not (is_format or is_declared or has_keys or has_few_numbers):
        return None
    seen = _Preview(header, records.text(rows, columns).T, n <= _PREVIEW_ROWS, records.source)

    described = seen.called(layout.label, *layout.columns)
    features = [j for j in _feature_columns(seen, layout) if j not in described]
    samples = [j for j in _sample_columns(seen, layout, sheet) if j not in features[:1]]
    names_value = has_few_numbers and seen.of_kind([*words.USUAL_VALUES, words.VALUES])
    is_evident = bool(samples and features and (is_format or is_declared or names_value))
    if not (samples and features):
        samples, features = _by_structure(seen, samples, features, layout)
    features = [j for j in features if samples and not seen.determines(samples[0], j)]
    if not features:
        return None

    sample = samples[0]
    about_samples = [j for j in columns if seen.determines(sample, j) or j in described]
    about_features = [j for j in columns if seen.determines(features[0], j)]
    is_repeated = seen.repeats(features[0])  # Else there is one sample, or this is no key.
    taken = {*features, *about_samples, *(about_features if is_repeated else ())}
    values = [j for j in seen.numeric if j not in taken and _may_be_value(seen, j)]
    is_full = n >= _FEWEST_FEATURES * seen.levels(sample)
    if not (is_evident or (is_repeated and values and (is_full or len(values) == 1))):
        return None
    value = _value_column(seen, values, layout, sample, features[0])
    return LongColumns(
        sample,
        features,
        value,
        about_samples=[j for j in about_samples if j not in (sample, value) and header[j]],
        about_features=[
            j for j in about_features if j in seen.texts and j != features[0] and seen.levels(j) > 1
        ],
    )


def _feature_columns(seen: _Preview, layout: Layout) -> list[int]:
    if layout.feature_column:
        return seen.called(layout.feature_column)
    named = [j for j in seen.of_kind(words.LONG_FEATURES) if seen.levels(j) > 1]
    if not layout.expected:
        return named
    columns = [*named, *seen.texts]
    counts = count_found(layout.expected, [sorted(set(seen.columns[j])) for j in columns])
    found = dict(zip(columns, counts, strict=True))
    return sorted((j for j in found if found[j] or j in named), key=lambda j: -found[j])


def _sample_columns(seen: _Preview, layout: Layout, sheet: Sheet | None) -> list[int]:
    if given := seen.called(layout.id):
        return [j for j in given if seen.repeats(j)]
    named = seen.of_kind(words.LONG_SAMPLES)
    listed = [
        j
        for j in seen.texts
        if sheet
        and seen.repeats(j)
        and 2 * sheet.lists(sorted(set(seen.columns[j]))).sum() > min(seen.levels(j), len(sheet))
    ]
    if any(seen.levels(j) == seen.n_rows for j in named):
        return []  # Each row is a sample of its own, though subjects may repeat.
    return [j for j in (*named, *listed, *seen.of_kind([words.SUBJECTS])) if seen.repeats(j)]


def _by_structure(
    seen: _Preview, samples: list[int], features: list[int], layout: Layout
) -> tuple[list[int], list[int]]:
    """Complete the pair of keys by a column of text that is crossed with the other."""
    label = seen.called(layout.label)
    texts = [j for j in seen.texts if j not in label and seen.header[j] not in words.DESIGN]
    if samples:
        masses = [j for j in seen.of_kind([words.FEATURE_FACTS]) if j in seen.numeric]
        return samples, [j for j in (*texts, *masses) if seen.crossed(samples[0], j)]
    if features:
        return [j for j in texts if seen.crossed(features[0], j)], features
    if any(seen.levels(j) == seen.n_rows for j in texts):
        return [], []
    for a, b in combinations(texts, 2):
        if seen.crossed(a, b) and min(seen.levels(a), seen.levels(b)) >= _FEWEST_FEATURES:
            if own := [j for j in (a, b) if label and seen.determines(j, label[0])]:
                return own[:1], [a + b - own[0]]
            raise ValueError(
                f"{seen.source} has a row for each {seen.header[a]!r} and each {seen.header[b]!r}. "
                "Say which holds the samples with `id=`, or give `samples_in=` if it is wide."
            )
    return [], []


def _may_be_value(seen: _Preview, j: int) -> bool:
    is_counter = seen.n_rows > 20 and (np.diff(as_numbers(seen.columns[j])[0]) > 0).all()
    return not is_counter and seen.header[j] not in _NO_VALUES


def _value_column(seen: _Preview, values: list[int], layout: Layout, *keys: int) -> int:
    """Return the one asked for, a format's usual one, or the only one that could be."""
    if asked := layout.applicable(layout.layers, seen.header, "column of values"):
        return asked[0]
    if usual := [j for j in seen.of_kind(words.USUAL_VALUES) if any(seen.columns[j])]:
        return usual[0]
    if len(values) == 1:
        return values[0]
    sample, feature = (repr(seen.header[j]) for j in keys)
    raise ValueError(
        f"{seen.source} has a row for each {sample} and each {feature}. Name its column of values "
        f"with `layer=`: {listing((seen.header[j] for j in values or seen.numeric), 12)}. If each "
        "row is a sample, give `samples_in='rows'`."
    )
