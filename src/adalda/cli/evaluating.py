"""The options that say how to evaluate, which `evaluate` and `fit --report` share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adalda.cli import modelling, reading
from adalda.cli.arguments import Column, InputFile, OutputFile, count, fraction, given
from adalda.cli.console import deliver, note
from adalda.cli.reading import MANY

if TYPE_CHECKING:
    from adalda.evaluation import Cohort, Evaluation
    from adalda.evaluation.schemes import Scheme
    from adalda.io import Study
    from adalda.rule import Model

_ONLY_IN_A_REPORT = ("test", "permutations", "clinical", "prevalence")
_OF_THE_FOLDS = ("folds", "repeats", "leave_out", "positive")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="HTML", type=OutputFile, help="write a report here")
    group = parser.add_argument_group("evaluation")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--folds", metavar="K", type=count, help="folds (default: 5, or fewer for a small class)")
    add("--repeats", metavar="R", type=count, help="repeats of the folds (default: 3)")
    either("--leave-out", metavar="COLUMN", type=Column, help="hold out each of these batches")
    either("--test", metavar="DATA", type=InputFile, help="score this separate test set")
    add("--test-samples", metavar="SHEET", type=InputFile, help="the test set's sample sheet")
    add("--new-batch", metavar="BATCH", help="'center' a held-out batch, or name one it is like")
    add("--permutations", metavar="N", type=count, help="test against N shuffles of the labels")
    add("--positive", metavar="CLASS", help="give sensitivity and specificity for this class")
    add("--specificity", metavar="P", type=fraction, help="learn a threshold for this specificity")
    add("--prevalence", metavar="P", type=fraction, help="the prevalence for predictive values")
    add("--clinical", metavar="COLUMN", type=Column, **MANY, help="compare with these variables")
    add("--seed", metavar="N", type=int, default=0, help="fixes folds and shuffles (default: 0)")
    add("--jobs", metavar="N", type=count, help="fits to run at once (default: one for each core)")


def check_options(args: argparse.Namespace, evaluates: bool) -> None:
    """Refuse an option that would have no effect."""
    folded = evaluates or args.specificity is not None
    needs = [
        (_ONLY_IN_A_REPORT, evaluates, "needs --report"),
        (_OF_THE_FOLDS, folded, "needs --report or --specificity"),
        (("test_samples",), args.test, "needs --test"),
        (("new_batch",), args.test or args.leave_out, "needs --test or --leave-out"),
        (("folds", "repeats"), not args.leave_out, "does not apply to --leave-out"),
        (("specificity", "prevalence"), args.positive, "needs --positive CLASS"),
    ]
    for names, met, problem in needs:
        if not met and (unused := [name for name in names if getattr(args, name) is not None]):
            raise ValueError(f"--{unused[0].replace('_', '-')} {problem}.")
    if not 0 <= args.seed < 2**32:
        raise ValueError("--seed must be from 0 to 4294967295.")


def evaluate(args: argparse.Namespace, study: "Study") -> "Evaluation":
    from adalda import evaluation

    return evaluation.evaluate(
        **_design(args, study),
        scheme=_test_scheme(args, study) if args.test else _resampling(args),
        prevalence=args.prevalence,
        clinical=list(map(str, args.clinical or ())),
        permutations=args.permutations or 0,
    )


def with_threshold(model: "Model", args: argparse.Namespace, study: "Study") -> "Model":
    """Return the model with a threshold for --specificity, if that was given."""
    if args.specificity is None:
        return model
    from adalda.evaluation import learn_threshold

    with modelling.cluster(args):
        threshold = learn_threshold(**_design(args, study), scheme=_resampling(args))
    note(f"The model calls {args.positive!r} at a probability of {threshold:.4g} or more.")
    return model.with_threshold(args.positive, threshold)


def report_on_fit(args: argparse.Namespace, study: "Study") -> None:
    """Evaluate and report, once the model is safe. A failure says that it is."""
    sys.stdout.flush()
    try:
        with modelling.cluster(args):
            result = evaluate(args, study)
        note(str(result.verdict))
        write_report(args, study, result)
    except Exception:
        note(f"There is no report{f', but {args.output} is saved' if args.output else ''}.")
        raise


def write_report(args: argparse.Namespace, study: "Study", result: "Evaluation") -> None:
    from adalda.report import render_report

    summary = study.summary()
    # A report is sent on, and should not show the sender's folders.
    for path in sorted(given(args, InputFile), key=len, reverse=True):
        summary = summary.replace(str(Path(path)), Path(path).name)
    title = f"{Path(args.data).name}: classification by {study.label}"
    deliver(render_report(result, title, summary.splitlines()), args.report)


def _design(args: argparse.Namespace, study: "Study") -> dict[str, Any]:
    """Return the arguments that `evaluate` and `learn_threshold` have in common."""
    return {
        "estimator": modelling.build_workflow(args, study),
        "X": _cohort(args, study, study.y),
        "positive": args.positive,
        "specificity": args.specificity,
        "seed": args.seed,
        "n_jobs": args.jobs or -1,
        "progress": _progress(),
    }


def _resampling(args: argparse.Namespace) -> Any:
    from adalda.evaluation import CrossValidation, LeaveOneBatchOut

    if args.leave_out:
        return LeaveOneBatchOut(str(args.leave_out), args.new_batch)
    return CrossValidation(args.folds, args.repeats or CrossValidation.repeats)


def _test_scheme(args: argparse.Namespace, training: "Study") -> "Scheme":
    from adalda.evaluation import SeparateTest
    from adalda.names import folded

    test = reading.read_study(args, path=args.test, samples=args.test_samples)
    spelling = {} if args.exact_labels else {folded(name): name for name in training.classes}
    labels = [spelling.get(folded(label), label) for label in test.y]
    return SeparateTest(_cohort(args, test, labels), args.new_batch, _resampling(args))


def _cohort(args: argparse.Namespace, study: "Study", labels: Any) -> "Cohort":
    """Gather the study, with every other column of its sheet, to check for confounding."""
    import numpy as np

    from adalda.evaluation import Cohort
    from adalda.io.numbers import as_numbers
    from adalda.names import folded

    table = study.table
    named = table.covariates(args.clinical or (), [args.leave_out] if args.leave_out else ())
    named |= modelling.covariates_of(args, study)
    taken = set(map(folded, named))
    if folded(study.label) in taken:
        raise ValueError(f"{study.label!r} is the label, and cannot be a covariate too.")
    others = {}
    for name, cells in table.columns.items():
        if name != study.label and folded(name) not in taken:
            numbers, is_word = as_numbers(cells)
            others[name] = cells if is_word.sum() > np.isfinite(numbers).sum() else numbers
    return Cohort.of(
        study.X,
        labels,
        study.groups,
        covariates=named | others,
        sample_names=study.samples,
        feature_names=study.features,
        descriptions=table.descriptions,
    )


def _progress() -> Callable[[int, int], None]:
    """Count the fits on one line of a terminal, or in four lines of a log."""
    quarters = {0}

    def show(done: int, total: int) -> None:
        text = f"Fitted {done:,} of {total:,} models."
        if sys.stderr.isatty():
            print(text, end="\n" if done == total else "\r", file=sys.stderr, flush=True)
        elif (quarter := 4 * done // total) not in quarters:
            quarters.add(quarter)
            note(text)

    return show
