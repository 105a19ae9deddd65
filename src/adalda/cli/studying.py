"""The options and output that `simulate`, `compare` and `plan` share."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adalda import catalog
from adalda.atomic import write_atomically
from adalda.cli import modelling
from adalda.cli.arguments import OutputFile, count
from adalda.cli.console import deliver, note

if TYPE_CHECKING:
    import pandas as pd

METHODS = ", ".join(catalog.METHODS)
STRUCTURES = "identity, autoregressive, equicorrelated, blocks, factors, sparse-precision"
_IMAGE_KINDS = (".png", ".svg", ".pdf")
_SECONDS_BETWEEN_SAVES = 5.0


def add_model_options(parser: argparse.ArgumentParser, several: bool) -> Any:
    """Add the Gaussian model's parameters. With `several`, each takes a list."""
    group = parser.add_argument_group("model" + several * " (every combination is run)")
    for flags, kind, default, about in [
        (("-p", "--p", "--features"), int, 1000, "features in all"),
        (("-s", "--s", "--sparsity"), int, 10, "informative features"),
        (("--delta", "--distance"), float, 3.0, "Mahalanobis distance between the classes"),
        (("--covariance",), str, "autoregressive", f"one of {STRUCTURES}"),
        (("--correlation",), float, 0.5, "the strength of that structure"),
        (("--missing",), float, 0.0, "share of the training values that are missing"),
    ]:
        values: Any = {"nargs": "+", "default": [default]} if several else {"default": default}
        metavar = {int: "N", float: "X", str: "NAME"}[kind]
        group.add_argument(
            *flags, type=kind, metavar=metavar, help=f"{about} (default: {default})", **values
        )
    group.add_argument(
        "--sparse",
        choices=("beta", "delta"),
        default="beta",
        help="which is sparse: Fisher's direction (the default), or the difference of the means",
    )
    return group


def add_run_options(parser: argparse.ArgumentParser, table: str, runs: bool = True) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="CSV", type=OutputFile, help=f"write {table} here")
    if runs:
        add("--runs", metavar="CSV", type=OutputFile, help="write a row for each fit, as they go")
    add("--plot", metavar="IMAGE", type=image, help="draw the result in this PNG, SVG or PDF")
    add("--seed", metavar="N", type=seed, default=0, help="fixes all draws (default: 0)")
    add("--jobs", metavar="N", type=count, help="fits to run at once (default: one for each core)")
    modelling.add_cluster_option(parser)


def image(text: str) -> OutputFile:
    if Path(text).suffix.lower() not in _IMAGE_KINDS:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_IMAGE_KINDS)}")
    return OutputFile(text)


def seed(text: str) -> int:
    if not 0 <= (value := int(text)) < 2**32:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to {2**32 - 1}")
    return value


def names(words: Sequence[str]) -> list[str]:
    """Take names that are separated by spaces or by commas."""
    return " ".join(words).replace(",", " ").split()


@contextmanager
def running(args: argparse.Namespace, columns: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """Yield the keywords that every study takes.

    Their `progress` counts the fits. Given `columns`, it also saves the rows now and then, in case
    the process is killed. A study without them is a search, whose length is not known.
    """
    from adalda.io import format_csv

    path = args.runs if columns else None
    last, live = time.monotonic(), sys.stderr.isatty()

    def record(rows: Sequence[dict[str, Any]], total: int) -> None:
        nonlocal last
        text = f"Fitted {len(rows):,} {f'of {total:,} models' if columns else 'models so far'}."
        due = time.monotonic() - last >= _SECONDS_BETWEEN_SAVES
        if live or due:
            print(text, end="\r" if live else "\n", file=sys.stderr, flush=True)
        # A pipe cannot be rewritten, and gets the rows once, at the end.
        if due and path and (Path(path).is_file() or not Path(path).exists()):
            cells = ([row.get(name) for name in columns] for row in rows)
            write_atomically(path, format_csv(columns, cells))
        last = time.monotonic() if due else last

    try:
        yield {"seed": args.seed, "n_jobs": args.jobs or -1, "progress": record}
    finally:
        if live:
            print(file=sys.stderr)


def write_table(table: "pd.DataFrame", path: str | None) -> None:
    from adalda.io import format_frame

    if path:
        deliver(format_frame(table), path)


def write_plot(name: str, result: Any, path: str | None) -> None:
    """Draw with the function of this name in `study_plots`, which is slow to import."""
    if path:
        from adalda.report import study_plots

        kind = Path(path).suffix[1:].lower()
        write_atomically(path, study_plots.render(getattr(study_plots, name), result, kind))
        note(f"Wrote {path}.")


def conclude(args: argparse.Namespace, result: Any, show: Callable[[Any], None], plot: str) -> None:
    """Write, print and draw a result, name its failures, and end with the status it has earned."""
    from adalda.studies.running import failures

    write_table(result.runs, args.runs)
    write_table(result.summary, args.output)
    show(result)
    write_plot(plot, result, args.plot)
    for failure in failures(result.runs):
        note(failure)
    if result.interrupted:
        raise KeyboardInterrupt
    if (result.runs["failure"] != "").all():
        raise ValueError("Every fit failed.")
