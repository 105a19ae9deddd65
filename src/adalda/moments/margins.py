"""Each feature's own mean and spread, with no regard to class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from adalda.storage import Matrix


@dataclass(frozen=True, eq=False)
class Margins:
    """The count, mean and standard deviation of the values seen, out of n samples."""

    n: int | NDArray
    count: NDArray
    mean: NDArray
    sd: NDArray

    @classmethod
    def of(cls, X: Matrix) -> Self:
        [count], [mean], squares = X.overall_statistics()
        return cls(X.shape[0], count, mean, np.sqrt(np.maximum(squares, 0) / np.maximum(count, 1)))
