"""The model file: versioned JSON that mirrors the model's dataclasses, field by field."""

import json
import math
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from adalda.atomic import write_atomically
from adalda.model.migrations import MIGRATIONS
from adalda.prepare import STEPS, Step

FORMAT = "adalda-model"
VERSION = 2
MAX_BYTES = 1 << 30


def write_model_file(path: str | os.PathLike, model: Any) -> None:
    document = {"format": FORMAT, "version": VERSION, **_encode(model)}
    write_atomically(path, json.dumps(document, indent=1, ensure_ascii=False) + "\n")


def read_model_file(path: str | os.PathLike, kind: type) -> Any:
    """Return the dataclass of this kind that the file holds, once it has passed its `check`."""
    with Path(path).open("rb") as file:
        # Python reserves all that is asked for. A pipe has no size, and gets the limit.
        data = file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES))
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
            raise ValueError(f'it lacks "format": "{FORMAT}"')
        version = _decode(document.pop("version", None), int, "version")
        if version <= VERSION:
            model = _decode(_migrated(document, version), kind, "model")
            model.check()
            return model
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a model file, or is damaged: {error}. Copy it again, or fit again."
        ) from error
    raise ValueError(
        f"{path} is a model of format version {version}, newer than this release reads "
        f"({VERSION}). Upgrade adalda."
    )


def _migrated(document: dict[str, Any], version: int) -> dict[str, Any]:
    try:
        for earlier in range(version, VERSION):
            with np.errstate(all="ignore"):  # What is not finite is refused later, by name.
                document = MIGRATIONS[earlier](document)
    except KeyError as error:
        raise ValueError(f"the field {error} is missing") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError("a field holds the wrong kind of value") from error
    return document


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        tag = {"step": value.tag} if isinstance(value, Step) else {}
        return tag | {field.name: _encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return np.ma.masked_invalid(value).tolist()  # JSON has no NaN, so a gap is null.
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, kind: Any, place: str) -> Any:
    """Build a value of the annotated type, or raise a ValueError that names the place."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        exact = type(value) in options
        return _decode(value, type(value) if exact else options[0], place)
    if kind is Step and isinstance(value, dict):
        tag = value.pop("step", None)
        if not (kind := next((step for step in STEPS if step.tag == tag), None)):
            raise ValueError(f"{place} has the unknown step {tag!r}")
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        return _decode_fields(value, kind, place)
    if origin is tuple and isinstance(value, list):
        return tuple(_decode(item, options[0], place) for item in value)
    if kind == NDArray and isinstance(value, list):
        cells = np.array(value, dtype=object)
        if cells.ndim <= 2 and set(map(type, cells.flat)) <= {int, float, type(None)}:
            return cells.astype(float)
    if origin is Literal and value in options:
        return value
    if kind is float:
        if type(value) in (int, float) and math.isfinite(value):
            return float(value)
    elif type(value) is kind:
        return value
    raise ValueError(f"{place} holds the wrong kind of value")


def _decode_fields(document: dict[str, Any], kind: type, place: str) -> Any:
    annotations = get_type_hints(kind)
    hints = {field.name: annotations[field.name] for field in fields(kind)}
    # A lost field must not fall back to a default: the model would score without that step.
    if odd := sorted(document.keys() ^ hints.keys()):
        raise ValueError(f"{place}.{odd[0]} is {'missing' if odd[0] in hints else 'unknown'}")
    parts = {name: _decode(document[name], hints[name], f"{place}.{name}") for name in hints}
    if "loadings" in parts and parts["loadings"].shape == (0,):  # JSON has no matrix without rows.
        parts["loadings"] = np.empty((0, 0))
    return kind(**parts)
