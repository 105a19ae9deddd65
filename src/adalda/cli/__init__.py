"""The command line: arguments, progress and messages.

A command is an entry in `options.COMMANDS`, and a module of that name with `run(args)`. Only the
module that runs is imported.
"""

import argparse
import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from adalda import __version__
from adalda.checks import check_seed
from adalda.cli.arguments import check_files
from adalda.cli.console import note, warn
from adalda.cli.options import COMMANDS
from adalda.cluster import connect


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="adalda",
        description="Classify samples from far more features than samples.",
        epilog="Start with 'adalda demo'. 'adalda COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"adalda {__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )
    for name, command in COMMANDS.items():
        about = command.title
        command.add_to(commands.add_parser(name, help=about, description=about, allow_abbrev=False))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. With ADALDA_DEBUG set, errors are raised."""
    args = build_parser().parse_args(argv)
    if argv is None:
        # The process is ours. Searching the libraries for cycles would take half a second.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings(), _showing_notes():
            _show_warnings_once()
            _run(args)
    except KeyboardInterrupt:
        note("Interrupted.")
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("ADALDA_DEBUG"):
            raise
        note(f"Error: {_explain(error)}")
        return 1
    return 0


def _run(args: argparse.Namespace) -> None:
    check_files(args)
    check_seed(getattr(args, "seed", 0))
    with connect(args.scheduler) if getattr(args, "scheduler", None) else nullcontext():
        import_module(f"adalda.cli.{args.command}").run(args)
        sys.stdout.flush()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def _showing_notes() -> Iterator[None]:
    log, handler = logging.getLogger("adalda"), _Notes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _show_warnings_once() -> None:
    shown = set()

    def show(message: object, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            warn(str(message))

    warnings.simplefilter("always", UserWarning)
    warnings.simplefilter("ignore", FutureWarning)
    warnings.showwarning = show


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, ValueError | OSError | ImportError | RuntimeError):
        return str(error)
    return f"{error!r}. This is a fault in adalda. Set ADALDA_DEBUG=1 to see where."
