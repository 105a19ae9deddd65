"""Ways in which values go missing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from adalda.checks import check_between, check_count


@dataclass(frozen=True)
class Gaps(ABC):
    """A law for the mask, which hides about this `share` of all values."""

    share: float

    def __post_init__(self) -> None:
        check_between("The share missing", self.share, 0, 1, from_low=True)

    @abstractmethod
    def hidden(self, X: NDArray, rng: Generator) -> NDArray:
        """Return a mask in the shape of X that is True at the gaps."""


class RandomGaps(Gaps):
    """Each value is missing completely at random, independently of all others."""

    def hidden(self, X: NDArray, rng: Generator) -> NDArray:
        return rng.random(X.shape, dtype=np.float32) < self.share


@dataclass(frozen=True)
class BlockGaps(Gaps):
    """Each batch of consecutive samples lacks whole panels of consecutive features.

    Every panel is missing from the same number of batches, give or take one, so none is lost
    altogether. The mask is independent of the values.
    """

    n_batches: int = 10
    n_panels: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("n_batches", self.n_batches, 2)
        check_count("n_panels", self.n_panels)

    def hidden(self, X: NDArray, rng: Generator) -> NDArray:
        n, p = X.shape
        ranks = rng.random((self.n_batches, self.n_panels)).argsort(axis=0)
        lost = np.floor(self.share * self.n_batches + rng.random(self.n_panels))
        absent = ranks < np.minimum(lost, self.n_batches - 1)
        return absent[np.ix_(np.arange(n) * self.n_batches // n, np.arange(p) * self.n_panels // p)]


class CensoredGaps(Gaps):
    """The lowest values of each feature are missing, as below a detection limit."""

    def hidden(self, X: NDArray, rng: Generator) -> NDArray:
        return np.quantile(X, self.share, axis=0) > X


MECHANISMS: dict[str, type[Gaps]] = {
    "random": RandomGaps,
    "blocks": BlockGaps,
    "censored": CensoredGaps,
}
