"""`fit`: from a study to a model."""

import logging
from importlib import import_module
from typing import Any

import numpy as np

from adalda.data import Study
from adalda.discovery import Fit
from adalda.learners import Workflow
from adalda.model import Model
from adalda.model.model import EVIDENCE_LEVEL
from adalda.names import counted, listing, locate
from adalda.options import build_workflow, vetted

_OF_THE_FOLDS = ("folds", "repeats", "leave_out", "new_batch", "scheme")
_OF_THE_THRESHOLD = (*_OF_THE_FOLDS, "positive", "specificity", "seed", "n_jobs", "progress")
_LONG_PANEL = 30
_MOST_TWINS_NAMED = 5
_log = logging.getLogger("adalda")


def fit(study: Study, **options: Any) -> Model:
    """Learn a panel of features from a study, exactly as the command `adalda fit` does.

    The command's flags are the keywords. What it says along the way goes to the logger "adalda".

    Parameters
    ----------
    study : Study
    values, log, zero_is_missing, normalize, max_reference, batch, covariates
        As in `Preparer`.
    reference : sequence of str
        Normalise to these features.
    pool : str or bool
        Pool each subject's samples first. Name the subjects' column, or give True for the groups.
    method : {"factor", "adalda", "adam", "lpd"}, default="factor"
    max_features, priors, forced, missing, compress, max_q
        As in `FactorAdaLDA`. One that the method does not have is refused.
    positive, specificity
        Learn a threshold at which this class is called with this specificity. `folds`, `repeats`,
        `leave_out`, `new_batch`, `seed`, `n_jobs` and `progress` are then those of `evaluate`.

    Returns
    -------
    Model

    Examples
    --------
    >>> adalda.fit(study, max_features=3).panel.names
    ('gene0', 'gene1', 'gene2')
    """
    return fit_workflow(study, False, **options)[0]


def fit_workflow(
    study: Study, is_evaluated: bool, /, pool: str | bool = False, **options: Any
) -> tuple[Model, Fit]:
    """Return the model and the fit behind it, with scikit-learn's front if `is_evaluated`."""
    if not isinstance(study, Study):
        raise TypeError("fit takes a Study. Make one with read_study or Study.from_arrays.")
    design = {name: options.pop(name) for name in _OF_THE_THRESHOLD if name in options}
    idle = [name for name in _OF_THE_FOLDS if design.get(name) is not None]
    if idle and design.get("specificity") is None:
        raise ValueError(f"`{idle[0]}=` needs `specificity=`. Without it, fit holds nothing out.")
    has_threshold = design.get("specificity") is not None
    package = import_module(
        "adalda.estimators" if is_evaluated or has_threshold else "adalda.learners"
    )
    workflow, positive = build_workflow(package, study, **options), design.get("positive")
    study, _ = vetted(study.in_batches(design.get("leave_out")), workflow, pool=pool)
    fitted = Fit.of(workflow, study)
    model = fitted.workflow.to_model()
    _describe(fitted.workflow, study)
    if positive is not None:
        [k] = locate([positive], model.classes, "class")
        raising = counted(int((model.rule.weights.argmax(axis=0) == k).sum()), "feature")
        _log.info(f"A high value of {raising} speaks for {str(model.classes[k])!r}.")
    if not has_threshold:
        return model, fitted

    from adalda.evaluation import learn_threshold

    threshold = learn_threshold(workflow, study, **design)
    _log.info(f"The model calls {positive!r} at a probability of {threshold:.4g} or more.")
    return model.with_threshold(positive, threshold), fitted


def _describe(workflow: Workflow, study: Study) -> None:
    estimator, preparer = workflow.estimator_, workflow.preparer_
    assert preparer is not None
    _log.info(f"Values: {preparer.describe()}.")
    if ignored := [study.features[j] for j in workflow.ignored_features_]:
        features = counted(len(ignored), "feature")
        _log.info(f"Ignored {features}, being constant, or empty in a class: {listing(ignored)}.")
    if getattr(estimator, "missing_", None) == "censored":
        _log.info("Gaps count as values below a detection limit (`missing=`).")
    if 2 * len(np.unique(np.c_[study.units, study.y.astype(str)], axis=0)) <= len(study):
        _log.info("Subjects have several samples of one class. To call subjects, add `pool=`.")
    if estimator.p_value_ > EVIDENCE_LEVEL:
        return
    for pair in getattr(estimator, "twin_classes_", [])[:_MOST_TWINS_NAMED]:
        _log.info(f"{listing(pair)} cannot be told apart, so they share their probability.")
    panel = counted(len(estimator.support_), "feature")
    _log.info(f"{type(estimator).__name__} chose a panel of {panel}.")
    errors = getattr(estimator, "panel_errors_", {})
    if len(estimator.support_) > _LONG_PANEL and (shorter := [k for k in (10, 20) if k in errors]):
        costs = (f"{100 * (errors[k] - min(errors.values())):.1f} at {k}" for k in shorter)
        _log.info(
            "The signal is spread over many features. A shorter panel (`max_features=`) would add "
            f"about this many points of error: {', '.join(costs)}."
        )
