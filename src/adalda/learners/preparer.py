"""Learning a preparation from training data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.catalog import Kind
from adalda.data import Study
from adalda.data.features import Features
from adalda.data.leaks import warn_if_confounded
from adalda.data.matrix import dense, is_lazy, is_sparse
from adalda.learners.totals import off_scale, typical_by_class, warn_if_size_tracks_class
from adalda.learners.validation import Schema, as_numbers, check_parameter, record_columns
from adalda.memory import require_memory
from adalda.methods.batches import keeping_classes
from adalda.names import locate
from adalda.prepare import Adjustment, Normalization, Preparation, Step
from adalda.prepare.adjustment import AS_IS
from adalda.prepare.recipes import Choices, Recipe, learn_recipe
from adalda.prepare.thinning import thinned

_COPIES_TO_ADJUST = 3
_RATIO_TO_THIN = 1.5
_OF_A_BATCH = "Only differences within a batch count as evidence."
_OF_OTHERS = "Adjusting for it removes that share of any true difference too."


class Preparer:
    """Recognise the kind of values, and prepare them, learning from the training samples only.

    Each assay of a study is prepared by itself. docs/preparation.md says what each kind gets.

    Parameters
    ----------
    log : "auto" or bool
        "auto" logs counts, shares and intensities. False leaves the values as they are.
    zero_is_missing : "auto" or bool
        Whether a zero is a gap that means "not detected". "auto" goes by what a study's file said.
    normalize : "auto", "none", "median", "cpm" or sequence of names or positions
        Correct each sample by its median ratio to the training levels, to counts per million,
        or by the geometric mean of these reference features. "auto" corrects counts and shares
        by their totals. None is "none".
    batch : str, optional
        The covariate that names each sample's batch. New samples must then name theirs.
        By default, a study's own `batch`, which new samples may lack.
    covariates : sequence of str
        Further covariates to adjust for: numbers such as age, or text such as sex.
        They and the batch are columns of a study or a frame X, or come in `covariates`.
    values : str, or mapping of assay to str, default="auto"
        "counts", "shares", "tpm", "fpkm", "intensities", "logged", "beta", "genotypes" or "ct".
    max_reference : int, optional
        Normalise each assay on at most this many features, chosen to follow its total.

    Attributes
    ----------
    preparation_ : adalda.prepare.Preparation
    kinds_ : dict of assay to str
        The kind of each assay's values. A single assay has the key None.
    left_out_ : ndarray of int
        The training samples that are empty or on another scale. `Workflow` fits without them.

    Examples
    --------
    >>> adalda.Preparer().fit(np.exp2(2 * study.X + 10)).preparation_.describe()
    'log2(x)'
    """

    def __init__(
        self,
        log: Literal["auto"] | bool = "auto",
        zero_is_missing: Literal["auto"] | bool = "auto",
        normalize: str | Sequence[str] | Sequence[int] | None = "auto",
        batch: str | None = None,
        covariates: Sequence[str] = (),
        values: str | Mapping[str, str] = "auto",
        max_reference: int | None = None,
    ) -> None:
        self.log = log
        self.zero_is_missing = zero_is_missing
        self.normalize = normalize
        self.batch = batch
        self.covariates = covariates
        self.values = values
        self.max_reference = max_reference

    def fit(self, X: Study) -> Self:
        """Learn the steps. Classes keep a rare marker, and their own part in a batch's mean."""
        check_parameter("log", self.log, "auto", True, False)
        check_parameter("zero_is_missing", self.zero_is_missing, "auto", True, False)
        check_parameter("max_reference", self.max_reference, None, low=1, whole=True)
        record_columns(self, X.feature_names, X.X.shape[1])
        study = self._measurements(X)
        self.schema_, recipes = Schema.of(study), self._recipes(study)
        self.left_out_ = off_scale(study, recipes)
        if len(self.left_out_):
            study = study.with_samples(np.delete(np.arange(len(study)), self.left_out_))
            recipes = self._recipes(study)

        self._kept_reads: dict[str | None, dict] = {}
        self.kinds_ = {assay: recipe.kind for assay, recipe in recipes.items()}
        steps = tuple(step for recipe in recipes.values() for step in recipe.steps)
        preparation = Preparation(steps, None if None in recipes else study.assays)
        if self.max_reference and not preparation.of_kind(Normalization):
            raise ValueError(
                "`max_reference=` does not apply: nothing is normalised. Leave it out."
            )
        for assay, recipe in recipes.items():
            warn_if_size_tracks_class(study, assay, recipe.sizes)
            if (depths := typical_by_class(study, recipe.depths, _RATIO_TO_THIN)) is not None:
                self._kept_reads[assay] = dict(
                    zip(study.classes, depths.min() / depths, strict=True)
                )
        if names := self._to_adjust(study):
            preparation = preparation.then(self._adjustment(study, preparation, names))
        self.preparation_ = preparation
        return self

    def transform(self, X: Study, *, new_batch: str | None = None) -> Study:
        """Return the study of the prepared features."""
        if new_batch not in (None, AS_IS) and not self.preparation_.covariates:
            raise ValueError("`new_batch=` needs a classifier of this package, or known batches.")
        study, names = self._measurements(X), self.schema_.feature_names
        prepared = self.preparation_.aligned(study.X, study, new_batch).apply(study.X, study)
        steps = (s for s in self.preparation_.of_kind(Adjustment) if s.batch in study.columns)
        batch = next((step.batch for step in steps), study.batch)
        return replace(study, X=prepared, feature_names=names, zero_is_missing=False, batch=batch)

    def depth_matched(self, training: Study) -> Study:
        """Return the training samples, with fewer reads in a class that was sequenced deeper."""
        if not self._kept_reads or is_lazy(training.X):
            return training
        X, assays = training.X, np.array(training.assays or [None] * training.X.shape[1])
        for assay, shares in self._kept_reads.items():
            columns = np.flatnonzero((assays == assay) | (assay is None))
            X = thinned(X, columns, np.array([shares[label] for label in training.y.tolist()]))
        return replace(training, X=X)

    def adjusted_for(self, study: Study | None = None) -> list[str]:
        """Name the batch, and the covariates."""
        batch = self.batch or (study and study.batch)
        return [*([batch] if batch else []), *self.covariates]

    def reads_zeros_as_gaps(self, study: Study) -> bool:
        return (
            study.zero_is_missing if self.zero_is_missing == "auto" else bool(self.zero_is_missing)
        )

    def describe(self, with_overrides: bool = True) -> str:
        """Say what the values were taken for, what was done, and how to override it."""
        parts, steps = [], self.preparation_.steps
        for assay, kind in self.kinds_.items():
            done = Preparation(tuple(step for step in steps if step.assay == assay)).describe()
            parts.append(f"{'' if assay is None else f'{assay}: '}{kind.phrase}, {done}")
        if None not in self.kinds_:
            parts += [step.describe() for step in self.preparation_.of_kind(Adjustment)]
        overrides = ["`values=`"] * (self.values == "auto" and self.log == "auto")
        if self._is_auto(self.normalize) and self.preparation_.of_kind(Normalization):
            overrides.append("`normalize='none'`")
        return "; ".join(parts) + (
            f" ({' or '.join(overrides)} overrides)" if overrides and with_overrides else ""
        )

    def _measurements(self, study: Study) -> Study:
        """Separate the features from any covariates among the columns."""
        study = study.with_covariates(self.adjusted_for(study))
        return replace(study, X=as_numbers(study.X, self))

    @staticmethod
    def _is_auto(setting: Any) -> bool:
        return isinstance(setting, str) and setting == "auto"

    def _recipes(self, study: Study) -> dict[str | None, Recipe]:
        names = sorted(set(study.assays or ()))
        kinds, reference = self._kinds(names), self._reference(study)
        if len(names) < 2:
            choices = self._choices(study, kinds[0], reference, np.arange(study.X.shape[1]))
            return {None: learn_recipe(replace(study, assays=None), choices)}
        recipes: dict[str | None, Recipe] = {}
        for name, kind in zip(names, kinds, strict=True):
            own = np.flatnonzero(np.array(study.assays) == name)
            recipe = learn_recipe(
                study.with_features(own), self._choices(study, kind, reference, own)
            )
            steps = tuple(_in_assay(step, name, own, study) for step in recipe.steps)
            recipes[name] = replace(recipe, steps=steps)
        return recipes

    def _choices(self, study: Study, kind: Kind | None, reference: Any, own: NDArray) -> Choices:
        if reference is None:
            normalize: Any = None if self._is_auto(self.normalize) else self.normalize or "none"
        else:
            normalize = np.flatnonzero(np.isin(own, reference)).tolist() or None
        zeros = self.reads_zeros_as_gaps(study) or (
            None if self.zero_is_missing == "auto" else False
        )
        log = None if self.log == "auto" else bool(self.log)
        return Choices(kind, log, zeros, normalize, self.max_reference)

    def _kinds(self, assays: list[str]) -> list[Kind | None]:
        given: list[Any] = [self.values] * max(len(assays), 1)
        if isinstance(self.values, Mapping):
            given = ["auto"] * len(given)
            for place, kind in zip(
                locate(self.values, assays, "assay"), self.values.values(), strict=True
            ):
                given[place] = kind
        for kind in given:
            check_parameter("values", kind, "auto", *(kind.value for kind in Kind))
        return [None if kind == "auto" else Kind(str(kind)) for kind in given]

    def _reference(self, study: Study) -> NDArray | None:
        """Return the positions of the reference features, if `normalize` names some."""
        wanted: Any = self.normalize
        if wanted is None or (
            isinstance(wanted, str) and wanted in ("auto", "none", "median", "cpm")
        ):
            return None
        if isinstance(wanted, str) or not len(chosen := list(wanted)):
            raise ValueError(
                "normalize must be 'auto', 'none', 'median', 'cpm' or a list of features, "
                f"not {wanted!r}."
            )
        chosen = locate(chosen, study.features, "feature") if isinstance(chosen[0], str) else chosen
        return np.arange(study.X.shape[1])[chosen]

    def _to_adjust(self, study: Study) -> list[str]:
        """A study's own batches are left to the classifier where adjusting would cost too much."""
        if self.batch or not study.batch:
            return self.adjusted_for(study)
        count = len(set(study.levels(study.batch)))
        is_practical = 1 < count <= len(study) / 2 and not (is_lazy(study.X) or is_sparse(study.X))
        return self.adjusted_for(study) if is_practical else list(self.covariates)

    def _adjustment(self, study: Study, steps: Preparation, names: list[str]) -> Adjustment:
        if is_lazy(study.X):
            raise ValueError(
                "Adjusting for batch or covariates needs the values in memory. Leave the "
                "adjustment out, or read the data from an .h5ad file or an array."
            )
        require_memory(
            _COPIES_TO_ADJUST * 8 * study.X.shape[0] * study.X.shape[1],
            "Adjusting for batch or covariates",
            "Leave the adjustment out, or use fewer features.",
        )
        batch, names = self.batch or study.batch, [study.column_name(name) for name in names]
        batch = names[0] if batch and study.column_name(batch) == names[0] else None
        values = dense(steps.apply(study.X, study))
        step = replace(Adjustment.learn(values, study, names, batch), needs_batch=bool(self.batch))
        if study.y is None:
            return step
        for name, column in study.covariates(names, step.shares).items():
            warn_if_confounded(name, column, study.y, _OF_A_BATCH if name == batch else _OF_OTHERS)
        if batch:
            residuals = Preparation((step,)).apply(values, study) - step.means
            labels = np.unique(study.y, return_inverse=True)[1]
            step = keeping_classes(step, residuals, study.levels(batch), labels)
        return step


def _in_assay(step: Step, assay: str, positions: NDArray, study: Study) -> Step:
    """Return a step that was learned on one assay's features, for the whole study."""
    if isinstance(step, Normalization):
        reference = Features.at(positions[list(step.reference.positions)], study.feature_names)
        step = replace(step, reference=reference)
    return replace(step, assay=assay)
