"""What all learners of a rule share: reading X and y, and setting the fitted attributes."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.labels import as_levels, encode_labels
from adalda.learners.validation import (
    Schema,
    as_numbers,
    class_priors,
    record_columns,
    require_labels,
)
from adalda.memory import require_memory
from adalda.methods.batches import guarded_shares
from adalda.methods.discriminant import Discriminant
from adalda.methods.programs import program_pairs
from adalda.methods.shaping import gap_steps, shaped, unshifted
from adalda.methods.summary import Watched, training_range, watched
from adalda.model import LinearRule
from adalda.model.model import EVIDENCE_LEVEL
from adalda.moments import Moments, sample_moments
from adalda.moments.sample import UnboundedValues
from adalda.names import listing
from adalda.prepare import Censoring, Imputation, NormalScores, Preparation
from adalda.storage import Matrix, store


class LinearLearner:
    """Learns scores that are linear in the features that it selects.

    A subclass's `fit` calls `_read`, finds a discriminant, and hands it to `_adopt`.
    """

    priors: Any
    n_features_in_: int
    feature_names_in_: NDArray
    rule_: LinearRule
    p_value_: float
    watched_: Watched
    _takes_gaps = False
    _keeps_signatures = False  # They would add about 5% to the time of the fastest fits.

    @property
    def selected_features_(self) -> NDArray:
        """The names of the features that the rule uses."""
        return self._names(self.support_)

    @property
    def ignored_feature_names_(self) -> NDArray:
        """The names of the features that are constant, or seen too seldom to compare classes."""
        return self._names(self.ignored_features_)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, NDArray, Moments]:
        """Validate the training data, and return it with class numbers and its moments."""
        # A fit that fails must not leave the last fit's rule behind.
        vars(self).pop("rule_", None)
        # The moments reveal bad values, which spares a pass over X.
        matrix, self.schema_ = store(as_numbers(X, self)), Schema.of(X)
        record_columns(self, self.schema_.feature_names, matrix.shape[1])
        self.classes_, labels = encode_labels(require_labels(self, X, y), matrix.shape[0])
        batches = self._batches(X)
        sizes = np.bincount(labels) if batches is None else guarded_shares(labels, batches)
        self.priors_ = class_priors(self.priors, self.classes_, sizes)
        vectors = self._vectors_held(len(self.classes_))
        require_memory(
            8 * vectors * matrix.shape[1],
            f"Fitting {len(self.classes_)} classes to {matrix.shape[1]:,} features",
            "Compare fewer classes at a time, or drop the features that vary least.",
        )
        self._seen = self._measured(matrix, labels), self._assays(X)
        return matrix, labels, self._seen[0]

    def _groups(self, X: Any, groups: Any, n_samples: int) -> NDArray | None:
        """Return a number for each sample's group, from the argument or else from a study."""
        if (groups := X.groups if groups is None and isinstance(X, Study) else groups) is None:
            return None
        if np.shape(groups) != (n_samples,):
            raise ValueError(f"groups must have one entry for each of {n_samples} samples.")
        return np.unique(as_levels(groups, "groups"), return_inverse=True)[1]

    def _batches(self, X: Any) -> NDArray | None:
        if not isinstance(X, Study) or X.batches is None:
            return None
        return np.unique(X.batches, return_inverse=True)[1]

    def _vectors_held(self, n_classes: int) -> int:
        """Return about how many vectors of length p a fit holds at once."""
        return 20 + 5 * n_classes + 2 * len(program_pairs(n_classes))

    def _measured(self, matrix: Matrix, labels: NDArray) -> Moments:
        try:
            moments = sample_moments(matrix, labels, len(self.classes_))
        except UnboundedValues as error:
            raise ValueError(
                f"X contains infinity, or a value too large to be a measurement, in "
                f"{listing(self._names(error.args[0]))}. Correct it, or make it NaN. "
                "The logarithm of zero is a common cause."
            ) from None
        if moments.has_gaps and not self._takes_gaps:
            raise self._gaps_refused()
        self.ignored_features_ = np.flatnonzero(~moments.usable)
        return moments

    def _assays(self, X: Any) -> NDArray:
        """Return a number for each feature's assay."""
        if not isinstance(X, Study) or X.assays is None:
            return np.zeros(self.n_features_in_, np.intp)
        return np.unique(X.assays, return_inverse=True)[1]

    def _filled(
        self, X: Matrix, labels: NDArray, moments: Moments, missing: str
    ) -> tuple[Matrix, Moments, Preparation]:
        """Fill the gaps that say something. Return the data, its moments and the steps."""
        is_idle = missing == "random" or (missing == "auto" and not moments.has_gaps)
        steps = Preparation() if is_idle else gap_steps(X, missing, self._seen[1])
        self.missing_ = "censored" if steps.of_kind(Imputation) else "random"
        filled = shaped(X, steps)
        return filled, self._measured(filled, labels) if steps.steps else moments, steps

    def _adopt(
        self,
        found: Discriminant,
        n_samples: int,
        X: Matrix | None,
        steps: Preparation | None = None,
        missing: str = "random",
    ) -> None:
        """Set the fitted attributes from a discriminant on X, as `shaped` by these steps."""
        p_value = getattr(self, "p_value_", 0.0)  # The classical baselines make no test.
        found = found.pruned().doubted(p_value, n_samples)
        steps = (steps or Preparation()).for_columns(found.features)
        (moments, assays), self.watched_ = self.__dict__.pop("_seen"), {}
        if X is not None:
            self.watched_ = watched(moments, found.features, assays, X, self._keeps_signatures)
        extent = training_range(moments, found.features, X)
        filling, shaping = steps.split_at(NormalScores)
        if missing != "random" and not steps.of_kind(Censoring):  # A new sample may be censored.
            filling = filling.then(Censoring(extent.lowest, extent.highest))
        self.preparation_ = Preparation((extent, *filling.steps, *shaping.steps))
        self._set_rule(found.features, unshifted(found.rule(self.priors_, n_samples), steps))
        if not len(found.features) or p_value > EVIDENCE_LEVEL:
            warnings.warn(
                "No signal was found: the classes differ no more than chance allows "
                f"(p = {p_value:.2g}). No feature is a marker, and the probabilities stay "
                "near the priors."
                if p_value > EVIDENCE_LEVEL
                else "No signal was found that this method can use, so it predicts the priors.",
                stacklevel=4,
            )

    def _set_rule(self, support: NDArray, rule: LinearRule) -> None:
        weights, intercepts = rule.weights, rule.intercepts
        if len(self.classes_) == 2:
            weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
        self.support_, self.rule_, self.intercept_ = support, rule, intercepts
        self.coef_ = np.zeros((len(weights), self.n_features_in_))
        self.coef_[:, support] = weights

    def _gaps_refused(self) -> ValueError:
        return ValueError(
            f"X contains NaN, and {type(self).__name__} needs complete data. "
            "ADAM and FactorAdaLDA take gaps as they are."
        )

    def _names(self, features: NDArray) -> NDArray:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_[features]
        return np.array([f"x{j}" for j in features], dtype=object)
