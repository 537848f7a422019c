"""The commands that run and report studies."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from efbench.errors import InputError

commands = typer.Typer()

StudyArgument = Annotated[str, Argument(metavar="STUDY", help="A study file, or the name of a bundled study.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes; by default, one per available core.")]
Reps = Annotated[int | None, Option(metavar="N", help="Replicates per cell, in place of the study's.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="A file of your methods or generators.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


@commands.command()
def run(
    study: StudyArgument,
    out: Annotated[Path | None, Option(metavar="DIR", help="The results folder; by default, results/NAME.")] = None,
    jobs: Jobs = None,
    reps: Reps = None,
    plugin: Plugins = None,
    scheduler: Scheduler = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run only the I-th of N equal parts.")] = None,
    report: Annotated[bool, Option(help="Write report.html with its tables and figures.")] = True,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run the stored failures again.")] = False,
) -> None:
    """Run a study, or go on with one."""
    from efbench.api import run_shard, run_study
    from efbench.study.execution.runner import Resources
    from efbench.study.spec.load import load_study

    settings: dict[str, Any] = {"report": report, "retry_failed": retry_failed}
    if shard is None:
        print(run_study(study, out, jobs=jobs, reps=reps, plugins=plugin or (), scheduler=scheduler, **settings))
        return
    if results := run_shard(load_study(study, reps, plugin or ()), out, shard, Resources(jobs, scheduler), **settings):
        print(results)


@commands.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Results folders, such as a study's shards.")],
    alpha: Annotated[float | None, Option(metavar="A", help="The level; by default, the study's.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write; by default, the first folder.")] = None,
    layout: Annotated[Path | None, Option(metavar="FILE", help="Names and layout, in place of the study's.")] = None,
) -> None:
    """Write summary.csv and the report from stored results."""
    from efbench.api import report_results

    print(report_results(folders, alpha, out, layout))


@commands.command()
def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    cell: Annotated[str | None, Option(metavar="C", help="The cell's number, or its key in summary.csv.")] = None,
    replicate: Annotated[int | None, Option(metavar="R", help="The replicate's number, from 0.")] = None,
    method: Annotated[list[str] | None, Option(metavar="LABEL", help="Show only this method.")] = None,
    data: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the data here, not to stdout.")] = None,
    look: Annotated[int | None, Option(metavar="K", help="Give a trial's data at this look, not the last.")] = None,
    rerun: Annotated[bool, Option("--rerun", help="Run the methods again, in place of stored results.")] = False,
    plugin: Plugins = None,
) -> None:
    """Show one replicate's results and data, or list the cells and failures."""
    from efbench.owned import OwnedFiles
    from efbench.plugins import load_plugins
    from efbench.report.study.terminal import format_cells, format_failures, format_replicate
    from efbench.study.execution.replay import Replay, data_table

    load_plugins(plugin or ())
    stored = Replay(folder, method or [])
    if cell is None and replicate is None:
        print(f"{format_cells(stored.plan)}\n\n{format_failures(stored.failures(limit=20))}")
        return
    if cell is None or replicate is None:
        raise InputError("give both --cell and --replicate, or neither to list the cells and the failures")
    chosen = stored.cell(cell)
    looks, errors = stored.draw(chosen, replicate)
    results = stored.rerun(chosen, replicate, looks, errors) if rerun else stored.stored(chosen, replicate)
    print(format_replicate(chosen, replicate, results))
    if errors:
        return
    text = data_table(looks, look).to_csv(index=False, lineterminator="\n")
    if data:
        OwnedFiles.around(data).write({data.name: text})
    print(f"The data are in {data}.\n" if data else text, end="")
