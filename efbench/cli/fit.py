"""The command that fits a Bayesian model to a data file."""

import shlex
import sys
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from efbench.cli.analysis import SeedOption
from efbench.cli.data_options import DataOptions, with_data_options
from efbench.errors import InputError
from efbench.words import notify

commands = typer.Typer()
_BYTES_PER_DRAW = 10_000
"""The least that a report was measured to need, most of it for the curves of each draw."""


@commands.command()
@with_data_options
def fit(
    data: DataOptions,
    model: Annotated[str, Option(metavar="NAME", help="Such as ef-dpm or sp-dpm; `efbench list` names them all.")],
    out: Annotated[Path, Option(metavar="DIR", help="For report.html, summary.json, draws.nc and the figures.")],
    transform: Annotated[
        Literal["log", "none", "auto"] | None, Option(help="By default log or none, or auto if those leave outliers.")
    ] = None,
    prior: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML or JSON prior, on the transformed scale.")
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COL", help="For a model that takes them. Repeatable.")
    ] = None,
    at: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Describe this subject, not the mean one. Repeatable.")
    ] = None,
    horizon: Annotated[
        float | None, Option(metavar="T", help="Restricts the precedence; by default where follow-up ends.")
    ] = None,
    level: Annotated[
        float, Option(min=0.01, max=0.999, metavar="P", help="The coverage of intervals and bands.")
    ] = 0.95,
    label: Annotated[str | None, Option(metavar="TEXT", help="The outcome's name in figures.")] = None,
    chains: Annotated[int, Option(metavar="N", help="The number of chains.")] = 4,
    draws: Annotated[int | None, Option(metavar="N", help="Per chain; by default, sample until they mix.")] = None,
    thin: Annotated[int, Option(metavar="N", help="Sweeps per draw.")] = 1,
    seed: SeedOption = 1,
    side_by_side: Annotated[bool, Option(help="Also fit the other mixtures, and compare the models.")] = True,
) -> None:
    """Fit a Bayesian model to a data file, and write its report."""
    from efbench.analysis.fit import Settings, analyse
    from efbench.machine import check_memory
    from efbench.owned import OwnedFiles
    from efbench.report.common.escape import one_line
    from efbench.report.comparison import arms_lines
    from efbench.report.fit.files import REPORT
    from efbench.report.fit.page import description, findings, fit_files
    from efbench.report.unrecorded import adopt_fit

    if horizon is not None and not isfinite(horizon):
        raise InputError("--horizon must be a finite number")
    if data.strata:
        raise InputError("the Bayesian models have no strata; adjust with --covariate, or fit one stratum with --where")
    settings = Settings(
        model=model,
        transform=transform,
        prior=_read_prior(prior) if prior else {},
        at=dict(map(_read_value, at or ())),
        horizon=horizon,
        level=level,
        chains=chains,
        draws=draws,
        thin=thin,
        seed=seed,
        side_by_side=side_by_side,
        arms_named=data.x is not None or data.y is not None,
    )
    check_memory(
        chains * (draws or 0) * _BYTES_PER_DRAW, f"--draws {draws}: the draws and the curves of {chains} chains"
    )
    outputs = OwnedFiles(out, "fit", REPORT)
    adopt_fit(outputs)
    outputs.check()
    arms = data.read(covariate or ())
    analysis = analyse(arms, settings)
    outcome = label or data.value or "value"
    command = shlex.join(["efbench", *sys.argv[1:]])
    outputs.write(fit_files(analysis, outcome=outcome, data=arms_lines(arms), command=command))
    print(*arms_lines(arms), "", description(analysis), "", sep="\n")
    for line in (*findings(analysis), *(f"Warning: {warning}" for warning in analysis.warnings)):
        print(one_line(line))
    notify(f"wrote {out / REPORT}")


def _read_prior(path: Path) -> dict[str, Any]:
    from efbench.io.document import Document, read_text

    return dict(Document.parse(path, read_text(path)).value)


def _read_value(setting: str) -> tuple[str, float]:
    name, _, text = setting.rpartition("=")
    try:
        if name and isfinite(value := float(text)):
            return name.strip(), value
    except ValueError:
        pass
    raise InputError(f"--at {setting!r}: write it as COL=NUMBER, or for a category as COL=LEVEL=1")
