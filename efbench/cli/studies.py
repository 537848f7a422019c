"""The commands that run and report studies."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

commands = typer.Typer()

Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or the name of a bundled study.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes; by default, one per available core.")]
Reps = Annotated[int | None, Option(metavar="N", help="Replicates per cell, in place of the study's.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="A file of your methods or generators.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


@commands.command()
def run(
    study: Study,
    out: Annotated[Path | None, Option(metavar="DIR", help="The results folder; by default, results/NAME.")] = None,
    jobs: Jobs = None,
    reps: Reps = None,
    plugin: Plugins = None,
    scheduler: Scheduler = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run only the I-th of N equal parts.")] = None,
    report: Annotated[bool, Option(help="Write report.html with its tables and figures.")] = True,
) -> None:
    """Run a study, or go on with one."""
    from efbench.study.load import load_study
    from efbench.study.run import run_shard, run_study
    from efbench.study.runner import Resources

    if shard is None:
        print(run_study(study, out, jobs=jobs, reps=reps, plugins=plugin or (), scheduler=scheduler, report=report))
    elif results := run_shard(load_study(study, reps, plugin or ()), out, shard, Resources(jobs, scheduler), report):
        print(results)


@commands.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Results folders, such as a study's shards.")],
    alpha: Annotated[float | None, Option(metavar="A", help="The level; by default, the study's.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write; by default, the first folder.")] = None,
) -> None:
    """Write summary.csv and the report from stored results."""
    from efbench.study.run import load_results, write_outputs

    results = load_results(*folders, alpha=alpha)
    write_outputs(results, out or folders[0], report=True)
    print(results)
