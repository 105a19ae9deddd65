"""Features outside the panel that show whether a sample is like the training samples."""

from dataclasses import dataclass, replace
from typing import Self

from adalda.data.features import Features
from adalda.prepare import Normalization, Preparation, SameNormalization


@dataclass(frozen=True, eq=False)
class Sentinels:
    """They are used where a file has them, and never enter a score.

    Attributes
    ----------
    features : Features
    preparation : Preparation
        It ends with a `TrainingRange` or `Signatures`, and refers to the panel's normalisation.
    """

    features: Features
    preparation: Preparation

    @classmethod
    def of(cls, features: Features, preparation: Preparation) -> Self:
        steps = (
            SameNormalization(assay=step.assay) if isinstance(step, Normalization) else step
            for step in preparation.steps
        )
        return cls(features, replace(preparation, steps=tuple(steps)))

    def steps(self, panel: Preparation) -> Preparation:
        """Return the preparation, with the panel's normalisation in its place."""
        by_assay = {step.assay: step for step in panel.of_kind(Normalization)}
        steps = (
            by_assay.get(step.assay, step) if isinstance(step, SameNormalization) else step
            for step in self.preparation.steps
        )
        return replace(self.preparation, steps=tuple(steps))
