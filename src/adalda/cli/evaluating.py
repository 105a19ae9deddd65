"""The options that say how to evaluate, which `evaluate` and `fit --report` share."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import adalda
from adalda.cli import modelling, reading
from adalda.cli.arguments import (
    Column,
    DataFile,
    InputFile,
    OutputFile,
    OutputFolder,
    count,
    fraction,
    keywords,
)
from adalda.cli.console import deliver, note, with_flags
from adalda.cli.reading import MANY

if TYPE_CHECKING:
    from adalda.data import Study
    from adalda.discovery import Fit
    from adalda.evaluation import Evaluation

_BAR_WIDTH = 30
ONLY_IN_A_REPORT = ("test", "test_samples", "permutations", "clinical", "prevalence", "each_assay")
OF_THE_FOLDS = ("folds", "repeats", "leave_out", "new_batch")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="HTML", type=OutputFile, help="write a report here")
    parser.add_argument(
        "--figures",
        metavar="FOLDER",
        type=OutputFolder,
        help="write each figure as PDF, SVG and CSV here",
    )
    group = parser.add_argument_group("evaluation")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--folds", metavar="K", type=count, help="folds (default: 5, or fewer for a small class)")
    add("--repeats", metavar="R", type=count, help="repeats of the folds (default: 3)")
    either("--leave-out", metavar="COLUMN", type=Column, help="hold out each of these batches")
    either("--test", metavar="DATA", type=DataFile, **MANY, help="score this separate test set")
    add("--test-samples", metavar="SHEET", type=InputFile, help="the test set's sample sheet")
    add("--new-batch", metavar="BATCH", help="'center' puts the moved model's figures first")
    add("--permutations", metavar="N", type=count, help="test against N shuffles of the labels")
    add("--positive", metavar="CLASS", help="give sensitivity and specificity for this class")
    add("--specificity", metavar="P", type=fraction, help="learn a threshold for this specificity")
    add("--prevalence", metavar="P", type=fraction, help="the prevalence for predictive values")
    add("--clinical", metavar="COLUMN", type=Column, **MANY, help="compare with these variables")
    add("--each-assay", action="store_const", const=True, help="say what each assay adds")
    add("--seed", metavar="N", type=int, default=0, help="fixes folds and shuffles (default: 0)")
    add("--jobs", metavar="N", type=count, help="fits to run at once (default: one for each core)")


def folding(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords that `adalda.evaluate` and the threshold of `adalda.fit` share."""
    given = keywords(args, *OF_THE_FOLDS, "positive", "specificity", "seed")
    return given | {"n_jobs": args.jobs or -1, "progress": _progress()}


def evaluate(args: argparse.Namespace, study: "Study", fitted: "Fit | None" = None) -> "Evaluation":
    options = keywords(args, "permutations", "clinical", "prevalence", "each_assay")
    if args.test:
        paths = keywords(args, "test")["test"]
        options["test"] = reading.read_study(
            args, path=paths, samples=args.test_samples, model=study
        )
    elif args.test_samples:
        raise ValueError("--test-samples needs --test.")
    if fitted:
        return adalda.evaluate(fitted, study, **keywords(args, "pool"), **folding(args), **options)
    return adalda.evaluate(study, **modelling.options(args), **folding(args), **options)


def report_on_fit(args: argparse.Namespace, study: "Study", fitted: "Fit") -> None:
    """Evaluate and report, once the model is safe. A failure says that it is."""
    sys.stdout.flush()
    try:
        with modelling.cluster(args):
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
