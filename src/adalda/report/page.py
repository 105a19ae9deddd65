"""The report: one HTML file with no script and nothing to fetch."""

import os
from collections.abc import Sequence
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from adalda.atomic import write_atomically
from adalda.evaluation import Evaluation, tables
from adalda.evaluation.verdict import signs_of_confounding
from adalda.names import counted, listing
from adalda.report import cohort_plots, data_plots, marker_plots, score_plots
from adalda.report.methods import methods_paragraph, references
from adalda.report.svg import draw


def write_report(
    result: Evaluation,
    path: str | os.PathLike,
    title: str | None = None,
    notes: Sequence[str] | None = None,
) -> None:
    """Write an evaluation as one HTML file, whole or not at all.

    Parameters
    ----------
    result : Evaluation
    path : path
    title : str, optional
    notes : sequence of str, optional
        How the data was read. By default, both come from the study.

    Examples
    --------
    >>> adalda.write_report(adalda.evaluate(study, repeats=1), "report.html")
    """
    write_atomically(path, render_report(result, title, notes))


def render_report(
    result: Evaluation, title: str | None = None, notes: Sequence[str] | None = None
) -> str:
    """Return the report as HTML."""
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listing": listing, "as": format}
    return environment.get_template("report.html").render(
        result=result,
        title=title or result.setting.title,
        notes=result.setting.notes if notes is None else notes,
        verdict=result.verdict,
        signs=signs_of_confounding(result.associations),
        tables=tables.measured(result),
        methods=(paragraph := methods_paragraph(result)),
        references=references(paragraph),
        cohorts=cohort_plots,
        markers=marker_plots,
        draw=partial(draw, result=result),
        scores=score_plots,
        data=data_plots,
    )
