"""The one type that readers return and everything else takes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import CENSORED, has_reason
from adalda.data.labels import as_levels, empty_rows, encode_labels
from adalda.data.matrix import (
    as_matrix,
    column_names,
    count_censored,
    count_gaps,
    dense,
    row_names,
    take,
)
from adalda.data.notation import as_numbers
from adalda.names import counted, distinct, folded, listing, locate

Covariates = Mapping[str, Any]
"""A column of values, one for each sample, under each name. A frame serves too."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Measurements, with all that is known of their samples and features.

    `adalda.read_study` and `Study.from_arrays` make one, and check that its parts agree.

    Attributes
    ----------
    X : array, frame, sparse matrix or Dask array of shape (n_samples, n_features)
        As the file gives them, with NaN for a gap. See `adalda.data.gaps` for censored values.
    samples : tuple of str
        The IDs, verbatim. If `has_ids` is False, they merely number the rows.
    feature_names : tuple of str, optional
        Repeated names are numbered: ``a#1``, ``a#2``. `features` has stand-ins if there are none.
    columns : mapping of name to array of shape (n_samples,)
        All else that is known of the samples. What comes from a file is text.
    descriptions, assays : tuple of str, optional
        A readable name for each feature, or "", and the assay that measured it.
    y, groups : ndarray of shape (n_samples,), optional
        Each sample's class, and its subject. Data that is only to be scored has no classes.
    label, batch : str, optional
        The names of the columns that hold the classes, and the `batches`.
    zero_is_missing : bool
        Whether the format writes 0 for "not detected".
    layer : str, optional
        Which matrix was read, from a file that holds several.
    source, files, notes
        The data's name, all files that were read, and what was guessed or set aside.
    n_features_read : int, optional
        The number of features before any restriction to a list.
    groups_declared, groups_sought : bool
        Whether the user named the groups, and whether the search for them is done or waived.
    codes : tuple of str
        Features from a file that look like a stage or a grade, and may give away the class.
    """

    X: Any
    samples: tuple[str, ...]
    feature_names: tuple[str, ...] | None = None
    columns: Mapping[str, NDArray] = field(default_factory=dict)
    descriptions: tuple[str, ...] | None = None
    assays: tuple[str, ...] | None = None
    y: Any = None
    groups: NDArray | None = None
    label: str | None = None
    batch: str | None = None
    zero_is_missing: bool = False
    layer: str | None = None
    has_ids: bool = True
    source: str = "the data"
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    n_features_read: int | None = None
    groups_declared: bool = False
    groups_sought: bool = False
    codes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any = None,
        features: Any = None,
        samples: Any = None,
        groups: Any = None,
        batches: Any = None,
        assays: Any = None,
        *,
        covariates: Covariates | None = None,
        descriptions: Any = None,
    ) -> Self:
        """Gather a study from values in memory. All parts are matched by position.

        Parameters
        ----------
        X : array, frame, sparse matrix, AnnData or Dask array of shape (n_samples, n_features)
            The values as they were measured, with NaN for a gap.
        y : array of shape (n_samples,), optional
        features, samples : sequence of str, optional
            By default, the names in a frame or AnnData.
        groups, batches : array of shape (n_samples,), optional
            Each sample's subject, and the cohort, site or plate that it came from. Without
            `groups`, a fit looks for replicates. False says that all samples are independent.
        assays : sequence of str, of length n_features, optional
        covariates : frame, or mapping of name to array, optional
            What to adjust for, to compare the panel with, or to check for confounding.
        descriptions : sequence of str, of length n_features, optional

        Returns
        -------
        Study

        Examples
        --------
        >>> Study.from_arrays([[1.5, 7.0], [2.5, 9.0]], ["well", "ill"], features=["IL6", "CRP"])
        Study(2 samples, 2 features, 2 classes)
        """
        are_independent = groups is False
        groups = None if are_independent else groups
        features = column_names(X) if features is None else features
        samples = row_names(X) if samples is None else samples
        n, p = (X := as_matrix(X)).shape

        def by_sample(values: Any, name: str) -> NDArray:
            return _one_for_each(values, n, name, "sample")

        def by_feature(texts: Any, name: str) -> tuple[str, ...] | None:
            if texts is None:
                return None
            return tuple(map(str, _one_for_each(np.asarray(texts, object), p, name, "feature")))

        sheet = {} if covariates is None else covariates
        columns = {
            str(name): by_sample(sheet[name], f"The covariate {name!r}")
            for name in getattr(sheet, "columns", sheet)
        }
        if batches is not None:
            columns["batch"] = as_levels(by_sample(batches, "batches"), "batches")
        if y is not None:
            classes, labels = encode_labels(y, n)
            y = classes[labels]
        names = by_feature(features, "features")
        return cls(
            X,
            tuple(map(str, range(n) if samples is None else by_sample(samples, "samples"))),
            None if names is None else distinct(names),
            columns,
            by_feature(descriptions, "descriptions"),
            by_feature(assays, "assays"),
            y,
            None if groups is None else as_levels(by_sample(groups, "groups"), "groups"),
            batch=None if batches is None else "batch",
            has_ids=samples is not None,
            groups_declared=groups is not None,
            groups_sought=are_independent,
        )

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        covariates: Covariates | None = None,
        sample_names: Any = None,
        feature_names: Any = None,
        descriptions: Any = None,
    ) -> Self:
        """Return the study that scikit-learn's arguments describe. X may be a study already."""
        if not isinstance(X, cls):
            return cls.from_arrays(
                *(X, y, feature_names, sample_names, groups),
                covariates=covariates,
                descriptions=descriptions,
            )
        others = (groups, covariates, sample_names, feature_names, descriptions)
        has_other_labels = y is not None and not np.array_equal(y, X.y)
        if has_other_labels or any(given is not None for given in others):
            raise ValueError("A study holds its own labels, groups and names. Give it alone.")
        return X

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        parts = [counted(len(self), "sample"), counted(self.X.shape[1], "feature")]
        parts += [] if self.y is None else [counted(len(self.classes), "class")]
        return f"Study({', '.join(parts)})"

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The features' names, or scikit-learn's stand-ins x0, x1, ... for them."""
        return self.feature_names or tuple(f"x{j}" for j in range(self.X.shape[1]))

    @property
    def classes(self) -> list:
        """The classes, in the order of an estimator's `classes_`."""
        return np.unique(self.y).tolist()

    @property
    def batches(self) -> NDArray | None:
        """The cohort, site or plate that each sample came from, as text."""
        return None if self.batch is None else self.levels(self.batch)

    @cached_property
    def units(self) -> NDArray:
        """A number that samples share if they are not independent."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def is_grouped(self) -> bool:
        return self.units.max() + 1 < len(self)

    @property
    def table(self) -> Self:
        """The study without its classes, as `read_table` returns one."""
        return replace(self, y=None)

    @property
    def values(self) -> Any:
        """X, by its name in a table."""
        return self.X

    def column_name(self, name: str) -> str:
        """Return a column's own spelling. A wrong name raises a ValueError with the nearest."""
        if not self.columns:
            advice = " Give a sample sheet with `samples=`." if self.files else ""
            raise ValueError(
                f"There is no column {name!r}: {self.source} holds only measurements.{advice}"
            )
        names = list(self.columns)
        return names[locate([name], names, "column")[0]]

    def column(self, name: str) -> NDArray:
        return self.columns[self.column_name(name)]

    def levels(self, name: str) -> NDArray:
        """Return a column as categories."""
        cells = self.column(name)
        if blank := [self.samples[i] for i in empty_rows(cells)]:
            raise ValueError(f"{name!r} is empty for {listing(blank)}. Fill it in.")
        return as_levels(cells, name)

    def covariate(self, name: str, lenient: bool = False) -> NDArray:
        """Return a column as numbers if it holds numbers, and else as text, with "" for a gap.

        A word among numbers is an error, or if `lenient` a gap.
        """
        if (cells := self.column(name)).dtype.kind in "biuf":
            return cells.astype(float)
        text = np.array([str(cell) for cell in cells], dtype=object)
        text[empty_rows(cells)] = ""
        numbers, is_word = as_numbers(text)
        is_censored = has_reason(numbers, *CENSORED)
        if is_word.sum() + is_censored.sum() > np.isfinite(numbers).sum():
            return text
        if is_word.any() and not lenient:
            at = int(is_word.argmax())
            raise ValueError(
                f"{name!r} holds numbers, but {text[at]!r} for sample {self.samples[at]!r}. "
                "Correct it, or leave it empty."
            )
        return numbers

    def covariates(
        self, names: Iterable[str], categorical: Collection[str] = ()
    ) -> dict[str, NDArray]:
        """Return these columns as numbers where they hold numbers, and `categorical` as text."""
        return {
            name: self.levels(name) if name in categorical else self.covariate(name)
            for name in dict.fromkeys([*categorical, *names])
        }

    def with_samples(self, rows: Sequence[int] | NDArray) -> Self:
        """Return the study of the samples at these positions."""
        rows = np.asarray(rows, dtype=int)
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(
            self,
            X=take(self.X, rows),
            samples=tuple(self.samples[i] for i in rows),
            columns={name: cells[rows] for name, cells in self.columns.items()},
            y=None if self.y is None else self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def with_features(self, columns: Sequence[int] | NDArray) -> Self:
        """Return the study of the features at these positions."""
        columns = np.asarray(columns, dtype=int)
        if np.array_equal(columns, np.arange(self.X.shape[1])):
            return self
        return replace(
            self,
            X=take(self.X, columns=columns),
            feature_names=tuple(self.features[j] for j in columns),
            descriptions=self.descriptions and tuple(self.descriptions[j] for j in columns),
            assays=self.assays and tuple(self.assays[j] for j in columns),
        )

    def with_covariates(self, names: Iterable[str]) -> Self:
        """Return the study in which these columns describe the samples, and are no features."""
        wanted = set(map(folded, names))
        if self.label is not None and folded(self.label) in wanted:
            raise ValueError(f"{self.label!r} is the label, and cannot be a covariate too.")
        wanted -= set(map(folded, self.columns))
        features = self.feature_names if wanted and self.feature_names else ()
        moved = {name: j for j, name in enumerate(features) if folded(name) in wanted}
        if not moved:
            return self
        is_frame = column_names(self.X) is not None
        parts = {name: take(self.X, columns=[j]) for name, j in moved.items()}
        columns = {name: (np.asarray if is_frame else dense)(x)[:, 0] for name, x in parts.items()}
        kept = np.delete(np.arange(len(features)), list(moved.values()))
        return replace(self.with_features(kept), columns={**self.columns, **columns})

    def in_batches(self, name: str | None) -> Self:
        """Return the study with this column as its batches, unless it has batches already."""
        if name is None:
            return self
        study = self.with_covariates([name])
        return replace(study, batch=self.batch or study.column_name(name))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def summary(self, folders: bool = True) -> str:
        """Say in a few lines what was read. What is sent on should not show the `folders`."""
        n, p = self.X.shape
        parts = [counted(n, "sample"), counted(p, "feature")]
        if (gaps := count_gaps(self.X, self.zero_is_missing)) is not None:
            parts.append(f"{counted(gaps, 'gap')} ({gaps / (n * p):.1%})" if gaps else "no gaps")
            sides = zip(count_censored(self.X) if gaps else (), ("below", "above"), strict=False)
            parts += [f"{count:,} of them {side} a limit" for count, side in sides if count]
        text = "\n  ".join([f"Read {self.source}: {', '.join(parts)}.", *self.notes])
        if self.y is not None:
            sizes = Counter(self.y.tolist())
            classes = ", ".join(f"{name} ({sizes[name]:,})" for name in self.classes)
            text += f"\nClasses{f' in {self.label!r}' if self.label else ''}: {classes}."
        for path in () if folders else sorted(self.files, key=len, reverse=True):
            text = text.replace(path, Path(path).name)
        return text


def _one_for_each(values: Any, count: int, name: str, noun: str) -> NDArray:
    column = np.asarray(values)
    if column.shape != (count,):
        raise ValueError(f"{name} must hold one value for each of {counted(count, noun)}.")
    return column
