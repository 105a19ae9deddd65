"""What each assay adds to the others."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from adalda.evaluation import intervals
from adalda.evaluation.design import Design
from adalda.evaluation.heldout import HeldOut, Performance
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.trials import Tally, Task


@dataclass(frozen=True)
class AssayGain:
    """The performance without one assay, and by how much that assay lowers the log loss."""

    without: Performance
    gain: Estimate


def assay_names(design: Design) -> list[str]:
    if len(names := sorted(set(design.study.assays or ()))) < 2:
        raise ValueError("`each_assay=` needs several assays. Give a file for each.")
    return names


def assay_gains(design: Design, with_all: HeldOut, tally: Tally) -> dict[str, AssayGain]:
    """Repeat the folds without each assay in turn."""
    gains = {}
    for name in assay_names(design):
        study = design.study.with_features(np.flatnonzero(np.array(design.study.assays) != name))
        workflow, kept = clone(design.workflow), set(study.features)
        for parameter, value in workflow.get_params().items():  # Options may name what has gone.
            if parameter == "preparer__values" and isinstance(value, dict):
                workflow.set_params(**{parameter: {k: v for k, v in value.items() if k != name}})
            if parameter.endswith(("__forced", "__normalize")) and isinstance(value, list | tuple):
                names = [x if isinstance(x, str) else design.study.features[x] for x in value]
                otherwise = None if parameter.endswith("forced") else "auto"
                workflow.set_params(**{parameter: [x for x in names if x in kept] or otherwise})
        tasks = [Task(split, study.y) for split in design.splits]
        held_out = HeldOut.of(
            tally.run(tasks, replace(design, study=study, workflow=workflow)), study
        )
        gain = intervals.mean(held_out.losses - with_all.losses, study.units, with_all.inflation)
        gains[name] = AssayGain(held_out.performance(), gain)
    return gains
