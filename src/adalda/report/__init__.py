"""The HTML report, and its plots. Each plot takes an `Evaluation` and Matplotlib axes."""

from adalda.report.cohort_plots import plot_cohort_effects, plot_cohorts
from adalda.report.data_plots import (
    plot_gaps,
    plot_gaps_by_level,
    plot_heat_map,
    plot_panel,
    plot_total_signal,
)
from adalda.report.figures import write_figures
from adalda.report.marker_plots import plot_features, plot_volcano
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
    "plot_cohort_effects",
    "plot_cohorts",
    "plot_confusion",
    "plot_error_by_size",
    "plot_features",
    "plot_gaps",
    "plot_gaps_by_level",
    "plot_heat_map",
    "plot_panel",
    "plot_roc",
    "plot_scores",
    "plot_total_signal",
    "plot_volcano",
    "render_report",
    "write_figures",
    "write_report",
]
