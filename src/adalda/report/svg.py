"""A plot as SVG that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style as matplotlib_style
from matplotlib.figure import Figure

from adalda.evaluation import Evaluation
from adalda.report.style import INK, MUTED

_SETTINGS = {
    # Text stays text, so the browser finds a font for any script, and readers can search it.
    "svg.fonttype": "none",
    "font.size": 8.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextmanager
def drawn(
    plot: Callable[..., Any], result: Evaluation, width: float, height: float
) -> Iterator[Figure]:
    """Give the plot at this size in inches, within the settings that saving it needs."""
    settings = _SETTINGS | {"svg.hashsalt": plot.__name__, "pdf.fonttype": 42}
    with matplotlib_style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        plot(result, figure.add_subplot())
        yield figure


def draw(plot: Callable[..., Any], result: Evaluation, width: float, height: float) -> str:
    """Return the plot as SVG. The same input gives the same text."""
    with drawn(plot, result, width, height) as figure:
        figure.savefig(file := io.StringIO(), format="svg", dpi=200, metadata=_NO_METADATA)
    text = file.getvalue()
    # A page needs no prologue or namespaces, and each figure numbers its groups from 1.
    text = re.sub(r' xmlns(:\w+)?="[^"]*"', "", text[text.index("<svg") :], count=2)
    return re.sub(r'<g id="[^"]*"', "<g", text)
