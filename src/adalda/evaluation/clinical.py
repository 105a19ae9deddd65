"""Whether the panel adds anything to variables that the clinic already has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from adalda.data import Study
from adalda.evaluation import intervals
from adalda.evaluation.heldout import SMALLEST_PROBABILITY, HeldOut, Performance
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.trials import Trial


@dataclass(frozen=True)
class ClinicalComparison:
    """Logistic regression on the clinical variables, without and with the panel's score.

    Attributes
    ----------
    variables : tuple of str
    alone, with_panel : Performance
    gain : Estimate
        The fall in log loss that the panel brings, paired by sample.
    """

    variables: tuple[str, ...]
    alone: Performance
    with_panel: Performance
    gain: Estimate

    @classmethod
    def of(
        cls, names: Sequence[str], trials: Sequence[Trial], scored: Study, training: Study
    ) -> Self:
        known, new = clinical_variables(training, names), clinical_variables(scored, names)
        pairs = [_compare(trial, known, training.y, new) for trial in trials]
        sides = zip(*pairs, strict=True)
        alone, with_panel = (HeldOut.of(side, scored, training) for side in sides)
        gain = intervals.mean(alone.losses - with_panel.losses, alone.units, alone.inflation)
        return cls(tuple(known), alone.performance(), with_panel.performance(), gain)


def clinical_variables(study: Study, names: Sequence[str]) -> pd.DataFrame:
    """Return the named covariates as finite numbers or as text, in which a gap is a level."""
    columns = {}
    for name in map(study.column_name, names):
        column = columns[name] = study.covariate(name)
        if column.dtype.kind == "f" and (np.isnan(column).all() or np.isinf(column).any()):
            raise ValueError(f"The clinical variable {name!r} is empty or infinite.")
    return pd.DataFrame(columns)


def _compare(trial: Trial, known: pd.DataFrame, y: NDArray, new: pd.DataFrame) -> list[Trial]:
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    labels = y[trial.split.train]
    train = encoder.fit_transform(known.iloc[trial.split.train])
    test = encoder.transform(new.iloc[trial.split.test])
    shares = np.unique(labels, return_counts=True)[1] / len(labels)

    def regress(train: NDArray, test: NDArray) -> Trial:
        regression = LogisticRegression(max_iter=1000).fit(train, labels)
        return replace(trial, probabilities=regression.predict_proba(test), priors=shares)

    # The panel's scores of its own training samples would look far better than they are, and
    # crowd out the clinical variables. So the regression learns from held-out scores.
    joint = np.hstack([train, _centered_logs(trial.prevalidated[0])])
    new_joint = np.hstack([test, _centered_logs(trial.probabilities)])
    return [regress(train, test), regress(joint, new_joint)]


def _centered_logs(probabilities: NDArray) -> NDArray:
    logs = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
    return logs - logs.mean(axis=1, keepdims=True)
