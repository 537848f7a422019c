"""The course that a trial can be expected to take, worked out without simulating it."""

from dataclasses import dataclass
from itertools import pairwise
from math import log, sqrt

import numpy as np

from efbench.arrays import Floats
from efbench.estimands.hazard_ratio import HazardRatio
from efbench.generate.design import Design, TwoLaws
from efbench.study.measures.boundaries import boundaries, canonical
from efbench.study.measures.crossing import chances_of_going_on
from efbench.study.plan import Plan
from efbench.study.spec.trials import trial_plan


@dataclass(frozen=True)
class Timeline:
    """The lists have an entry for each look."""

    design: TwoLaws
    accrual_end: float
    dates: list[float]
    """Infinite for a look that waits for more events than the trial can expect."""
    events: list[float]
    enrolled: list[float]

    @property
    def caution(self) -> str | None:
        late = [look for look, date in enumerate(self.dates[:-1], 1) if date == self.dates[-1] < np.inf]
        cautions = [f"look {look} is not due before the final one, so it will seldom be held" for look in late[:1]]
        if (entered := round(self.enrolled[-1])) < (patients := self.design.n_x + self.design.n_y):
            cautions.append(f"the trial ends during accrual, so only about {entered:,} of {patients:,} patients enter")
        return "; ".join(cautions) or None

    def logrank_duration(self, plan: Plan) -> float:
        """The mean date of stopping under the log-rank test, by Schoenfeld's approximation; NaN if there is none."""
        trial, hypothesis, dates = trial_plan(self.design), plan.hypothesis, np.array(self.dates)
        assert trial
        if np.isinf(dates[-1]) or not (hypothesis.margin is None or isinstance(hypothesis.estimand, HazardRatio)):
            return np.nan
        rule = boundaries(trial, canonical(trial), plan.alpha, plan.sides)
        lower, upper = -rule.z if plan.sides == 2 else np.fmax(rule.futility, -np.inf), rule.z
        held = np.flatnonzero((dates < dates[-1]) & (np.array(self.events) > 0))
        drift = self._drift(held.tolist(), hypothesis.margin or 1) * (-1 if plan.alternative == "greater" else 1)
        links = [sqrt(self.events[earlier] / self.events[later]) for earlier, later in pairwise(held)]
        going_on = chances_of_going_on(lower[held] - drift, upper[held] - drift, links)
        return float(np.diff([0, *dates[held], dates[-1]]) @ [1, *going_on])

    def _drift(self, looks: list[int], null_ratio: float) -> Floats:
        design = self.design
        balance = design.n_x * design.n_y / (design.n_x + design.n_y) ** 2
        return np.array(
            [
                log(null_ratio / design.value_at(look, HazardRatio())) * sqrt(balance * self.events[look])
                for look in looks
            ]
        )


def timeline_of(design: Design) -> Timeline | None:
    """None unless both arms are in a trial."""
    if not (isinstance(design, TwoLaws) and design.trial):
        return None
    patients, follow_up, observation = design.n_x + design.n_y, design.follow_up, design.observation
    dates = follow_up.look_dates(design.x, design.y)
    entered = [trial.entry(patients).share_by(np.minimum(dates, trial.end or np.inf)) for trial in observation.trials]
    enrolled = design.n_x * entered[0] + design.n_y * entered[1]
    events = [follow_up.events_by(design.x, design.y, date) for date in dates]
    return Timeline(design, observation.accrual_end(patients), dates, events, enrolled.tolist())
