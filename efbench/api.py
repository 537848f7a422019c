"""Run a study and write its outputs, or open a stored one: the steps that need both `study` and `report`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from efbench.errors import InputError
from efbench.report.study.outputs import StudyOutputs
from efbench.study.execution import precision
from efbench.study.execution.runner import Resources, Runner
from efbench.study.measures.results import StudyResults
from efbench.study.plan import Plan, shard_range
from efbench.study.spec.fields import Precision
from efbench.study.spec.layout import LayoutSource, with_layout_from
from efbench.study.spec.load import Paths, Study, StudySource, load_study
from efbench.study.store.folder import PLAN_FILE, claim, earlier_plan, load_plan, locked, plan_json, save_plan
from efbench.study.store.reader import whole_cells
from efbench.study.store.replicates import Span, Store
from efbench.words import notify


def run_study(
    study: StudySource,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    reps: int | None = None,
    plugins: Paths = (),
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = True,
    retry_failed: bool = False,
) -> StudyResults:
    """Run a simulation study. It computes only what its results folder lacks.

    Parameters
    ----------
    study : str, path or dict
        A study file, the name of a bundled study, or a dict with a study file's keys.
    out : str or path, optional
        The results folder. By default, `results/NAME`.
    jobs : int, optional
        The number of worker processes. By default, one for each core that this process may use.
    reps : int, optional
        The replicates per cell, in place of the study's own.
    plugins : path or list of paths
        Python files that define tests or generators of your own.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    report : bool
        Write the HTML report, with its tables and figures. `summary.csv` is always written.
    progress : bool
        Show the run's progress.
    retry_failed : bool
        Run again the replicates that are stored as failed.

    Returns
    -------
    StudyResults

    Raises
    ------
    InputError
        If the study has a mistake. The message gives its line in a file, or its key in a dict.

    Examples
    --------
    >>> import efbench
    >>> scenario = {"n": 20, "x": {"family": "normal"}, "y": {"shift": 1}}
    >>> study = {"name": "shift", "reps": 5000, "scenarios": [scenario], "methods": ["welch", "wilcoxon"]}
    >>> results = efbench.run_study(study, jobs=1, report=False)
    >>> results.summary[["method", "is_null", "rejection_rate"]].round(2)
         method  is_null  rejection_rate
    0     welch     True            0.05
    1  wilcoxon     True            0.05
    2     welch    False            0.87
    3  wilcoxon    False            0.85
    """
    resources = Resources(jobs, scheduler, progress)
    loaded = load_study(study, reps, plugins)
    folder = _folder(out, loaded.plan)
    plan = precision.first_stage(loaded.plan, loaded.precision) if loaded.precision else loaded.plan
    claim(folder, plan)
    with locked(folder, "1-of-1"):
        outputs, runner = StudyOutputs(folder), Runner(loaded.workload, folder, resources, retry_failed)
        results = _run_stage(runner, plan, outputs)
        if loaded.precision:
            results = _refine(runner, results, loaded.precision, outputs)
        outputs.write(results, report)
    return results


def _take_up(plan: Plan, runner: Runner, outputs: StudyOutputs) -> Plan:
    """Make `plan` the folder's own. Outputs that it outdates go first, since the run may never get to replace them."""
    earlier = earlier_plan(outputs.folder)
    if earlier and not runner.store.has_origins:  # The plan is all that says what computed those replicates.
        plan = replace(plan, versions=earlier.versions)
    if outputs.exist and (earlier is None or _design(earlier) != _design(plan) or runner.pending(whole_cells(plan))):
        outputs.clear()
    save_plan(outputs.folder, plan)
    return plan


def _design(plan: Plan) -> bytes:
    """All but the numbers of replicates, which a run to a precision raises in stages."""
    return plan_json(precision.with_reps(plan, dict.fromkeys(plan.reps, 0)))


def _run_stage(runner: Runner, plan: Plan, outputs: StudyOutputs) -> StudyResults:
    plan = _take_up(plan, runner, outputs)
    runner.fill(whole_cells(plan))
    return StudyResults(plan, runner.store)


