"""What a study will cost, from a short trial of each kind of cell."""

from dataclasses import dataclass, replace
from itertools import pairwise

from efbench.generate.design import Design
from efbench.methods.contract import Status
from efbench.study.execution.precision import worst_case
from efbench.study.execution.runner import Resources, Runner, scratch_runner
from efbench.study.execution.schedule import size_band
from efbench.study.execution.worker import DRAWING
from efbench.study.spec.keys import cell_key
from efbench.study.spec.load import Study
from efbench.study.store.replicates import Span, Store
from efbench.words import last_line

_LARGEST_TRIED = 4000
"""A cell with more observations is tried at this size, and its cost scaled up."""
_TRIAL_REPS = (3, 10, 40, 120, 400)
_TRIAL_SECONDS = 0.05


@dataclass(frozen=True)
class Forecast:
    seconds: dict[str, float]
    """On one core, by method label."""
    drawing_seconds: float
    errors: dict[str, str]
    """By label, the first failure that the trial met."""


def forecast(study: Study) -> Forecast:
    plan = worst_case(study.plan, study.precision) if study.precision else study.plan
    trials: dict[object, Design] = {}
    values: dict[Design, int] = {}  # how many observations each trial design stands for
    for key, reps in plan.reps.items():
        design = study.workload.designs[key]
        size = design.n_x + design.n_y
        kind = design.kinds, design.continuous, size_band(design), design.trial and design.trial.interims
        trial = trials.setdefault(kind, _shrunk(design))
        values[trial] = values.get(trial, 0) + size * reps
    designs = {cell_key(design, plan.seed): design for design in values}
    with scratch_runner(replace(study.workload, designs=designs), Resources(jobs=1, progress=False)) as runner:
        _try_out(runner, [Span(cell, (method,), 0, 0) for cell in designs for method in plan.method_keys])
        errors = first_errors(
            runner.store, [Span(cell, tuple(plan.method_keys), 0, _TRIAL_REPS[0]) for cell in designs]
        )

    def total(method: str) -> float:
        costs = ((runner.schedule.cost(cell, method), design) for cell, design in designs.items())
        return sum(cost * values[design] / (design.n_x + design.n_y) for cost, design in costs)

    labels = {method.key: method.label for method in plan.methods}
    seconds = {label: total(key) for key, label in labels.items()}
    return Forecast(seconds, total(DRAWING), {labels[key]: error for key, error in errors.items()})


def _shrunk(design: Design) -> Design:
    share = _LARGEST_TRIED / (design.n_x + design.n_y)
    return design if share >= 1 else design.resized(max(1, int(design.n_x * share)), max(1, int(design.n_y * share)))


def _try_out(runner: Runner, spans: list[Span]) -> None:
    """A quick method gets more replicates, since a small batch would overstate its cost, and so would one stall."""
    for done, reps in pairwise((0, *_TRIAL_REPS)):
        costs = ((runner.schedule.cost(span.cell, *span.methods), span) for span in spans)
        runner.fill([span._replace(stop=reps) for cost, span in costs if cost * done < _TRIAL_SECONDS])


def first_errors(store: Store, spans: list[Span]) -> dict[str, str]:
    """By method, the last line of its first failure."""
    errors: dict[str, str] = {}
    for stored in store.read(spans, ["error"]):
        for method, status, messages in zip(stored.span.methods, stored["status"], stored["error"], strict=True):
            for message in messages[status == Status.FAILED][:1]:
                errors.setdefault(method, last_line(str(message)))
    return errors
