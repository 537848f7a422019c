"""The patients, events or follow-up with which each method reaches a power, for each effect of a study."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import isfinite, sqrt
from typing import Any, get_args

import numpy as np

from efbench.data.sample import MAX_OBSERVATIONS
from efbench.errors import InputError, unknown
from efbench.generate.design import Design, TwoLaws
from efbench.study.execution.runner import Resources, Runner, scratch_runner
from efbench.study.measures.results import StudyResults
from efbench.study.measures.stopping import StoppingReader
from efbench.study.plan import Cell, MethodPlan, Plan
from efbench.study.planning.forecast import first_errors
from efbench.study.planning.search import Answer, Counts, Search, SearchSteps
from efbench.study.planning.timeline import Timeline, timeline_of
from efbench.study.planning.unknowns import Solve, Unknown, unknown_of
from efbench.study.spec.dials import back_on_boundary
from efbench.study.spec.events import events_of
from efbench.study.spec.keys import cell_key
from efbench.study.spec.load import Paths, Study, StudySource, load_study
from efbench.study.spec.nulls import Boundary
from efbench.study.spec.trials import trial_plan
from efbench.study.store.reader import usable, whole_cells
from efbench.study.store.replicates import Span
from efbench.words import notify

_CHECK_REPS = 2000
"""For the power and the size at the answer."""
_INSIDE_THE_NULL = "there is no power to find, for here {}; to size for some other effect, state its `estimand`"
_MOST_FAILING = 0.01
"""Power leaves failures out. Beyond this share, it would no longer be the chance that a real study succeeds."""


@dataclass(frozen=True, eq=False)
class _Question:
    cell: Cell
    design: Design
    null: Design | None
    method: MethodPlan
    unknown: Unknown

    def at(self, value: int) -> Design:
        return self.unknown.applied(value, self.design)


@dataclass(frozen=True)
class _Finding:
    answer: Answer
    note: str | None = None
    """Why there is no answer, or what limits it."""
    reps: int = 0
    failed: int = 0


def sample_size(
    study: StudySource,
    power: float = 0.9,
    *,
    solve: Solve = "patients",
    precision: float = 0.02,
    max_n: int = 20_000,
    jobs: int | None = None,
    plugins: Paths = (),
    scheduler: str | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Find by simulation the size of study at which each method reaches a power.

    Parameters
    ----------
    study : str, path or dict
        A study file, the name of a bundled study, or a dict with a study file's keys.
    power : float
        The power to reach.
    solve : {"patients", "events", "follow-up"}
        What to find. For `patients` the arms keep their ratio, and cells that differ only in total size count as one.
        The other two keep a trial's patients.
    precision : float
        The search ends when its 95% interval reaches this share of the patients or events to either side.
    max_n : int
        The most patients to try in the larger arm.
    jobs : int, optional
        The number of worker processes. By default, one for each core that this process may use.
    plugins : path or list of paths
        Python files that define tests or generators of your own.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    progress : bool
        Say when searches end.

    Returns
    -------
    list of dict
        One for each method and effect. It has `n_x` and `n_y`, the answer's interval, and the `power` and `size` at the
        answer with their errors. Where there is no answer, `note` says why.

    Examples
    --------
    >>> import efbench
    >>> scenario = {"n": 20, "x": {"family": "normal"}, "y": {"shift": 1}}
    >>> (answer,) = efbench.sample_size({"scenarios": [scenario], "methods": ["welch"]}, power=0.9, jobs=1)
    >>> answer["n_x"], answer["n_x_interval"]
    (22, [22, 23])
    """
    resources, loaded = Resources(jobs, scheduler, progress=False), load_study(study, plugins=plugins, smooth=True)
    if not loaded.plan.alpha < power < 1:
        raise InputError(f"power must lie between alpha ({loaded.plan.alpha:g}) and 1, not {power:g}")
    if not 0 < precision < 1:
        raise InputError(f"precision must lie between 0 and 1, not {precision:g}")
    if not 2 <= max_n <= MAX_OBSERVATIONS:
        raise InputError(f"the largest n must be from 2 to {MAX_OBSERVATIONS:,}, not {max_n}")
    if solve not in get_args(Solve):
        raise InputError(unknown("quantity to solve for", solve, get_args(Solve)))
    questions = _questions(loaded, solve, max_n)
    searches = {q: _search(q.unknown, power, precision) for q in questions if not q.cell.interior}
    findings = dict.fromkeys(
        questions, _Finding(Answer(None, None), _INSIDE_THE_NULL.format(loaded.plan.null_in_words))
    )
    with scratch_runner(replace(loaded.workload, designs={}), resources) as runner:
        simulator = _Simulator(runner, loaded.plan)
        for question, answer in _answer(searches, simulator, progress).items():
            findings[question] = _finding(question, searches[question], answer, simulator)
        checked = simulator.check({question: found.answer.n for question, found in findings.items() if found.answer.n})
    return [_record(q, found, checked.get(q), loaded.plan) for q, found in findings.items()]


