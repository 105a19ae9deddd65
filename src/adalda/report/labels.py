"""Users' names as plot text: literal, short enough to fit, and in a font that has their script."""

import textwrap
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

from matplotlib import font_manager, rcParams

# Matplotlib's own font has Latin, Greek, Cyrillic, Arabic and Hebrew. It falls back to these.
_WIDER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
)


def label(name: str, width: int = 24, wrap: bool = False) -> str:
    """Return a name that Matplotlib draws as it is, without its middle if it is too wide.

    With `wrap`, its lines are about half of that width.
    """
    text = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    if _fitting(text, width) < len(text):
        head, tail = _fitting(text, width * 3 // 5), _fitting(text[::-1], width * 2 // 5 - 1)
        text = f"{text[:head].rstrip()}…{text[len(text) - tail :].lstrip()}"
    if wrap:
        text = textwrap.fill(text, max(1, _fitting(text, width // 2 + 2)), break_on_hyphens=False)
    return text.replace("$", r"\$")


def labels(names: Iterable[str], width: int = 24, wrap: bool = False) -> list[str]:
    """Return `label` of each name. If that makes two alike, all are numbered."""
    texts = [label(name, width, wrap) for name in names]
    alike = len(set(texts)) < len(texts)
    return [f"{number}. {text}" for number, text in enumerate(texts, 1)] if alike else texts


def font() -> dict[str, Any]:
    """Return the text properties for a user's name."""
    return {"family": [*rcParams["font.family"], *_installed_fonts()]}


@cache
def _installed_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _WIDER_FONTS if name in installed]


def _fitting(text: str, width: int) -> int:
    """Count the leading characters that fit. An East Asian one takes two places."""
    places = (2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
    return sum(used <= width for used in accumulate(places))
