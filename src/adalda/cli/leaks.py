"""Signs that a study's classes can be told apart for the wrong reason."""

from collections.abc import Sequence

import numpy as np

from adalda.cli.console import warn
from adalda.io import Study
from adalda.io.vocabulary import BATCHES
from adalda.names import folded
from adalda.prepare.adjustment import CONFOUNDED, confounding

_EDGE = 5
_FEWEST_SAMPLES = 10


def warn_of_leaks(study: Study, handled: Sequence[str]) -> None:
    """Name a confounded batch that no option mentions, and a feature that repeats the label."""
    known = set(map(folded, [study.label, *handled]))
    for name, cells in study.table.columns.items():
        if name in BATCHES and folded(name) not in known and all(cells):
            share = confounding(name, cells, study.y, categorical=True)
            if share >= CONFOUNDED:
                warn(
                    f"{name!r} is confounded with the class: it explains {share:.0%} of who is in "
                    "which. The panel may measure it, and not the class."
                )
    if not isinstance(study.X, np.ndarray) or len(study.y) < _FEWEST_SAMPLES:
        return
    positions = range(len(study.features))
    for j in sorted({*positions[:_EDGE], *positions[-_EDGE:]}):
        values = study.X[:, j].tolist()
        if len(set(values)) == len(set(zip(values, study.y, strict=True))) == len(study.classes):
            warn(
                f"{study.features[j]!r} has one value for each class. If it is the label in "
                "another form, --exclude it."
            )