def _questions(study: Study, solve: Solve, max_n: int) -> list[_Question]:
    plan, designs = study.plan, study.workload.designs
    cells: dict[object, Cell] = {}
    for cell in plan.cells:
        if not cell.on_boundary:
            design = _at_common_size(designs[cell.key]) if solve == "patients" else designs[cell.key]
            cells.setdefault((cell.scenario, repr(cell.parameters), design), cell)
    if not cells:
        raise InputError(
            f"{plan.name} has only null cells, in which {plan.null_in_words}; give y an effect to find a sample size "
            "for, or state the study's estimand and margin"
        )
    questions = []
    for cell in cells.values():
        try:
            sought = unknown_of(designs[cell.key], solve, max_n)
        except InputError as error:
            raise InputError(f"{cell.describe()}: {error}") from None
        null = designs.get(cell.null or "")
        questions += [_Question(cell, designs[cell.key], null, method, sought) for method in plan.methods]
    return questions


def _at_common_size(design: Design) -> Design:
    """Designs that differ only in size then agree. Those with other shares of arms or of events do not."""
    n_x = round(MAX_OBSERVATIONS * design.n_x / (design.n_x + design.n_y))
    return design.resized(n_x, MAX_OBSERVATIONS - n_x)


def _search(sought: Unknown, power: float, precision: float) -> Search:
    limits = sought.limits()
    return Search(power, precision, limits.smallest, limits.largest)


class _Simulator:
    """Runs each design that is tried as a study of one method, with one cell and perhaps its null."""

    def __init__(self, runner: Runner, plan: Plan) -> None:
        self.runner, self.plan = runner, plan
        self._boundary = Boundary(plan.hypothesis, plan.alternative)

    def count(self, requests: list[tuple[_Question, int, int]]) -> list[Counts]:
        """For each question and value, the counts over its first so many replicates."""
        # Only a method whose boundaries come from the null needs that simulated too.
        plans = [self._plan(q, value, reps, q.cell.looks > 1 and not q.method.canonical) for q, value, reps in requests]
        self._run(plans)
        return [self._counts(plan) for plan in plans]

    def check(self, answers: dict[_Question, int]) -> dict[_Question, StudyResults]:
        plans = {q: self._plan(q, value, _CHECK_REPS, with_null=True) for q, value in answers.items()}
        self._run(list(plans.values()))
        return {question: StudyResults(plan, self.runner.store) for question, plan in plans.items()}

    def first_error(self, design: Design, method: str, reps: int) -> str:
        return first_errors(self.runner.store, [Span(cell_key(design, self.plan.seed), (method,), 0, reps)])[method]

    def _plan(self, question: _Question, value: int, reps: int, with_null: bool) -> Plan:
        designs = [question.at(value)]
        if with_null and question.null:
            null = question.unknown.applied(value, question.null)
            designs.append(back_on_boundary(null, self._boundary) if isinstance(null, TwoLaws) else null)
        keyed = {cell_key(design, self.plan.seed): design for design in designs}
        self.runner.schedule.workload.designs.update(keyed)
        null_key = list(keyed)[1] if len(keyed) > 1 else None
        cells = [
            replace(question.cell, key=key, null=null_key, reps=reps, trial=trial_plan(design))
            for key, design in keyed.items()
        ]
        return replace(self.plan, cells=cells, methods=[question.method], baseline=question.method.label)

    def _run(self, plans: list[Plan]) -> None:
        shared: dict[str, dict[str, int]] = defaultdict(dict)
        for cell, (method,), _, reps in (span for plan in plans for span in whole_cells(plan)):
            shared[cell][method] = max(reps, shared[cell].get(method, 0))
        self.runner.fill([
            Span(cell, tuple(method for method, own in methods.items() if own == reps), 0, reps)
            for cell, methods in shared.items()
            for reps in sorted(set(methods.values()))
        ])  # fmt: skip

    def _counts(self, plan: Plan) -> Counts:
        rejections = tests = 0
        spans = whole_cells(plan)
        for stored in StoppingReader(self.runner.store, plan, spans, plan.alpha).read(spans[:1], ["pvalue"]):
            ok = usable(stored)
            rejections += int(np.count_nonzero(ok & (stored["pvalue"] <= plan.alpha)))
            tests += int(np.count_nonzero(ok))
        return rejections, tests


