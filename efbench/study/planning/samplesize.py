"""The smallest sample size at which each method reaches a power, for each effect of a study."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from efbench.data.sample import MAX_OBSERVATIONS
from efbench.errors import InputError
from efbench.generate.design import Design
from efbench.study.execution.runner import Resources, Runner, scratch_runner
from efbench.study.plan import Cell, MethodPlan
from efbench.study.planning.events import events_of
from efbench.study.planning.forecast import first_errors
from efbench.study.planning.search import Answer, Counts, Search, SearchSteps
from efbench.study.spec.keys import cell_key
from efbench.study.spec.load import Paths, Study, StudySource, load_study
from efbench.study.store.reader import Reader, usable
from efbench.study.store.replicates import Span
from efbench.words import notify

_NULL_REPS = 2000
_INSIDE_THE_NULL = "the power cannot be reached: the effect goes the other way, so the null hypothesis is true"
_MOST_FAILING = 0.01
"""Power leaves failures out. Beyond this share, it would no longer be the chance that a real study succeeds."""


@dataclass(frozen=True, eq=False)
class _Question:
    cell: Cell
    design: Design
    null: Design | None
    method: MethodPlan

    def sizes(self, n: int) -> tuple[int, int]:
        """Both arms in the cell's ratio, when the smaller has `n`."""
        smaller = min(self.cell.n_x, self.cell.n_y)
        return -(-n * self.cell.n_x // smaller), -(-n * self.cell.n_y // smaller)

    def at(self, n: int) -> Design:
        return self.design.resized(*self.sizes(n))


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
    precision: float = 0.02,
    max_n: int = 20_000,
    jobs: int | None = None,
    plugins: Paths = (),
    scheduler: str | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """One record per method and cell off the null's boundary; cells that differ only in total size count as one.

    The search ends when the 95% interval reaches `precision` times the answer to either side. It keeps the ratio of
    the arms, and tries at most `max_n` in the larger.
    """
    resources, loaded = Resources(jobs, scheduler, progress=False), load_study(study, plugins=plugins, smooth=True)
    if not loaded.plan.alpha < power < 1:
        raise InputError(f"power must lie between alpha ({loaded.plan.alpha:g}) and 1, not {power:g}")
    if not 0 < precision < 1:
        raise InputError(f"precision must lie between 0 and 1, not {precision:g}")
    if not 2 <= max_n <= MAX_OBSERVATIONS:
        raise InputError(f"the largest n must be from 2 to {MAX_OBSERVATIONS:,}, not {max_n}")
    questions = _questions(loaded)
    searches = {q: _search(q, power, precision, max_n) for q in questions if not q.cell.interior}
    findings = dict.fromkeys(questions, _Finding(Answer(None, None), _INSIDE_THE_NULL))
    with scratch_runner(replace(loaded.workload, designs={}), resources) as runner:
        simulator = _Simulator(runner, loaded)
        for question, answer in _answer(searches, simulator, progress).items():
            findings[question] = _finding(question, searches[question], answer, simulator)
        nulls = {q: q.null.resized(*q.sizes(n)) for q, found in findings.items() if (n := found.answer.n) and q.null}
        counts = simulator.count([(null, question.method.key, _NULL_REPS) for question, null in nulls.items()])
    sizes = dict(zip(nulls, counts, strict=True))
    return [_record(question, found, sizes.get(question), loaded.plan.alpha) for question, found in findings.items()]


def _questions(study: Study) -> list[_Question]:
    plan, designs = study.plan, study.workload.designs
    cells: dict[object, Cell] = {}
    for cell in plan.cells:
        if not cell.on_boundary:
            cells.setdefault((cell.scenario, repr(cell.parameters), cell.n_x / cell.n_y), cell)
    if not cells:
        raise InputError(
            f"{plan.name} has only null cells, in which {plan.null_in_words}; give y an effect to find a sample size "
            "for, or state the study's estimand and margin"
        )
    for cell in cells.values():
        if (events := events_of(designs[cell.key])) and events.out_of_reach:
            raise InputError(f"{cell.describe()}: {events.shortfall}; ask for fewer events, or enrol more patients")
    return [
        _Question(cell, designs[cell.key], designs.get(cell.null or ""), method)
        for cell in cells.values()
        for method in plan.methods
    ]


def _search(question: _Question, power: float, precision: float, max_n: int) -> Search:
    sizes = question.cell.n_x, question.cell.n_y
    return Search(power, precision, smallest=2, largest=max(2, max_n * min(sizes) // max(sizes)))


class _Simulator:
    def __init__(self, runner: Runner, study: Study) -> None:
        self.runner, self.plan = runner, study.plan

    def count(self, requests: list[tuple[Design, str, int]]) -> list[Counts]:
        """For each design and method, the counts over its first so many replicates."""
        spans = []
        shared: dict[str, dict[str, int]] = defaultdict(dict)
        for design, method, reps in requests:
            cell = cell_key(design, self.plan.seed)
            self.runner.schedule.workload.designs[cell] = design
            spans.append(Span(cell, (method,), 0, reps))
            shared[cell][method] = max(reps, shared[cell].get(method, 0))
        self.runner.fill([
            Span(cell, tuple(method for method, own in methods.items() if own == reps), 0, reps)
            for cell, methods in shared.items()
            for reps in sorted(set(methods.values()))
        ])  # fmt: skip
        return [self._counts(span) for span in spans]

    def first_error(self, design: Design, method: str, reps: int) -> str:
        return first_errors(self.runner.store, [Span(cell_key(design, self.plan.seed), (method,), 0, reps)])[method]

    def _counts(self, span: Span) -> Counts:
        rejections = tests = 0
        for stored in Reader(self.runner.store, self.plan, [span]).read([span], ["pvalue"]):
            ok = usable(stored)
            rejections += int(np.count_nonzero(ok & (stored["pvalue"] <= self.plan.alpha)))
            tests += int(np.count_nonzero(ok))
        return rejections, tests


def _answer(searches: dict[_Question, Search], simulator: _Simulator, progress: bool) -> dict[_Question, Answer]:
    """Step all the searches together, so that each round fills every worker."""
    steps: dict[_Question, SearchSteps] = {q: search.run(min(q.cell.n_x, q.cell.n_y)) for q, search in searches.items()}
    asked = {question: next(step) for question, step in steps.items()}
    answers: dict[_Question, Answer] = {}
    while asked:
        requests = [(q.at(n), q.method.key, reps) for q, sizes in asked.items() for n, reps in sizes.items()]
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
    near = search.sizes_near(answer.n) if answer.n else [max(search.reps)]
    share, note = sum(failed[n] for n in near) / sum(search.reps[n] for n in near), None
    if share > _MOST_FAILING or not (answer.n or answer.power_at_largest is not None):
        n = max(near if share else failed, key=lambda n: failed[n] / search.reps[n])
        cause = simulator.first_error(question.at(n), question.method.key, search.reps[n])
        sizes = "{:,} and {:,}".format(*question.sizes(n))
        answer, note = Answer(None, None), f"{failed[n] / search.reps[n]:.0%} of replicates failed at {sizes}: {cause}"
    elif answer.n is None:
        n_x, n_y = question.sizes(search.largest)
        note = f"the power cannot be reached: it is {answer.power_at_largest:.2f} at the limit of {n_x:,} and {n_y:,}"
    elif answer.interval and answer.interval[1] is None:
        note = "the power hardly rises with n here, so the interval has no upper end"
    return _Finding(answer, note, sum(search.reps.values()), sum(failed.values()))


def _record(question: _Question, found: _Finding, null: Counts | None, alpha: float) -> dict[str, Any]:
    cell, answer, (rejections, tests) = question.cell, found.answer, null or (0, 0)
    n_x, n_y = question.sizes(answer.n) if answer.n else (None, None)
    events = events_of(question.at(answer.n)) if answer.n else None
    # Twice the binomial variance covers a pooled permutation null as well.
    inflated = tests > 0 and rejections / tests > alpha + 1.96 * sqrt(2 * alpha * (1 - alpha) / tests)
    notes = [
        found.note,
        events.shortfall if events else None,
        "the size is above alpha, so this n is too small for a fair test" if inflated else None,
    ]
    return {
        "scenario": cell.scenario,
        **cell.parameters,
        "method": question.method.label,
        "n_x": n_x,
        "n_y": n_y,
        "n_x_interval": answer.interval and [end and question.sizes(end)[0] for end in answer.interval],
        "events": events.expected if events else None,
        "size": rejections / tests if tests else None,
        "size_inflated": inflated,
        "reps": found.reps,
        "failed": found.failed,
        "note": "; ".join(filter(None, notes)) or None,
    }
