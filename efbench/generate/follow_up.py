"""How long a design follows its subjects, and how many events it can expect. Nothing here is simulated."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import FollowUp, Law, landmarks
from efbench.generate.censoring import Left, Observation, Trial
from efbench.generate.family import Family

_STEPS = 500


@dataclass(frozen=True)
class Censored(FollowUp):
    observation: Observation
    n_x: int
    n_y: int

    def landmarks(self, x: Law, y: Law) -> Floats:
        return self._landmarks(x, y, analysis_date(self, x, y))

    def followed(self, x: Law, y: Law, times: Floats) -> Floats:
        return self._followed(x, times, analysis_date(self, x, y))

    def detecting(self, x: Law, values: Floats) -> Floats:
        assert isinstance(x, Family)
        arms = (self.n_x, self.observation.x), (self.n_y, self.observation.y)
        return np.array(
            [n * (arm.detects(values, x) if isinstance(arm, Left) else np.ones(values.size)) for n, arm in arms]
        )

    def fixed_limits(self) -> list[float]:
        arms = self.observation.x, self.observation.y
        return [arm.at for arm in arms if isinstance(arm, Left) and isinstance(arm.at, float)]

    def events_by(self, x: Law, y: Law, date: float) -> float:
        """The events that both arms together can expect by a date, or by a trial's `end` if that is earlier."""
        edges = np.unique(np.concatenate([landmarks(x), landmarks(y), self._landmarks(x, y, date)]))
        mass = np.diff([x.cdf(edges), y.cdf(edges)])
        return float((mass * self._followed(x, edges[:-1] / 2 + edges[1:] / 2, date)).sum())

    def _landmarks(self, x: Law, y: Law, date: float) -> Floats:
        """Short follow-up sees little of either law, so the way to each fixed end of it gets points of its own."""
        first = min(landmarks(x)[0], landmarks(y)[0])
        ends = [end for scheme in (self.observation.x, self.observation.y) for end in scheme.fixed_ends(date)]
        return np.concatenate([[first], *(np.linspace(first, end, _STEPS) for end in ends if np.isfinite(end))])

    def _followed(self, x: Law, times: Floats, date: float) -> Floats:
        assert isinstance(x, Family)
        arms = (self.n_x, self.observation.x), (self.n_y, self.observation.y)
        return np.array([n * scheme.lasts(times, x, date) for n, scheme in arms])


@lru_cache(maxsize=1024)
def analysis_date(follow_up: Censored, x: Law, y: Law) -> float:
    """When a trial can expect to have its `events`; inf if it never can, or if no count of events ends the study."""
    trial = follow_up.observation.x
    if not isinstance(trial, Trial) or trial.events is None or follow_up.events_by(x, y, np.inf) <= trial.events:
        return np.inf
    from scipy.optimize import brentq

    late = 1.0
    while follow_up.events_by(x, y, late) < trial.events:
        late *= 4
    return float(brentq(lambda date: follow_up.events_by(x, y, date) - trial.events, 0, late, xtol=1e-300, rtol=1e-12))
