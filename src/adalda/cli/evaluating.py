"""Evaluating as the options say, which `evaluate` and `fit --report` share."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import adalda
from adalda.cli import reading
from adalda.cli.arguments import keywords
from adalda.cli.console import deliver, note, with_flags
from adalda.cli.options import OF_A_FIT
from adalda.data import Study
from adalda.discovery import Fit

if TYPE_CHECKING:  # A fit without a report is spared scikit-learn.
    from adalda.evaluation import Evaluation

_BAR_WIDTH = 30
_FURTHER = ("permutations", "clinical", "prevalence", "each_assay")
ONLY_IN_A_REPORT = ("test", "test_samples", *_FURTHER)
OF_THE_FOLDS = ("folds", "repeats", "leave_out", "new_batch")


def folding(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords that `adalda.evaluate` and the threshold of `adalda.fit` share."""
    given = keywords(args, *OF_THE_FOLDS, "positive", "specificity", "seed")
    return given | {"n_jobs": args.jobs or -1, "progress": _progress()}


def evaluate(args: argparse.Namespace, study: Study, fitted: Fit | None = None) -> "Evaluation":
    options = folding(args) | keywords(args, *_FURTHER)
    if args.test:
        paths = keywords(args, "test")["test"]
        options["test"] = reading.read_study(
            args, path=paths, samples=args.test_samples, model=study
        )
    elif args.test_samples:
        raise ValueError("--test-samples needs --test.")
    if fitted:
        return adalda.evaluate(fitted, study, **keywords(args, "pool"), **options)
    return adalda.evaluate(study, **keywords(args, *OF_A_FIT), **options)


def report_on_fit(args: argparse.Namespace, study: Study, fitted: Fit) -> None:
    """Evaluate and report, once the model is safe. A failure says that it is."""
    sys.stdout.flush()
    try:
        result = evaluate(args, study, fitted)
        write_outputs(args, result)
        note(str(result.verdict))
    except Exception:
        note(f"There is no report{f', but {args.output} is saved' if args.output else ''}.")
        raise


def write_outputs(args: argparse.Namespace, result: "Evaluation") -> None:
    """Write the report and the figures, where they were asked for."""
    if args.report:
        from adalda.report import render_report

        notes = list(map(with_flags, result.setting.notes))
        deliver(render_report(result, notes=notes), args.report)
    if args.figures:
        adalda.write_figures(result, args.figures)
        note(f"Wrote the figures to {args.figures}.")


def _progress() -> Callable[[int, int], None]:
    """Count the fits on one line of a terminal, or in four lines of a log."""
    quarters = {0}

    def show(done: int, total: int) -> None:
        text = f"Fitted {done:,} of {total:,} models."
        if sys.stderr.isatty():
            bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, ".")
            print(
                f"[{bar}] {text}", end="\n" if done == total else "\r", file=sys.stderr, flush=True
            )
        elif (quarter := 4 * done // total) not in quarters:
            quarters.add(quarter)
            note(text)

    return show
