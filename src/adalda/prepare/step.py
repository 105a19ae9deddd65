"""What every step is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study

Transform = Callable[[NDArray, Any, Any], NDArray]
"""Takes cells, which it may overwrite, with their rows and columns, and returns their new values.

`by_sample[rows]` and `by_feature[columns]` both broadcast against the cells. So one formula serves
a dense block, the entries of a sparse matrix, and a chunk of a Dask array.
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    """A change of each value that was learned from the training samples. Its fields are saved.

    Attributes
    ----------
    assay : str, optional
        The step changes only this assay's features, and counts its columns among those.
    """

    tag: ClassVar[str]
    """The step's name in a model file."""
    per_feature: ClassVar[tuple[str, ...]] = ()
    """The fields that have an entry for each feature, along their last axis."""

    assay: str | None = None

    def apply(self, values: NDArray, rows: Any, columns: Any) -> NDArray:
        """The `Transform` of a step that needs to know nothing about the samples."""
        raise NotImplementedError

    def bind(self, study: Study) -> Transform:
        """Return the transform for the samples of this study, whose values are as they came."""
        return self.apply

    def describe(self) -> str:
        """Name the step in a few words, or not at all if it is part of the classifier."""
        return ""

    @property
    def keeps_zeros(self) -> bool:
        """Whether the step takes 0 to 0, so that sparse data stays sparse."""
        return False

    @property
    def is_idle(self) -> bool:
        """Whether the step changes nothing, and can be dropped."""
        return False

    def for_columns(self, columns: NDArray) -> Self:
        """Return the same step for a subset of its features."""
        subsets = {name: getattr(self, name)[..., columns] for name in self.per_feature}
        return replace(self, **subsets)

    def is_sound(self, n_columns: int) -> bool:
        """Whether the fields, as a file gave them, fit each other and this many features."""
        arrays = [getattr(self, name) for name in self.per_feature]
        return all(x.shape == (n_columns,) and not np.isinf(x).any() for x in arrays)
