"""The report's figures as files of their own, each with the numbers behind it."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from adalda.atomic import write_atomically
from adalda.evaluation import Evaluation
from adalda.io import format_frame
from adalda.names import distinct
from adalda.report import cohort_plots, data_plots, marker_plots, score_plots
from adalda.report.svg import drawn

_HALF, _WIDE, _TALL = (4.2, 3.1), (8.6, 3.4), (8.6, 5.5)


class _Figure(NamedTuple):
    name: str
    plot: Callable
    size: tuple[float, float]
    numbers: Any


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
    figures, files = list(_figures(result)), {}
    for name, plot, size, numbers in figures:
        with drawn(plot, result, *size) as figure:
            for kind, undated in ("pdf", {"CreationDate": None}), ("svg", {"Date": None}):
                figure.savefig(file := io.BytesIO(), format=kind, dpi=300, metadata=undated)
                files[f"{name}.{kind}"] = file.getvalue()
        files[f"{name}.csv"] = format_frame(pd.DataFrame(numbers)).encode()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(Path(folder, name), content)
    return [figure.name for figure in figures]


def _figures(result: Evaluation) -> Iterator[_Figure]:
    classes, overview, panel = result.classes, result.overview, result.panel
    size = _TALL if len(classes) > 4 else _HALF
    yield _Figure("scores", score_plots.plot_scores, size, result.predictions_table())
    curves = score_plots.roc_curves(result).items()
    roc = [
        {"class": classes[k], "false_positive_rate": x, "sensitivity": y}
        for k, curve in curves
        for x, y in zip(*curve, strict=True)
    ]
    yield _Figure("roc", score_plots.plot_roc, size, roc)
    counts = zip(classes, result.held_out.confusion().T, strict=True)
    confusion = {"label": classes} | {f"called_{name}": column for name, column in counts}
    yield _Figure("confusion", score_plots.plot_confusion, size, confusion)
    bins = pd.DataFrame(
        score_plots.calibration_bins(result), columns=["probability", "share", "low", "high"]
    )
    yield _Figure("calibration", score_plots.plot_calibration, _HALF, bins)
    if by_size := [{"size": k, **asdict(e)} for k, e in result.error_by_size.items()]:
        yield _Figure("error_by_size", score_plots.plot_error_by_size, _HALF, by_size)
    if result.cohorts:
        cohorts = pd.json_normalize(
            [{"batch": k, **asdict(c)} for k, c in result.cohorts.items()], sep="_"
        )
        yield _Figure("cohorts", cohort_plots.plot_cohorts, _HALF, cohorts)
    if result.markers is not None:
        yield _Figure("volcano", marker_plots.plot_volcano, _HALF, result.markers)

    labels = {"label": np.array(classes)[overview.truth]}
    if panel and result.has_markers:
        names = [feature.name for feature in panel.features]
        fields = "effect", "favours", "frequency", "role", "q"
        columns = {field: [getattr(own, field) for own in panel.features] for field in fields}
        yield _Figure("panel", data_plots.plot_panel, _TALL, {"feature": names} | columns)
        for name, plot, shape, values, most in [
            ("features", marker_plots.plot_features, _WIDE, panel.prepared, marker_plots.LEADING),
            ("heat_map", data_plots.plot_heat_map, _TALL, panel.values, data_plots.HEAT_MAP_ROWS),
        ]:
            by_feature = dict(zip(names[:most], values.T, strict=False))
            yield _Figure(name, plot, shape, _joined(labels, by_feature))
        if panel.features[0].by_cohort:
            effects = [_joined({"feature": own.name}, own.by_cohort) for own in panel.features]
            yield _Figure("cohort_effects", cohort_plots.plot_cohort_effects, _TALL, effects)
    if overview.feature_gaps.any():
        pattern = {f"feature_{j + 1}": gaps for j, gaps in enumerate(overview.gap_map.T * 1)}
        yield _Figure("gaps", data_plots.plot_gaps, _HALF, labels | pattern)
        by_level = {"mean": overview.feature_means, "share_missing": overview.feature_gaps}
        yield _Figure("gaps_by_level", data_plots.plot_gaps_by_level, _HALF, by_level)
    yield _Figure(
        "total_signal", data_plots.plot_total_signal, size, labels | {"signal": overview.level}
    )


def _joined(ours: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """Put columns side by side. One that a user has named like ours must not replace it."""
    return dict(zip(distinct([*ours, *users]), [*ours.values(), *users.values()], strict=True))
