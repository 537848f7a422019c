"""The commands that help to write and to plan a study."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from efbench.cli.studies import Jobs, Plugins, Reps, Scheduler, StudyArgument
from efbench.errors import InputError
from efbench.words import counted, readable

if TYPE_CHECKING:
    from efbench.study.planning.forecast import Forecast

commands = typer.Typer()
_SCHEMA = "study.schema.json"


@commands.command()
def check(study: StudyArgument, reps: Reps = None, plugin: Plugins = None) -> None:
    """Validate a study, list its cells and its trials' expected course, and estimate its run time."""
    from efbench.report.common.escape import one_line
    from efbench.report.study.planning import format_timelines
    from efbench.report.study.terminal import format_cells
    from efbench.study.planning.forecast import forecast
    from efbench.study.spec.load import load_study

    loaded = load_study(study, reps, plugin or ())
    plan, target = loaded.plan, loaded.precision
    length = f"to an error of {target.mcse:g}" if target else f"{plan.cells[0].reps:,} replicates"
    contents = f"{counted(len(plan.cells), 'cell')}, {counted(len(plan.methods), 'method')}"
    print(one_line(f"{plan.name} is valid: {contents}, {length}"))
    print(f"The null hypothesis is that {plan.null_in_words}.\n\n{format_cells(plan)}\n", flush=True)
    if plan.has_trials:
        print(f"{format_timelines(loaded)}\n", flush=True)
    for line in filter(None, [plan.ties_caution, plan.events_caution]):
        print(one_line(line))
    for line in _cost_lines(forecast(loaded)):
        print(one_line(line))


def _cost_lines(cost: "Forecast") -> list[str]:
    from efbench.machine import worker_count

    total, cores = sum(cost.seconds.values()) + cost.drawing_seconds, worker_count()
    return [
        f"Estimated run time: about {_duration(total / cores)} with --jobs {cores}, besides start-up and the report",
        *(f"  {label}: {_duration(seconds)} on one core" for label, seconds in cost.seconds.items()),
        *(f"{label} failed in a short trial: {error}" for label, error in cost.errors.items()),
    ]


def _duration(seconds: float) -> str:
    size, unit = next(pair for pair in ((86_400, "days"), (3600, "h"), (60, "min"), (0, "s")) if seconds >= 2 * pair[0])
    return f"{float(f'{seconds / (size or 1):.2g}'):g} {unit}"


@commands.command()
def samplesize(
    study: StudyArgument,
    power: Annotated[float, Option(metavar="P", help="The power to reach.")] = 0.9,
    solve: Annotated[str, Option(metavar="WHAT", help="patients, or a trial's events or follow-up.")] = "patients",
    precision: Annotated[float, Option(metavar="SHARE", help="The interval's half-width, as a share of n.")] = 0.02,
    max_n: Annotated[int, Option(metavar="N", help="The most to try in the larger arm.")] = 20_000,
    as_json: Annotated[bool, Option("--json", help="Print a list with one object per cell and method.")] = False,
    jobs: Jobs = None,
    plugin: Plugins = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the patients, events or follow-up that reach a power."""
    from efbench.report.study.planning import format_sizes
    from efbench.study.planning.samplesize import sample_size

    settings: dict[str, Any] = {"solve": solve, "precision": precision, "max_n": max_n}
    records = sample_size(study, power, jobs=jobs, plugins=plugin or (), scheduler=scheduler, **settings)
    print(json.dumps(records, indent=2) if as_json else format_sizes(records, power, solve))


@commands.command()
def new(name: Annotated[Path, Argument(metavar="NAME", help="The study's name, or its file's.")]) -> None:
    """Write a commented study to edit, and a schema for your editor."""
    from importlib.resources import files

    from efbench.files import write_whole
    from efbench.owned import OwnedFiles
    from efbench.study.spec.schema import study_schema

    path = name if name.suffix in (".yaml", ".yml") else Path(f"{name}.yaml")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already; choose another name")
    template = files("efbench.study.spec").joinpath("template.yaml").read_text(encoding="utf-8")
    (schema,) = OwnedFiles(path.parent, "schema").write({_SCHEMA: json.dumps(study_schema(), indent=1)}).values()
    text = template.replace(_SCHEMA, schema.name).replace("NAME", json.dumps(readable(path.stem), ensure_ascii=False))
    write_whole(path, text.encode())  # It is the user's from now on, so it is in no record.
    print(f"Wrote {path}. Edit it, then try it with `efbench check` and run it with `efbench run`.")


@commands.command()
def schema() -> None:
    """Print the JSON Schema of study files."""
    from efbench.study.spec.schema import study_schema

    print(json.dumps(study_schema(), indent=1))


@commands.command("list")
def list_(plugin: Plugins = None) -> None:
    """List the bundled studies and scenarios, the methods and the models."""
    import shutil
    import textwrap

    from efbench.report.common.escape import one_line
    from efbench.study.spec.catalogue import catalogue

    sections, width = catalogue(plugin or ()), max(60, shutil.get_terminal_size((120, 0)).columns)
    indent = 4 + max(len(name) for entries in sections.values() for name in entries)
    for heading, entries in sections.items():
        print(heading)
        for name, about in entries.items():
            print(textwrap.fill(one_line(f"  {name:<{indent - 2}}{about}"), width, subsequent_indent=" " * indent))
        print()
