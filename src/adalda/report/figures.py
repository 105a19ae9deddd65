"""The report's figures as files of their own, each with the numbers behind it."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adalda.atomic import write_atomically
from adalda.evaluation import Evaluation
from adalda.io import format_frame
from adalda.names import distinct
from adalda.report import cohort_plots, data_plots, marker_plots, score_plots
from adalda.report.svg import drawn

_HALF, _WIDE, _TALL = (4.2, 3.1), (8.6, 3.4), (8.6, 5.5)
_OF_A_BIN = "probability", "share", "low", "high"
_OF_A_PANEL = "effect", "favours", "frequency", "role", "q"


def write_figures(result: Evaluation, folder: str | os.PathLike) -> list[str]:
    """Write each figure that applies as NAME.pdf and NAME.svg, and its numbers as NAME.csv.

    Parameters
    ----------
    result : Evaluation
    folder : path
        It is made if need be.

    Returns
    -------
    list of str
        The names.

    Examples
    --------
    >>> adalda.write_figures(adalda.evaluate(study, repeats=1), "figures")[:2]
    ['scores', 'roc']
    """
    names, files = [], {}
    for plot, size, numbers in _figures(result):
        names.append(name := plot.__name__.removeprefix("plot_"))
        with drawn(plot, result, *size) as figure:
            for kind, undated in ("pdf", {"CreationDate": None}), ("svg", {"Date": None}):
                figure.savefig(file := io.BytesIO(), format=kind, dpi=300, metadata=undated)
                files[f"{name}.{kind}"] = file.getvalue()
        files[f"{name}.csv"] = format_frame(pd.DataFrame(numbers)).encode()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(Path(folder, name), content)
    return names


def _figures(result: Evaluation) -> Iterator[tuple[Callable, tuple[float, float], Any]]:
    """Yield each plot that applies, with its size in inches and its numbers."""
    classes, overview, panel = result.classes, result.overview, result.panel
    size = _TALL if len(classes) > 4 else _HALF
    yield score_plots.plot_scores, size, result.predictions_table()
    roc = [
        {"class": classes[k], "false_positive_rate": x, "sensitivity": y}
        for k, curve in score_plots.roc_curves(result).items()
        for x, y in zip(*curve, strict=True)
    ]
    yield score_plots.plot_roc, size, roc
    counts = zip(classes, result.held_out.confusion().T, strict=True)
    confusion = {"label": classes} | {f"called_{name}": column for name, column in counts}
    yield score_plots.plot_confusion, size, confusion
    bins = zip(_OF_A_BIN, score_plots.calibration_bins(result).T, strict=True)
    yield score_plots.plot_calibration, _HALF, dict(bins)
    if by_size := [{"size": k, **asdict(e)} for k, e in result.error_by_size.items()]:
        yield score_plots.plot_error_by_size, _HALF, by_size
    if cohorts := [{"batch": k, **asdict(c)} for k, c in result.cohorts.items()]:
        yield cohort_plots.plot_cohorts, _HALF, pd.json_normalize(cohorts, sep="_")
    if result.markers is not None:
        yield marker_plots.plot_volcano, _HALF, result.markers

    labels = {"label": np.array(classes)[overview.truth]}
    if panel and result.has_markers:
        names = [feature.name for feature in panel.features]
        columns = {field: [getattr(own, field) for own in panel.features] for field in _OF_A_PANEL}
        yield data_plots.plot_panel, _TALL, {"feature": names} | columns
        leading = dict(zip(names[: marker_plots.LEADING], panel.prepared.T, strict=False))
        yield marker_plots.plot_features, _WIDE, _joined(labels, leading)
        mapped = dict(zip(names[: data_plots.HEAT_MAP_ROWS], panel.values.T, strict=False))
        yield data_plots.plot_heat_map, _TALL, _joined(labels, mapped)
        if panel.features[0].by_cohort:
            effects = [_joined({"feature": own.name}, own.by_cohort) for own in panel.features]
            yield cohort_plots.plot_cohort_effects, _TALL, effects
    if overview.feature_gaps.any():
        pattern = {f"feature_{j + 1}": gaps for j, gaps in enumerate(overview.gap_map.T * 1)}
        yield data_plots.plot_gaps, _HALF, labels | pattern
        by_level = {"mean": overview.feature_means, "share_missing": overview.feature_gaps}
        yield data_plots.plot_gaps_by_level, _HALF, by_level
    yield data_plots.plot_total_signal, size, labels | {"signal": overview.level}


def _joined(ours: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """Put columns side by side. One that a user has named like ours must not replace it."""
    return dict(zip(distinct([*ours, *users]), [*ours.values(), *users.values()], strict=True))
