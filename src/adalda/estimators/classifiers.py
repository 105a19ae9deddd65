"""Each learner of a rule, as a scikit-learn classifier and feature selector."""

from typing import Self

from sklearn.utils.validation import check_is_fitted

from adalda import learners
from adalda.estimators.base import LinearClassifier


class FactorAdaLDA(learners.FactorAdaLDA, LinearClassifier):
    __doc__ = learners.FactorAdaLDA.__doc__
    __metadata_request__fit = {"groups": True}  # noqa: RUF012  scikit-learn's own convention.

    def truncated(self, size: int) -> Self:
        """Return a fitted copy with the longest of `panel_sizes_` that is at most `size`."""
        check_is_fitted(self)
        return super().truncated(size)


class AdaLDA(learners.AdaLDA, LinearClassifier):
    __doc__ = learners.AdaLDA.__doc__


class ADAM(learners.ADAM, AdaLDA):
    __doc__ = learners.ADAM.__doc__


class LPD(learners.LPD, LinearClassifier):
    __doc__ = learners.LPD.__doc__


class LPDCV(learners.LPDCV, LinearClassifier):
    __doc__ = learners.LPDCV.__doc__
    __metadata_request__fit = {"groups": True}  # noqa: RUF012