def _answer(searches: dict[_Question, Search], simulator: _Simulator, progress: bool) -> dict[_Question, Answer]:
    """Step all the searches together, so that each round fills every worker."""
    steps: dict[_Question, SearchSteps] = {q: search.run(q.unknown.limits().first) for q, search in searches.items()}
    asked = {question: next(step) for question, step in steps.items()}
    answers: dict[_Question, Answer] = {}
    while asked:
        requests = [(question, n, reps) for question, sizes in asked.items() for n, reps in sizes.items()]
        counts, settled = iter(simulator.count(requests)), len(answers)
        for question, sizes in list(asked.items()):
            try:
                asked[question] = steps[question].send({n: next(counts) for n in sizes})
            except StopIteration as finished:
                answers[question] = finished.value
                del asked[question]
        if progress and len(answers) > settled:
            notify(f"{len(answers)} of {len(steps)} searches done")
    return answers


def _finding(question: _Question, search: Search, answer: Answer, simulator: _Simulator) -> _Finding:
    failed = {n: reps - search.counts[n][1] for n, reps in search.reps.items()}
    near, in_words = search.sizes_near(answer.n) if answer.n else [max(search.reps)], question.unknown.in_words
    share, note = sum(failed[n] for n in near) / sum(search.reps[n] for n in near), None
    if share > _MOST_FAILING or not (answer.n or answer.power_at_largest is not None):
        n = max(near if share else failed, key=lambda n: failed[n] / search.reps[n])
        cause = simulator.first_error(question.at(n), question.method.key, search.reps[n])
        answer = Answer(None, None)
        note = f"{failed[n] / search.reps[n]:.0%} of replicates failed at {in_words(n)}: {cause}"
    elif answer.n is None:
        reached = _with_error(*search.counts[search.largest])
        note = f"the power cannot be reached: it is {reached} at the limit of {in_words(search.largest)}"
    elif answer.interval and answer.interval[1] is None:
        note = "the power hardly rises here, so the interval has no upper end"
    elif answer.n == search.smallest:
        note = f"the power is reached at {in_words(answer.n)}, and no less is tried"
    return _Finding(answer, note, sum(search.reps.values()), sum(failed.values()))


def _with_error(rejections: int, tests: int) -> str:
    rate = rejections / max(tests, 1)
    return f"{rate:.2f} (error {sqrt(rate * (1 - rate) / max(tests, 1)):.3f})"


def _record(question: _Question, found: _Finding, checked: StudyResults | None, plan: Plan) -> dict[str, Any]:
    design = question.at(found.answer.n) if found.answer.n else None
    row = checked.summary.iloc[0].to_dict() if checked else {}
    size, size_error = _known(row.get("size")), _known(row.get("size_mcse"))
    # Twice the binomial variance covers a pooled permutation null as well.
    inflated = size is not None and size > plan.alpha + 1.96 * sqrt(2 * plan.alpha * (1 - plan.alpha) / _CHECK_REPS)
    events, timeline = (events_of(design), timeline_of(design)) if design else (None, None)
    notes = [
        found.note,
        events.shortfall if events else None,
        timeline.caution if timeline else None,
        _why_inflated(question.null, plan) if inflated else None,
        *(note.rstrip(".") for note in (checked.notes if checked else ())),
    ]
    return {
        "scenario": question.cell.scenario,
        **question.cell.parameters,
        "method": question.method.label,
        "n_x": design and design.n_x,
        "n_y": design and design.n_y,
        **question.unknown.interval(found.answer.interval),
        "events": events.expected if events else None,
        **(_course(timeline, row) if plan.has_trials else {}),
        "power": _known(row.get("rejection_rate")),
        "power_mcse": _known(row.get("rejection_mcse")),
        "size": size,
        "size_mcse": size_error,
        "size_inflated": inflated,
        "reps": found.reps,
        "failed": found.failed,
        "note": "; ".join(filter(None, notes)) or None,
    }


def _why_inflated(null: Design | None, plan: Plan) -> str:
    if null is None or null.same_law:
        return "the size is above alpha, so this n is too small for a fair test"
    return f"the size is above alpha where the arms differ but {plan.null_in_words}"


def _course(timeline: Timeline | None, row: dict[str, Any]) -> dict[str, Any]:
    """A trial as it is planned, and then its means when it stops."""
    course: dict[str, Any] = dict.fromkeys(["patients", "accrual", "follow_up", "end"])
    if timeline:
        design, end, accrual = timeline.design, timeline.dates[-1], timeline.accrual_end
        course = {"patients": design.n_x + design.n_y, "accrual": accrual, "follow_up": _known(end - accrual)}
        course |= {"end": _known(end), "events": round(timeline.events[-1])}
    at_stop = {"duration": "duration", "events_at_stop": "events", "enrolled": "enrolled"}
    return course | {key + end: _known(row.get(name + end)) for key, name in at_stop.items() for end in ("", "_mcse")}


def _known(value: float | None) -> float | None:
    return float(value) if value is not None and isfinite(value) else None
