"""The HTML report, and its plots. Each plot takes an `Evaluation` and Matplotlib axes."""

from adalda.report.data_plots import (
    plot_gaps,
    plot_gaps_by_level,
    plot_heat_map,
    plot_panel,
    plot_total_signal,
)
from adalda.report.page import render_report, write_report
from adalda.report.score_plots import (
    plot_calibration,
    plot_confusion,
    plot_error_by_size,
    plot_roc,
    plot_scores,
)

__all__ = [
    "plot_calibration",
    "plot_confusion",
    "plot_error_by_size",
    "plot_gaps",
    "plot_gaps_by_level",
    "plot_heat_map",
    "plot_panel",
    "plot_roc",
    "plot_scores",
    "plot_total_signal",
    "render_report",
    "write_report",
]
