"""Importing an optional library, or saying how to install it."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}. "
            f"Install it with: pip install 'adalda[{extra}]'"
        ) from error
