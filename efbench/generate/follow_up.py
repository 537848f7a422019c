"""How long a design follows its subjects, and how many events it can expect. Nothing here is simulated."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import FollowUp, Law, landmarks
from efbench.generate.censoring import Left
from efbench.generate.family import Family
from efbench.generate.observation import Observation

_STEPS = 500


@dataclass(frozen=True)
class Censored(FollowUp):
    observation: Observation
    n_x: int
    n_y: int
    look: int = -1
    """A trial is followed until this look, by default its last."""

    def landmarks(self, x: Law, y: Law) -> Floats:
        return self._landmarks(x, y, self._date(x, y))

    def followed(self, x: Law, y: Law, times: Floats) -> Floats:
        return self._followed(x, times, self._date(x, y))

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

    def look_dates(self, x: Law, y: Law) -> list[float]:
        """When a trial can expect each look; inf for one that waits for more events than it can expect."""
        trial = self.observation.trial
        assert trial
        end = max(arm.end or np.inf for arm in self.observation.trials)
        counts = trial.event_counts(self.n_x + self.n_y)
        *interims, final = [min(date_of_events(self, x, y, count), end) for count in counts] or [end]
        return [*(min(date, final) for date in (*interims, *trial.interim_dates)), final]

    def _date(self, x: Law, y: Law) -> float:
        return replace(self, look=-1).look_dates(x, y)[self.look] if self.observation.trial else np.inf

    def _landmarks(self, x: Law, y: Law, date: float) -> Floats:
        """Short follow-up sees little of either law, so the way to each fixed end of it gets points of its own."""
        first = min(landmarks(x)[0], landmarks(y)[0])
        ends = [end for scheme in (self.observation.x, self.observation.y) for end in scheme.fixed_ends(date)]
        return np.concatenate([[first], *(np.linspace(first, end, _STEPS) for end in ends if np.isfinite(end))])

    def _followed(self, x: Law, times: Floats, date: float) -> Floats:
        assert isinstance(x, Family)
        arms = (self.n_x, self.observation.x), (self.n_y, self.observation.y)
        return np.array([n * scheme.lasts(times, x, date, self.n_x + self.n_y) for n, scheme in arms])


@lru_cache(maxsize=1024)
def date_of_events(follow_up: Censored, x: Law, y: Law, events: int) -> float:
    """When a trial can expect to have so many events; inf if it never can."""
    if follow_up.events_by(x, y, np.inf) <= events:
        return np.inf
    from scipy.optimize import brentq

    late = 1.0
    while follow_up.events_by(x, y, late) < events:
        late *= 4
    return float(brentq(lambda date: follow_up.events_by(x, y, date) - events, 0, late, xtol=1e-300, rtol=1e-12))
