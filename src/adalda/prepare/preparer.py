"""Learning a preparation from training data, as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.memory import require_memory
from adalda.names import listing, locate
from adalda.prepare.adjustment import CONFOUNDED, Adjustment, Covariates, confounding
from adalda.prepare.matrix import as_matrix, column_names, dense, is_lazy, take
from adalda.prepare.normalization import Method, Normalization
from adalda.prepare.preparation import Preparation
from adalda.prepare.scale import Scale, survey

_COPIES_TO_ADJUST = 3


@dataclass(eq=False)
class Preparer:
    """Log, normalise and adjust a table, learning from the training samples only.

    It follows scikit-learn's protocol without importing it, so that scoring needs only NumPy.

    Parameters
    ----------
    log : "auto" or bool
        "auto" logs raw intensities and counts, and leaves logged or scaled values alone.
        The logarithm is log2(1 + x) for counts and where zeros are measurements, else log2(x).
    zero_is_missing : bool
        Whether a zero means "not detected".
    normalize : "median", "cpm" or sequence of names or positions, optional
        Correct each sample by its median ratio to the training levels, to counts per
        million, or by the geometric mean of these reference features.
    batch : str, optional
        The covariate that names each sample's batch.
    covariates : sequence of str
        Further covariates to adjust for: numbers such as age, or text such as sex.
        They and the batch are columns of a frame X, or come in the argument `covariates`.

    Attributes
    ----------
    preparation_ : Preparation
    scale_ : Scale
        What the training values looked like.
    reference_ : ndarray of int
        The positions, among the features, of those that the normalisation reads.
    """

    log: Literal["auto"] | bool = "auto"
    zero_is_missing: bool = False
    normalize: str | Sequence[str] | Sequence[int] | None = None
    batch: str | None = None
    covariates: Sequence[str] = ()

    def fit(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Self:
        """Learn the steps. `y` serves only to warn of confounding."""
        self._columns = column_names(X)
        X = as_matrix(X)
        self.n_features_in_ = X.shape[1]
        X, covariates = self._split(X, covariates)
        self.scale_ = survey(X)
        steps = Preparation(bool(self.zero_is_missing), log=self._choose_log(self.scale_))
        self.reference_ = self._find_reference(X.shape[1])
        if self.normalize is not None:
            steps = self._with_normalization(steps, self._reference(X))
        if covariates:
            if is_lazy(X):
                raise ValueError(
                    "Adjusting for batch or covariates needs the values in memory. Leave the "
                    "adjustment out, or read the data from an .h5ad file or an array."
                )
            require_memory(
                _COPIES_TO_ADJUST * 8 * X.shape[0] * X.shape[1],
                "Adjusting for batch or covariates",
                "Leave the adjustment out, or use fewer features.",
            )
            values = dense(steps.apply(X, self._reference(X)))
            adjustment = Adjustment.learn(values, covariates, self.batch)
            steps = replace(steps, adjustment=adjustment)
            if y is not None:
                self._warn_of_confounding(covariates, y)
        self.preparation_ = steps
        return self

    def transform(
        self, X: Any, covariates: Covariates | None = None, new_batch: str | None = None
    ) -> Any:
        """Return the prepared features. See `Preparation.apply` for `new_batch`."""
        names, X = column_names(X), as_matrix(X)
        if X.shape[1] != self.n_features_in_ or (names and names != (self._columns or names)):
            raise ValueError("X must have the columns that it had in fit, in the same order.")
        X, covariates = self._split(X, covariates)
        return self.preparation_.apply(X, self._reference(X), covariates, new_batch)

    def fit_transform(self, X: Any, y: Any = None, covariates: Covariates | None = None) -> Any:
        return self.fit(X, y, covariates).transform(X, covariates)

    def describe(self) -> str:
        """Name the learned steps, and the reason for an automatic choice."""
        steps = self.preparation_.describe()
        if self.log != "auto":
            return steps
        if self.preparation_.log:
            return f"{steps}; they look like raw intensities or counts (--no-log overrides)"
        if self.scale_.has_negatives:
            return f"{steps}; some are negative, so none is logged"
        return f"{steps}; they look logged or scaled already (--log overrides)"

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        given = self._columns if input_features is None else input_features
        names = [f"x{j}" for j in range(self.n_features_in_)] if given is None else given
        return np.array([name for name in names if name not in self._adjusted_for()], dtype=object)

    @property
    def feature_names_in_(self) -> NDArray:
        if self._columns is None:
            raise AttributeError("The columns in fit had no names.")
        return np.array(self._columns, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        vars(self).update(replace(self, **params).get_params())
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def _adjusted_for(self) -> list[str]:
        return [*([] if self.batch is None else [self.batch]), *self.covariates]

    def _split(self, X: Any, covariates: Covariates | None) -> tuple[Any, Covariates]:
        """Separate the features from any covariates that are columns of the frame."""
        wanted, names = self._adjusted_for(), column_names(X) or ()
        found = {name: X[name] for name in wanted if name in names}
        if covariates is not None:
            found |= {name: covariates[name] for name in wanted if name in covariates}
        if absent := [name for name in wanted if name not in found]:
            raise ValueError(f"Give {listing(absent)} as columns of a frame or in `covariates`.")
        if any(name in names for name in wanted):
            X = take(X, columns=[j for j, name in enumerate(names) if name not in wanted])
        return (dense(X) if hasattr(X, "columns") else X), found

    def _choose_log(self, scale: Scale) -> Literal["log2(x)", "log2(1 + x)"] | None:
        if self.log not in ("auto", True, False):
            raise ValueError(f"log must be 'auto', True or False, not {self.log!r}.")
        if not (scale.is_raw if self.log == "auto" else self.log):
            return None
        if scale.has_negatives:
            raise ValueError(
                "Negative values have no logarithm. If the values are already logged or scaled, "
                "leave the log transform off."
            )
        # A count can be zero in a new sample, even if none was in training.
        may_be_zero = scale.has_zeros or scale.is_counts
        return "log2(1 + x)" if may_be_zero and not self.zero_is_missing else "log2(x)"

    def _find_reference(self, n_features: int) -> NDArray:
        if isinstance(self.normalize, str):
            return np.arange(n_features)
        wanted: list[Any] = [] if self.normalize is None else list(self.normalize)
        if wanted and isinstance(wanted[0], str):
            wanted = locate(wanted, list(self.get_feature_names_out()), "feature")
        return np.unique(np.arange(n_features)[wanted])

    def _reference(self, X: Any) -> Any:
        return X if len(self.reference_) == X.shape[1] else take(X, columns=self.reference_)

    def _with_normalization(self, steps: Preparation, reference: Any) -> Preparation:
        methods: dict[object, Method] = {"median": "median", "cpm": "cpm"}
        method = methods.get(self.normalize) if isinstance(self.normalize, str) else "reference"
        if method is None or not len(self.reference_):
            raise ValueError(
                f"normalize must be 'median', 'cpm' or a list of features, not {self.normalize!r}."
            )
        logged = not (self.scale_.is_raw or steps.log)
        if logged and method == "cpm":
            raise ValueError(
                "Counts per million need raw counts, and these values look logged or scaled. "
                "Normalise by the median, or ask for the log transform if they are raw."
            )
        normalization = Normalization.learn(reference, method, logged, steps.zero_is_missing)
        return replace(steps, normalization=normalization)

    def _warn_of_confounding(self, covariates: Covariates, y: Any) -> None:
        for name, column in covariates.items():
            if (share := confounding(name, column, y, name == self.batch)) >= CONFOUNDED:
                warnings.warn(
                    f"{name!r} is confounded with the class: it explains {share:.0%} of who is in "
                    "which. Adjusting for it removes that share of any true difference too.",
                    stacklevel=3,
                )
