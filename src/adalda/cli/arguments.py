"""Types of argument. An argument's type is all that it takes to get its checks."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from adalda.atomic import is_stream

_IMAGE_KINDS = (".png", ".svg", ".pdf")


class InputFile(str):
    """A file or folder that a command reads."""


class DataFile(InputFile):
    """A table of measurements, given as FILE or, to name its assay, as NAME=FILE."""

    assay: str | None = None

    def __new__(cls, text: str) -> Self:
        name, _, path = text.partition("=")
        is_named = bool(name and path) and Path(name).name == name and not Path(text).exists()
        file = super().__new__(cls, path if is_named else text)
        file.assay = name if is_named else None
        return file


class OutputFile(str):
    """A file that a command writes. It may be neither an input nor another output."""


class OutputFolder(str):
    """A folder that a command writes into, and makes if need be."""


class Column(str):
    """A column that describes the samples, and so is never a feature."""


def fraction(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return value


def cap(text: str) -> int | str:
    return "all" if text.lower() in ("all", "none") else count(text)


def image(text: str) -> OutputFile:
    if Path(text).suffix.lower() not in _IMAGE_KINDS:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_IMAGE_KINDS)}")
    return OutputFile(text)


def given(args: argparse.Namespace, kind: type[str]) -> Iterator[str]:
    """Yield every argument of this type."""
    for value in vars(args).values():
        items = value if isinstance(value, list) else [value]
        yield from (str(item) for item in items if isinstance(item, kind))


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of these options that were given, as the library's keywords."""
    readers: dict[str, Any] = {"values": _kinds, "priors": _priors, "expected_shares": _shares}
    values = {name: value for name in names if (value := getattr(args, name)) is not None}
    return {name: readers.get(name, _plain)(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, DataFile) and value.assay:
        return value.assay, str(value)
    return str(value) if isinstance(value, str) else value


def _kinds(words: list[str]) -> str | dict[str, str]:
    pairs = [word.rpartition("=") for word in words]
    if len(words) == 1 and "=" not in words[0]:
        return words[0].lower()
    if not all(assay for assay, _, _ in pairs):
        raise ValueError("--values takes one KIND, or ASSAY=KIND for each assay.")
    return {assay: kind.lower() for assay, _, kind in pairs}


def _priors(words: list[str]) -> str | dict[str, float]:
    return "equal" if words == ["equal"] else _shares(words, "--priors takes 'equal', or")


def _shares(words: list[str], usage: str = "--expected-shares takes") -> dict[str, float]:
    pairs = [word.rpartition("=") for word in words]
    try:
        shares = {name: float(share) for name, _, share in pairs if name}
    except ValueError:
        shares = {}
    if len(shares) < len(words):
        raise ValueError(f"{usage} one CLASS=SHARE for each class.")
    return shares


def check_files(args: argparse.Namespace) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy an input."""
    taken = [Path(name) for name in given(args, InputFile)]
    for path in taken:
        path.stat()
    for wanted in map(Path, given(args, OutputFolder)):
        nearest = next(path for path in (wanted, *wanted.resolve().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ValueError(f"Cannot write into {wanted}: {nearest} is a file, or is read-only.")
    for output in map(Path, given(args, OutputFile)):
        if output.is_dir():
            raise ValueError(f"{output} is a folder. Name a file to write.")
        if output.exists() and not output.is_file():
            continue
        folder = output.resolve().parent
        if not is_stream(output) and not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"Cannot write {output}: its folder is missing or read-only.")
        if clash := next((path for path in taken if _overwrites(output, path)), None):
            raise ValueError(f"Writing {output} would overwrite {clash}. Choose another name.")
        taken.append(output)


def _overwrites(output: Path, other: Path) -> bool:
    linked = output.exists() and other.exists() and output.samefile(other)
    return linked or output.resolve().is_relative_to(other.resolve())
