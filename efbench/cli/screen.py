"""The command that tests every feature of a wide table."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from efbench.cli.analysis import AlternativeOption, PluginOption, SeedOption, SettingsOption, parse_settings
from efbench.cli.data_options import GroupOptions, with_data_options
from efbench.errors import InputError
from efbench.words import joined

commands = typer.Typer()
_SHOWN = 10


@commands.command()
@with_data_options
def screen(
    data: GroupOptions,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The ranked table; the plot goes beside it, as SVG.")],
    groups: Annotated[
        str | None, typer.Option(metavar="FILE", help="A second file, with each subject's name and --group.")
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="The test for every feature.")] = "ef-dpm",
    fdr: Annotated[float, typer.Option(metavar="RATE", help="The false discovery rate to hold.")] = 0.05,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Only these columns; * matches any text. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Numeric columns that are no features. Repeatable.")
    ] = None,
    alternative: AlternativeOption = "two-sided",
    settings: SettingsOption = None,
    seed: SeedOption = 1,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers; by default one per core.")] = None,
    plugin: PluginOption = None,
) -> None:
    """Test every feature of a table, controlling the false discovery rate."""
    from efbench.analysis import screening
    from efbench.analysis.panel import share_out
    from efbench.analysis.screen_rows import shared_censoring
    from efbench.methods.registry import make_method, method_class
    from efbench.owned import OwnedFiles
    from efbench.plugins import load_plugins
    from efbench.report.common.escape import one_line, results_csv
    from efbench.report.comparison import reading_lines
    from efbench.report.screen import screen_svg

    data.check_alternative(alternative)
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in .csv")
    if out.exists() and any(file and Path(file).exists() and out.samefile(file) for file in (data.file, groups)):
        raise InputError(f"--out {out} is the data file")
    outputs = OwnedFiles.around(out)
    outputs.check()
    load_plugins(plugin or ())
    options = share_out(parse_settings(settings or ()), [method])[method]
    read = data.read_features(groups, feature or (), exclude or ())
    skipped = [f"Not a feature: {one_line(name)}, as {reason}." for name, reason in read.skipped.items()]
    untested = [one_line(f"Not tested: {name}: {own.problem}") for name, own in read.items() if own.problem]
    if len(untested) > _SHOWN:
        untested[_SHOWN:] = [f"Not tested: {len(untested) - _SHOWN:,} more, which the table lists."]
    testing = f"Testing {len(read):,} features with {method}."
    print(*reading_lines(read.left_out, read.notes), *skipped, *untested, testing, sep="\n", file=sys.stderr)

    table = screening.screen(read, method, alternative=alternative, fdr=fdr, jobs=jobs, rng=seed, **options)
    kind = method_class(method)
    estimand = kind.estimand_on(shared_censoring(read, kind)) if table.estimate.notna().any() else None
    if "estimand" in table:  # Only estimates of one kind can share an axis.
        kinds = [effect for effect in make_method(method).effects if (table.estimand == effect.label).any()]
        estimand = kinds[0] if len(kinds) == 1 else None
    svg = screen_svg(table, estimand, read.labels, fdr)
    written = outputs.write({out.name: results_csv(table, digits=6), out.with_suffix(".svg").name: svg})

    top = (
        table.filter(["feature", "estimand", "estimate", "lower", "upper", "median_ratio", "pvalue", "qvalue"])
        .head(_SHOWN)
        .dropna(axis=1, how="all")
    )
    statuses = ", ".join(f"{count:,} {status}" for status, count in table.status.value_counts().items())
    print(f"X is {one_line(read.labels[0])} and Y is {one_line(read.labels[1])}. Tests: {statuses}.")
    print(f"Discoveries at a false discovery rate of {fdr:g}: {table.discovery.sum():,}.\n")
    print(top.assign(feature=top.feature.map(one_line)).to_string(index=False, float_format="{:.3g}".format))
    print(f"\nWrote {joined(map(str, written.values()))}")
