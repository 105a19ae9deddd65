"""What an evaluation shows of the fit to all samples. It needs no folds, so it runs beside them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.matrix import is_lazy
from adalda.discovery import Fit
from adalda.evaluation.confounding import Association, find_associations
from adalda.evaluation.overview import Overview, overview_rows
from adalda.evaluation.panel import Neighbours, closest_to_panel
from adalda.model import Model


@dataclass(frozen=True, eq=False)
class Description:
    """Some prepared samples and what they show. Without a linear model there are no markers."""

    shown: Study
    overview: Overview
    associations: tuple[Association, ...]
    markers: dict[str, NDArray] | None
    neighbours: Neighbours

    @classmethod
    def of(cls, fitted: Fit, model: Model | None, positive: Any, seed: int) -> Self:
        study, final = fitted.study, fitted.workflow
        rows = overview_rows(study.y, study.X.shape[1], seed)
        shown = final.prepare(study.with_samples(rows))
        shown = replace(shown, X=shown.X.compute()) if is_lazy(shown.X) else shown
        overview = Overview.of(shown.X, np.unique(study.y, return_inverse=True)[1][rows])
        associations = find_associations(overview, shown, final.preparation_)
        if model is None:
            return cls(shown, overview, associations, None, {})
        markers, neighbours = fitted.marker_table(positive), closest_to_panel(model, shown.X)
        return cls(shown, overview, associations, markers, neighbours)
