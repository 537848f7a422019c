"""Legends that stand clear of the data, on axes that may be the user's."""

from collections.abc import Sequence
from math import ceil
from typing import cast

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Affine2DBase, ScaledTranslation

_ROOM = "room for the legend"


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    return ax


def legend_above(ax: Axes, handles: Sequence[Artist]) -> None:
    """Between the axes and their title, in as many columns as fit."""
    for earlier in [child for child in ax.child_axes if child.get_label() == _ROOM]:
        earlier.remove()
    if not handles:
        return
    labels = [str(handle.get_label()) for handle in handles]
    em = FontProperties(size=matplotlib.rcParams["legend.fontsize"]).get_size_in_points() / 72
    widths = [em * (3.3 + 0.55 * max(map(len, label.split("\n")))) for label in labels]
    room = 1.1 * ax.bbox.width / ax.figure.dpi
    lines = 1 if sum(widths) <= room else ceil(len(handles) / max(1, int(room / max(widths))))
    spacing = {"borderaxespad": 0.2, "borderpad": 0.1, "columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.3}
    columns = ceil(len(handles) / lines)
    ax.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, frameon=False, **spacing)
    # A title rises above inset axes, but takes no notice of a legend.
    height = 1.35 * em * lines * max(label.count("\n") + 1 for label in labels)
    from_the_top = ax.figure.dpi_scale_trans + ScaledTranslation(0.5, 1, cast(Affine2DBase, ax.transAxes))
    ax.inset_axes((0, 0, 0.01, height), transform=from_the_top, label=_ROOM).set_axis_off()
