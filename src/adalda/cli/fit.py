"""`adalda fit`: the model, its panel, and any report."""

import argparse
from typing import Any

from adalda.cli import evaluating, reading
from adalda.cli.arguments import keywords
from adalda.cli.console import MOST_ROWS, deliver, note, print_table
from adalda.cli.options import OF_A_FIT
from adalda.data import Study
from adalda.discovery import Fit
from adalda.fitting import fit_workflow
from adalda.io import format_csv
from adalda.model import Model
from adalda.model.panel import as_table, panel_rows, with_references, with_roles
from adalda.names import locate

_SHOWN = ("feature", "name", "assay", "favours", "effect", "role", "q")


def run(args: argparse.Namespace) -> None:
    study, model, fitted = fit_and_save(args)
    if not args.output:
        note("Add -o MODEL to save the model.")
    rows = with_roles(panel_rows(model), model, fitted.differences()) if model.has_evidence else []
    if args.panel:
        deliver(format_csv(*as_table(with_references(rows, model))), args.panel)
    if rows:
        _print(rows, args.positive and locate([args.positive], model.classes, "class"), model)
    if args.report or args.figures:
        evaluating.report_on_fit(args, study, fitted)


def fit_and_save(args: argparse.Namespace) -> tuple[Study, Model, Fit]:
    evaluates = bool(args.report or args.figures)
    if not evaluates and (idle := keywords(args, *evaluating.ONLY_IN_A_REPORT)):
        raise ValueError(f"`{next(iter(idle))}=` needs --report.")
    has_threshold = args.specificity is not None
    if not (evaluates or has_threshold) and (idle := keywords(args, *evaluating.OF_THE_FOLDS)):
        raise ValueError(f"`{next(iter(idle))}=` needs --report or --specificity.")
    # A report has its own use for the folds. The model needs them only for a threshold.
    folding = evaluating.folding(args) if has_threshold else keywords(args, "positive")
    if args.test:
        folding.pop("new_batch", None)
    study = reading.read_training(args).in_batches(args.leave_out)
    model, fitted = fit_workflow(study, evaluates, **keywords(args, *OF_A_FIT), **folding)
    if args.output:
        model.save(args.output)
        note(f"Wrote {args.output}.")
    return study, model, fitted


def _print(rows: list[dict[str, Any]], positive: list[int] | None, model: Model) -> None:
    shown = [name for name in _SHOWN if name in rows[0]]
    cells = [[row[name] for name in shown] for row in rows[:MOST_ROWS]]
    if positive and len(model.classes) == 2:
        label, at = str(model.classes[positive[0]]), shown.index("favours")
        shown[at] = f"for {label}"
        for line in cells:
            line[at] = "high" if line[at] == label else "low"
    print_table(shown, cells)
    if len(rows) > MOST_ROWS:
        note(f"These are the first {MOST_ROWS} of {len(rows):,}. --panel CSV writes all of them.")
