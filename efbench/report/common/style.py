"""The look that all figures share, and their way into a page and into files.

Build a figure inside `with styled():`, pass users' text through `figure_text`, and hand the figure to `publish`.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from efbench.owned import Files

WIDTH = 7.2
"""Inches: a journal's full text width."""
CHARACTER = 0.062
"""The width of an average character, in inches."""
# Okabe and Ito's colours without the yellow, then some of Paul Tol's muted ones. Markers repeat the distinction.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#222222", "#e69f00",
    "#56b4e9", "#882255", "#332288", "#999933", "#888888", "#117733",
)  # fmt: skip
MARKERS = ("o", "s", "^", "v", "D", "P", "X", "<", ">", "p", "h")
ARM_COLOURS = PALETTE[:2]
GREY, LIGHT_GREY, ALARM = "#666666", "#e4e4e4", "#b2182b"
_HOME = ("ef-dp", "ef-dpm", "sp-dpm", "so-dpm", "wilcoxon", "logrank")
_SETTINGS: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8,
    "grid.color": LIGHT_GREY,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.fonttype": "none",
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("labelsize", 7.5), ("major.width", 0.6))},
}


@dataclass(frozen=True)
class Pen:
    colour: str
    marker: str


@dataclass(frozen=True)
class Picture:
    """A figure for the `figure` macro of a page."""

    name: str
    svg: Markup
    caption: str
    files: Files
    """It as SVG and PDF, by their paths beside the page."""


def method_pens(labels: Sequence[str]) -> dict[str, Pen]:
    """The main methods look the same in every report; the others take the free pens in order."""
    taken = {label: _HOME.index(label) for label in labels if label in _HOME}
    free = (slot for slot in count() if slot not in taken.values())
    slots = {label: taken[label] if label in taken else next(free) for label in labels}
    return {label: Pen(PALETTE[slot % len(PALETTE)], MARKERS[slot % len(MARKERS)]) for label, slot in slots.items()}


@contextmanager
def styled() -> Iterator[None]:
    """Our settings in place of the user's, for as long as a figure is built and saved."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def inline_svg(figure: Figure, name: str) -> Markup:
    """For a page. `name` must be unique in the page, since it keeps the figures' ids apart."""
    return _inline(_svg(figure, name))


def publish(figure: Figure, name: str, caption: str, title: str | None = None) -> Picture:
    """The same bytes for the same figure. `title` goes into the files' properties, and is not drawn."""
    svg, pdf = _svg(figure, name, title), io.BytesIO()
    figure.set_layout_engine("none")  # the first drawing settled the layout
    with styled():
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Title": title or name})
    return Picture(name, _inline(svg), caption, {f"figures/{name}.svg": svg, f"figures/{name}.pdf": pdf.getvalue()})


def _svg(figure: Figure, name: str, title: str | None = None) -> str:
    text, blank = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with styled(), matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(text, format="svg", metadata=blank | {"Title": title or name})
    return text.getvalue()


def _inline(svg: str) -> Markup:
    """Without the prolog and properties, the groups' ids, which every figure repeats, and digits no screen shows."""
    svg = re.sub(r"<title>.*?</title>|<metadata>.*?</metadata>", "", svg, count=2, flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r"<(?:path|use) [^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), svg)
    return Markup(re.sub(r"\s*\n\s*", " ", svg))
