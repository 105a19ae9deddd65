"""From the keywords that `fit`, `evaluate` and `compare` share to the objects that they ask for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from types import ModuleType
from typing import Any

from adalda.catalog import OWN_METHODS, method_name
from adalda.data import Study
from adalda.data.copies import find_copies
from adalda.data.leaks import warn_of_leaks, without_proxies
from adalda.data.replicates import with_inferred_groups
from adalda.learners import Preparer, Workflow
from adalda.names import listing, locate
from adalda.prepare.pooling import assays_of_counts, pooled

_OF_THE_CLASSIFIER = ("max_features", "priors", "forced", "missing", "compress", "max_q")


def build_workflow(
    package: ModuleType, study: Study, /, method: str = "factor", **options: Any
) -> Any:
    """Return the unfitted preparation and classifier. `adalda.fit` describes the options.

    `package` is `adalda.learners` for one fit, or `adalda.estimators` for an evaluation.
    """
    settings = {name: options.pop(name) for name in _OF_THE_CLASSIFIER if name in options}
    preparer = build_preparer(package, **options)
    classifier = getattr(package, OWN_METHODS[method_name(method, OWN_METHODS)])
    for name in settings.keys() - signature(classifier).parameters.keys():
        value = "False" if name == "compress" else ""
        raise ValueError(f"`{name}={value}` does not apply to `method={method!r}`. Leave one out.")
    if isinstance(settings.get("priors"), Mapping):
        settings["priors"] = _by_class(settings["priors"], study.classes)
    if settings.get("max_features") == "all":
        settings["max_features"] = None
    return package.Workflow(preparer, classifier(**settings))


def build_preparer(
    package: ModuleType, /, reference: Sequence[str] | None = None, **options: Any
) -> Any:
    if reference is not None and options.get("normalize") not in (None, "auto"):
        raise ValueError("`reference=` does not apply beside `normalize=`. Leave one out.")
    if unknown := options.keys() - signature(Preparer).parameters.keys():
        raise TypeError(f"There is no option {listing(sorted(unknown))}.")
    if reference is not None:
        options["normalize"] = list(reference)
    return package.Preparer(**options)


def vetted(
    study: Study, workflow: Workflow, columns: Sequence[str] = (), pool: str | bool = False
) -> tuple[Study, list[list[int]]]:
    """Check a study before any fit. Return it as it will be fitted, and its sets of copies.

    What is adjusted for, and any further `columns`, are no features. Replicates share a group.
    """
    if study.y is None:
        raise ValueError("The study has no classes. Read it with `read_study`, or give y.")
    described = [*(workflow.preparer.adjusted_for(study) if workflow.preparer else ()), *columns]
    if pool:
        study = pooled_for(study.with_covariates(described), workflow, pool)
    forced = getattr(workflow.estimator, "forced", None)
    study = without_proxies(study.with_covariates(described), () if forced is None else forced)
    warn_of_leaks(study, described)
    copies, n_notes = find_copies(study.X), len(study.notes)
    if not study.groups_sought:
        study = with_inferred_groups(study, copies)
    for note in study.notes[n_notes:]:
        logging.getLogger("adalda").info(note)
    return study, copies


def pooled_for(study: Study, workflow: Workflow, pool: str | bool) -> Study:
    """Pool each subject's samples. Counts are summed if their total will be divided out."""
    study = study.with_covariates([pool] if isinstance(pool, str) else [])
    normalize, values = (getattr(workflow.preparer, name, None) for name in ("normalize", "values"))
    summed = {None} if values == "counts" else assays_of_counts(study)
    is_kept = normalize is None or (isinstance(normalize, str) and normalize == "none")
    # The study's own batches only inform the fit, which can do without them.
    needed = workflow.preparer.adjusted_for(replace(study, batch=None)) if workflow.preparer else ()
    study = pooled(study, pool, () if is_kept else summed, needed)
    logging.getLogger("adalda").info(study.notes[-1])
    return study


def _by_class(priors: Mapping, classes: list) -> list[float]:
    places = locate(priors, classes, "class")
    if sorted(places) != list(range(len(classes))):
        raise ValueError(f"`priors=` takes 'equal', or a share for each of {listing(classes)}.")
    return [share for _, share in sorted(zip(places, priors.values(), strict=True))]
