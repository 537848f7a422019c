"""The command that tests a data file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from efbench.cli.data_options import DataOptions, with_data_options
from efbench.errors import InputError
from efbench.owned import OwnedFiles

commands = typer.Typer()

AlternativeOption = Annotated[
    Literal["two-sided", "less", "greater"], typer.Option(help="less means that X tends to be smaller.")
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="Seeds the methods that draw random numbers.")]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="[METHOD.]OPTION=VALUE", help="A method's option, as in a study file. Repeatable."),
]
PluginOption = Annotated[list[Path] | None, typer.Option(metavar="FILE.py", help="Load your own methods. Repeatable.")]


@commands.command()
@with_data_options
def compare(
    data: DataOptions,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. By default, a panel that suits the censoring.")
    ] = None,
    alternative: AlternativeOption = "two-sided",
    margin: Annotated[
        float | None, typer.Option(metavar="VALUE", help="The estimand's value under the null, such as a hazard ratio.")
    ] = None,
    settings: SettingsOption = None,
    seed: SeedOption = 1,
    plugin: PluginOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and the arms to stderr.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Draw the density and the scores that adaptive-dpm learns.")
    ] = None,
) -> None:
    """Test whether one arm of a data file tends to be larger."""
    from efbench.analysis.panel import default_panel, describe_arms, run_panel, share_out
    from efbench.report.comparison import arms_lines, as_json, verdict_lines
    from efbench.report.description import description_lines

    data.check_alternative(alternative)
    if plot:
        _check_plot(plot, method or ())
    if plugin:
        from efbench.plugins import load_plugins

        load_plugins(plugin)
    arms = data.read()
    options = parse_settings(settings or ()) | ({} if margin is None else {"margin": margin})
    methods = share_out(options, method or default_panel(arms, margin="margin" in options))
    verdicts = run_panel(arms, methods, alternative, seed)
    both = describe_arms(arms, verdicts)
    print(*arms_lines(arms), "", *description_lines(arms, both), sep="\n", file=sys.stderr if json else sys.stdout)
    print(as_json(verdicts, arms.labels, both) if json else "\n".join(["", *verdict_lines(verdicts, arms.labels)]))
    if plot:
        from efbench.analysis.learned import learn_scores
        from efbench.report.learned import scores_svg

        svg = scores_svg(learn_scores(arms.x, arms.y, strata=arms.strata, rng=seed), arms.labels)
        print(f"Wrote {OwnedFiles.around(plot).write({plot.name: svg})[plot.name]}", file=sys.stderr)


def _check_plot(path: Path, methods: Sequence[str]) -> None:
    if "adaptive-dpm" not in methods:
        raise InputError("--plot draws what adaptive-dpm learns; add --method adaptive-dpm")
    if path.suffix.lower() != ".svg" or path.is_dir():
        raise InputError(f"--plot {path}: name a file that ends in .svg")
    OwnedFiles.around(path).check()


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    return dict(map(_parse_setting, settings))


def _parse_setting(setting: str) -> tuple[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    key, equals, value = setting.partition("=")
    if not equals or not value.strip():
        raise InputError(f"--set {setting!r}: write it as OPTION=VALUE, such as horizon=365")
    try:
        return key.strip(), YAML(typ="safe").load(value)
    except (YAMLError, ValueError, AssertionError):
        raise InputError(f"--set {setting!r}: the value is not valid YAML") from None
