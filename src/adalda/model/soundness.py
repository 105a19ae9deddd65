"""Whether the parts of a model, as a file gave them, fit each other."""

from typing import Any

import numpy as np

from adalda.prepare import Normalization, Preparation, SameNormalization, Signatures, TrainingRange


def first_unsound_part(model: Any) -> str | None:
    rule, c, k = model.rule, len(model.classes), len(model.panel)
    shapes = {"weights": (c, k), "intercepts": (c,), "priors": (c,), "center": (k,)}
    shapes |= {"noise": (k,), "loadings": (k, rule.loadings.shape[-1])}
    sound = {
        name: getattr(rule, name).shape == shape and np.isfinite(getattr(rule, name)).all()
        for name, shape in shapes.items()
    }
    sound["priors"] &= (rule.priors > 0).all() and np.isclose(rule.priors.sum(), 1)
    sound["noise"] &= (rule.noise > 0).all()
    sound["classes"] = len(set(model.classes)) == c >= 2
    sound["features"] = all(
        len(set(own.names)) == len(own.names) == len(own)
        and (own.named == model.panel.named or not own)
        and all(0 <= j < model.n_features for j in own.positions)
        for own in model.features_read
    )
    sound["descriptions"] = model.descriptions is None or len(model.descriptions) == k
    sound |= _steps(model.preparation, k, c)
    for name, kind in ("sentinels", TrainingRange), ("signatures", Signatures):
        if (own := getattr(model, name)) and own.features:
            steps = own.steps(model.preparation)
            is_whole = len(steps.of_kind(kind)) == 1 and not own.preparation.of_kind(Normalization)
            sound[name] = is_whole and all(_steps(steps, len(own.features), c).values())
    if threshold := model.threshold:
        known = c == 2 and threshold.positive in model.classes
        sound["threshold"] = known and 0 < threshold.probability < 1
    return next((name for name, is_sound in sound.items() if not is_sound), None)


def _steps(steps: Preparation, n_columns: int, n_classes: int) -> dict[str, bool]:
    sound = {"assays": steps.assays is None or len(steps.assays) == n_columns}
    for number, step in enumerate(steps.steps):
        width = n_columns if step.assay is None else (steps.assays or ()).count(step.assay) or -1
        fits = not isinstance(step, TrainingRange) or step.shares.shape == (n_classes,)
        is_real = not isinstance(step, SameNormalization)
        sound[f"steps[{number}]"] = width >= 0 and fits and is_real and step.is_sound(width)
    return sound
