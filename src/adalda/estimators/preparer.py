"""Learning a preparation from training data, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from adalda.data import Study
from adalda.data.leaks import warn_if_confounded
from adalda.data.matrix import NamedArray, column_names, dense, is_lazy
from adalda.data.study import Covariates
from adalda.estimators.validation import Schema, as_numbers, check_columns, check_parameter
from adalda.memory import require_memory
from adalda.names import locate
from adalda.prepare import Adjustment, Logarithm, Normalization, Preparation, ZerosAsGaps
from adalda.prepare.normalization import Method
from adalda.prepare.scale import survey

_COPIES_TO_ADJUST = 3


class Preparer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Log, normalise and adjust a table, learning from the training samples only.

    Parameters
    ----------
    log : "auto" or bool
        "auto" logs raw intensities and counts, and leaves logged or scaled values alone.
        The logarithm is log2(1 + x) for counts and where zeros are measurements, else log2(x).
    zero_is_missing : "auto" or bool
        Whether a zero means "not detected". "auto" goes by what a study's file said.
    normalize : "median", "cpm" or sequence of names or positions, optional
        Correct each sample by its median ratio to the training levels, to counts per
        million, or by the geometric mean of these reference features.
    batch : str, optional
        The covariate that names each sample's batch. By default, a study's own `batch`.
    covariates : sequence of str
        Further covariates to adjust for: numbers such as age, or text such as sex.
        They and the batch are columns of a study or a frame X, or come in `covariates`.

    Attributes
    ----------
    preparation_ : adalda.prepare.Preparation
    scale_ : Scale
        What the training values looked like.

    Examples
    --------
    >>> adalda.Preparer().fit(np.exp2(2 * study.X + 10)).preparation_.describe()
    'log2(x)'
    """

    def __init__(
        self,
        log: Literal["auto"] | bool = "auto",
        zero_is_missing: Literal["auto"] | bool = "auto",
        normalize: str | Sequence[str] | Sequence[int] | None = None,
        batch: str | None = None,
        covariates: Sequence[str] = (),
    ) -> None:
        self.log = log
        self.zero_is_missing = zero_is_missing
        self.normalize = normalize
        self.batch = batch
        self.covariates = covariates

    def fit(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Self:
        """Learn the steps. `y` serves only to warn of confounding."""
        check_parameter("log", self.log, "auto", True, False)
        check_parameter("zero_is_missing", self.zero_is_missing, "auto", True, False)
        study = self._study(X, covariates, reset=True)
        self.schema_, self.scale_ = Schema.of(study), survey(study.X)
        zeros = self.reads_zeros_as_gaps(study)
        logarithm = self._logarithm(zeros)
        steps = Preparation((ZerosAsGaps(),) if zeros else ())
        if self.normalize is not None:
            steps = steps.then(self._normalization(study, logarithm is not None, zeros))
        if logarithm:
            steps = steps.then(logarithm)
        if self.adjusted_for(study):
            steps = steps.then(self._adjustment(study, steps, study.y if y is None else y))
        self.preparation_ = steps
        return self

    def transform(
        self, X: Any, covariates: Covariates | None = None, new_batch: str | None = None
    ) -> Any:
        """Return the prepared features: a study for a study, and else a matrix.

        See `Model.assess` for `new_batch`.
        """
        check_is_fitted(self)
        study, names = self._study(X, covariates, reset=False), self.schema_.feature_names
        prepared = self.preparation_.aligned(study.X, study, new_batch).apply(study.X, study)
        if isinstance(X, Study):
            return replace(study, X=prepared, feature_names=names, zero_is_missing=False)
        is_named = names is not None and isinstance(prepared, np.ndarray)
        return NamedArray.of(prepared, names) if is_named else prepared

    def fit_transform(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Any:
        return self.fit(X, y, covariates).transform(X, covariates)

    def adjusted_for(self, study: Study | None = None) -> list[str]:
        """Name the batch, and the covariates."""
        batch = self.batch or (study and study.batch)
        return [*([batch] if batch else []), *self.covariates]

    def reads_zeros_as_gaps(self, study: Study) -> bool:
        return (
            study.zero_is_missing if self.zero_is_missing == "auto" else bool(self.zero_is_missing)
        )

    def describe(self) -> str:
        """Name the learned steps, and the reason for an automatic choice."""
        steps = self.preparation_.describe()
        if self.log != "auto":
            return steps
        if self.preparation_.of_kind(Logarithm):
            return f"{steps}; they look like raw intensities or counts (`log=False` overrides)"
        if self.scale_.has_negatives:
            return f"{steps}; some are negative, so none is logged"
        return f"{steps}; they look logged or scaled already (`log=True` overrides)"

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        """Return the names of the features, without the batch and the covariates."""
        names = super().get_feature_names_out(input_features)
        kept = self.schema_.feature_names
        return names if kept is None else np.array(kept, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _study(self, X: Any, covariates: Covariates | None, reset: bool) -> Study:
        """Validate X, and separate the features from any covariates among its columns."""
        if not isinstance(X, Study) and column_names(X) is None:
            X = as_numbers(X, self)
        study = Study.of(X, covariates=covariates)
        check_columns(self, study, reset)
        study = study.with_covariates(self.adjusted_for(study))
        return replace(study, X=as_numbers(study.X, self))

    def _logarithm(self, zero_is_missing: bool) -> Logarithm | None:
        scale = self.scale_
        if not (scale.is_raw if self.log == "auto" else self.log):
            return None
        if scale.has_negatives:
            raise ValueError(
                "Negative values have no logarithm. If the values are already logged or scaled, "
                "leave the log transform off."
            )
        # A count can be zero in a new sample, even if none was in training.
        return Logarithm(float((scale.has_zeros or scale.is_counts) and not zero_is_missing))

    def _normalization(self, study: Study, is_logged_next: bool, zeros: bool) -> Normalization:
        positions, wanted = np.arange(study.X.shape[1]), self.normalize
        methods: dict[object, Method] = {"median": "median", "cpm": "cpm"}
        method = methods.get(wanted) if isinstance(wanted, str) else "reference"
        if not isinstance(wanted, str):
            chosen: list[Any] = list(() if wanted is None else wanted)
            by_name = chosen and isinstance(chosen[0], str)
            positions = np.unique(
                positions[locate(chosen, study.features, "feature") if by_name else chosen]
            )
        if method is None or not len(positions):
            raise ValueError(
                f"normalize must be 'median', 'cpm' or a list of features, not {wanted!r}."
            )
        logged = not (self.scale_.is_raw or is_logged_next)
        if logged and method == "cpm":
            raise ValueError(
                "Counts per million need raw counts, and these values look logged or scaled. "
                "Normalise by the median, or ask for the log transform if they are raw."
            )
        return Normalization.learn(study, positions, method, logged, zeros)

    def _adjustment(self, study: Study, steps: Preparation, y: Any) -> Adjustment:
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
        names = [study.column_name(name) for name in self.adjusted_for(study)]
        batch = names[0] if self.batch or study.batch else None
        step = Adjustment.learn(dense(steps.apply(study.X, study)), study, names, batch)
        consequence = "Adjusting for it removes that share of any true difference too."
        for name, column in study.covariates(names, step.shares).items() if y is not None else ():
            warn_if_confounded(name, column, np.asarray(y), consequence)
        return step
