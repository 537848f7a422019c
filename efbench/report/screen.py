"""The picture of a screen: effect against evidence, and the p-values against those of no effect."""

import io

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from efbench.estimands.contract import Estimand
from efbench.report.common.escape import figure_text, one_line
from efbench.report.common.style import GREY, PALETTE, WIDTH, styled

_NAMED = 5
_EVIDENCE = "−log₁₀ p"


def screen_svg(table: pd.DataFrame, estimand: Estimand | None, labels: tuple[str, str], fdr: float) -> bytes:
    tested = table[table.status == "ok"]
    evidence, found = -np.log10(np.maximum(tested.pvalue.to_numpy(), 1e-300)), tested.discovery.to_numpy()
    effect = tested.estimate if estimand else tested.statistic
    x, y = (one_line(label)[:24] for label in labels)
    with styled():
        figure = Figure(figsize=(WIDTH, 3.4), layout="constrained")
        volcano, quantiles = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        expected = -np.log10((np.arange(len(tested)) + 0.5) / max(len(tested), 1))
        for axes, across in ((volcano, effect.to_numpy()), (quantiles, expected)):
            _scatter(axes, across[~found], evidence[~found], "#999999", f"{(~found).sum():,} others")
            _scatter(axes, across[found], evidence[found], PALETTE[1], f"{found.sum():,} discovered at FDR {fdr:g}")
        quantiles.axline((0, 0), slope=1, color=GREY, linewidth=0.6, linestyle="--")
        quantiles.set(xlabel=f"{_EVIDENCE} expected with no effect")
        name = estimand.describe(x, y) if estimand else f"Statistic, {y} against {x}"
        volcano.set(xlabel=figure_text(name), ylabel=_EVIDENCE)
        _name_the_first(volcano, list(zip(tested.feature, effect, evidence, strict=True))[: min(_NAMED, found.sum())])
        figure.legend(*quantiles.get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=2)
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=200)
    return svg.getvalue()


def _scatter(axes: Axes, across: np.ndarray, evidence: np.ndarray, colour: str, label: str) -> None:
    axes.scatter(across, evidence, s=7, color=colour, linewidths=0, label=label, rasterized=across.size > 2000)


def _name_the_first(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """Stacked in the middle, where a volcano is empty, so that no two names collide."""
    for rank, (name, effect, evidence) in enumerate(points):
        axes.annotate(
            figure_text(one_line(name)[:28]),
            (effect, evidence),
            (0.5, 0.96 - 0.065 * rank),
            textcoords="axes fraction",
            ha="center",
            fontsize=7,
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.4},
        )
