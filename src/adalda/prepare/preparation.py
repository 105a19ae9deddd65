"""The learned steps from a file's values to a classifier's input."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from adalda.memory import require_memory
from adalda.names import counted, listing
from adalda.prepare.adjustment import Adjustment, Covariates
from adalda.prepare.matrix import is_lazy, is_sparse
from adalda.prepare.normalization import Normalization


@dataclass(frozen=True, eq=False)
class Preparation:
    """Steps that run in the order of these fields. `Preparer` learns them."""

    zero_is_missing: bool = False
    normalization: Normalization | None = None
    log: Literal["log2(x)", "log2(1 + x)"] | None = None
    adjustment: Adjustment | None = None

    @property
    def covariates(self) -> list[str]:
        """The names of the batch and covariate columns that `apply` needs."""
        return self.adjustment.covariates if self.adjustment else []

    def for_columns(self, columns: NDArray) -> Self:
        """Return the same steps for a subset of the features."""
        return replace(self, adjustment=self.adjustment and self.adjustment.for_columns(columns))

    def for_reference(self, present: NDArray) -> Self:
        """Return the same steps for data that has only some of the reference features."""
        if self.normalization is None:
            return self
        levels = self.normalization.levels[present]
        return replace(self, normalization=replace(self.normalization, levels=levels))

    def apply(
        self,
        X: Any,
        reference: Any = None,
        covariates: Covariates | None = None,
        new_batch: str | None = None,
    ) -> Any:
        """Return the prepared X. A value that has no logarithm becomes a gap.

        X is never changed. It stays sparse, lazy or float32 where the steps allow.

        Parameters
        ----------
        X : array, CSR matrix or Dask array of shape (n_samples, n_features)
        reference : the same, of shape (n_samples, n_reference)
            The features that the normalisation reads.
        covariates : mapping of name to array of shape (n_samples,)
        new_batch : str, optional
            How to align a batch that training never saw: "center" moves its mean to the
            training mean, and the name of a known batch treats it as that one.
        """
        if not (self.zero_is_missing or self.normalization or self.log or self.adjustment):
            return X
        sizes = np.ones(X.shape[0])
        if self.normalization:
            sizes = self.normalization.sizes(reference, self.zero_is_missing)
        if is_lazy(X):
            meta = self._rescale(X._meta, sizes[:0])
            return X.map_blocks(partial(self._rescale_chunk, sizes), dtype=meta.dtype, meta=meta)
        values = self._rescale(X, sizes)
        if self.adjustment is None:
            return values
        absent = [name for name in self.covariates if covariates is None or name not in covariates]
        if absent or covariates is None:
            raise ValueError(f"The adjustment needs {listing(absent)} for each sample.")
        return self.adjustment.apply(values, covariates, new_batch)

    def describe(self) -> str:
        """Name the steps in a few words."""
        steps = ["zeros as gaps"] if self.zero_is_missing else []
        if self.normalization:
            features = counted(len(self.normalization.levels), "feature")
            steps.append(f"{self.normalization.method} normalisation on {features}")
        if self.log:
            steps.append(self.log)
        if self.adjustment:
            steps.append(f"adjusted for {listing(self.covariates)}")
        return ", ".join(steps) or "as given"

    def _rescale(self, X: Any, sizes: NDArray) -> Any:
        precision = np.float32 if X.dtype == np.float32 else np.float64
        if is_sparse(X) and self._keeps_zeros():
            prepared = X.tocsr().astype(precision)
            prepared.sum_duplicates()
            counts = np.diff(prepared.indptr)
            divisors = np.repeat(sizes.astype(precision), counts) if self.normalization else sizes
            self._transform(prepared.data, divisors)
            return prepared
        require_memory(
            X.shape[0] * X.shape[1] * np.dtype(precision).itemsize,
            f"A dense copy of the values ({self.describe()})",
            "Leave those steps out, use fewer features, or give the data as a Zarr store.",
        )
        values = X.astype(precision).toarray() if is_sparse(X) else np.array(X, dtype=precision)
        self._transform(values, sizes[:, None])
        return values

    def _rescale_chunk(self, sizes: NDArray, chunk: Any, block_info: Any = None) -> Any:
        return self._rescale(chunk, sizes[slice(*block_info[0]["array-location"][0])])

    def _keeps_zeros(self) -> bool:
        shifts = self.adjustment or (self.normalization and self.normalization.logged)
        return not (self.zero_is_missing or self.log == "log2(x)" or shifts)

    def _transform(self, values: NDArray, sizes: NDArray) -> None:
        if self.zero_is_missing:
            values[values == 0] = np.nan
        if self.normalization:
            (np.subtract if self.normalization.logged else np.divide)(values, sizes, out=values)
        if self.log == "log2(x)":
            values[values <= 0] = np.nan
            np.log2(values, out=values)
        elif self.log:
            values[values < 0] = np.nan
            np.log1p(values, out=values)
            values /= np.log(2)