def _refine(runner: Runner, results: StudyResults, target: Precision, outputs: StudyOutputs) -> StudyResults:
    while plan := precision.next_stage(results, target):
        results = _run_stage(runner, plan, outputs)
    if short := precision.shortfalls(results, target):
        notify(f"{len(short):,} cells stopped at max_reps ({target.max_reps:,}) with an error above {target.mcse:g}")
    return results


def run_shard(
    study: Study, out: Path | None, shard: str, resources: Resources, report: bool, retry_failed: bool = False
) -> StudyResults | None:
    """Run the part `I/N` of every cell's replicates. The shard that completes a folder writes its report."""
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)
    number, count = map(int, match.groups()) if match else (0, 0)
    if not 1 <= number <= count:
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/10, not {shard!r}")
    if study.precision:
        raise InputError("a shard cannot see the others' results, so it cannot run to a precision; give --reps")
    plan, folder = replace(study.plan, shards=count), _folder(out, study.plan)
    claim(folder, plan)
    with locked(folder, f"{number}-of-{count}"):
        outputs, runner = StudyOutputs(folder), Runner(study.workload, folder, resources, retry_failed)
        plan = _take_up(plan, runner, outputs)
        whole = whole_cells(plan)
        runner.fill([Span(cell, methods, *shard_range(reps, number, count)) for cell, methods, _, reps in whole], whole)
    runner.store.refresh()
    if runner.store.missing(whole):
        notify(f"shard {number}/{count} is done; when all are, merge them with `efbench report DIR...`")
        return None
    results = StudyResults(plan, runner.store)
    outputs.write(results, report)
    return results


def _folder(out: str | Path | None, plan: Plan) -> Path:
    # A study's name is text, and must not lead out of results/.
    return (
        Path("results", re.sub(r"[^\w.-]+", "-", plan.name).strip(".-")[:100] or "study") if out is None else Path(out)
    )


def load_results(*folders: str | Path, alpha: float | None = None, layout: LayoutSource | None = None) -> StudyResults:
    """Open the results that a study has stored.

    Parameters
    ----------
    *folders : str or path
        A results folder, or several folders of one study, which are merged.
    alpha : float, optional
        The level at which tests reject, in place of the study's own.
    layout : dict, str or path, optional
        In place of the study's `report`: a dict with the same keys, or a file that holds them.

    Returns
    -------
    StudyResults

    Examples
    --------
    >>> import efbench
    >>> scenario = {"n": 20, "x": {"family": "normal"}, "y": {"shift": 1}}
    >>> study = {"name": "shift", "reps": 5000, "scenarios": [scenario], "methods": ["welch", "wilcoxon"]}
    >>> results = efbench.run_study(study, jobs=1, report=False)
    >>> strict = efbench.load_results("results/shift", alpha=0.01)
    >>> print((strict.summary.rejection_rate < results.summary.rejection_rate).all())
    True
    """
    if not folders:
        raise InputError("name a results folder")
    paths = [Path(folder) for folder in folders]
    plan = _merged_plan(paths)
    return StudyResults(plan if layout is None else with_layout_from(plan, layout), Store(paths), alpha)


def report_results(
    folders: Sequence[Path], alpha: float | None, out: Path | None, layout: Path | None = None
) -> StudyResults:
    """Write the summary and the report of stored results into `out`, or else into the first of their folders."""
    results, out = load_results(*folders, alpha=alpha, layout=layout), out or folders[0]
    if (out / PLAN_FILE).exists():
        _merged_plan([*folders, out])  # refuses another study's folder
    StudyOutputs(out).write(results, report=True, afresh=True)
    return results


def _merged_plan(folders: Sequence[Path]) -> Plan:
    first, *others = plans = [load_plan(folder) for folder in folders]
    for folder, plan in zip(folders[1:], others, strict=True):
        for what, theirs, ours in (
            ("cells or seed", plan.reps, first.reps),
            ("methods", plan.method_keys, first.method_keys),
        ):
            if set(theirs) != set(ours):
                raise InputError(f"{folder} and {folders[0]} hold different studies: they differ in their {what}")
    every = [plan.reps for plan in plans]
    return precision.with_reps(first, {cell: max(reps[cell] for reps in every) for cell in every[0]})
