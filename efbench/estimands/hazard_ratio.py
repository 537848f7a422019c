"""The hazard ratio of Y to X. Where it changes over time, the average that Cox's estimate tends to."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from efbench.arrays import Floats
from efbench.data.law import FollowUp, Law, ScaledHazard, landmarks, paired_strata
from efbench.data.resolution import Resolutions
from efbench.estimands.contract import Estimand

_MOST_STEPS = 1000
PairedStrata = tuple[tuple[float, Law, Law], ...]


@dataclass(frozen=True)
class HazardRatio(Estimand):
    name, label = "hazard-ratio", "hazard ratio"
    wording = "the hazard of {y} over that of {x}"
    claim = "{larger} has a lower average hazard than {smaller}"
    null = 1.0
    bounds = (0, np.inf)
    rises = has_units = False
    takes_horizon = stated_within_strata = True

    follow_up: FollowUp = FollowUp()  # noqa: RUF009, it is frozen

    def under(self, follow_up: FollowUp) -> Self:
        return replace(self, follow_up=follow_up)

    def value(self, x: Law, y: Law) -> float:
        return self._over(((1.0, x, y),), x, y)

    def value_within_strata(self, x: Law, y: Law) -> float:
        return self._over(tuple(paired_strata(x, y)), x, y)

    def truth_within_strata(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        whole = self.value_within_strata(x, y)
        return resolutions.by_horizon(lambda horizon: self.up_to(horizon).value_within_strata(x, y), whole)

    def _over(self, strata: PairedStrata, x: Law, y: Law) -> float:
        ratio, *others = {_constant_ratio(of_x, of_y) for _, of_x, of_y in strata}
        if ratio is not None and not others:
            return ratio
        return _average_ratio(strata, x, y, self.follow_up, np.inf if self.horizon is None else self.horizon)


def _constant_ratio(x: Law, y: Law) -> float | None:
    if isinstance(y, ScaledHazard) and y.base == x and y.delay == -np.inf:
        return y.ratio
    return HazardRatio.null if x == y else None


@dataclass(frozen=True)
class ReverseHazardRatio(Estimand):
    """The reverse hazard at a value is its chance, given that the truth lies no higher. Larger values raise it."""

    name, label = "reverse-hazard-ratio", "reverse hazard ratio"
    wording = "the reverse hazard of {y} over that of {x}"
    claim = "{larger} has a higher average reverse hazard than {smaller}, which points to larger values"
    null = 1.0
    bounds = (0, np.inf)
    has_units = False
    stated_within_strata = True

    follow_up: FollowUp = FollowUp()  # noqa: RUF009, it is frozen

    def under(self, follow_up: FollowUp) -> Self:
        return replace(self, follow_up=follow_up)

    def value(self, x: Law, y: Law) -> float:
        return _average_reverse_ratio(((1.0, x, y),), x, y, self.follow_up, -np.inf)

    def value_within_strata(self, x: Law, y: Law) -> float:
        return _average_reverse_ratio(tuple(paired_strata(x, y)), x, y, self.follow_up, -np.inf)

    def truth(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        return self._by_floor(((1.0, x, y),), x, y, resolutions)

    def truth_within_strata(self, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        return self._by_floor(tuple(paired_strata(x, y)), x, y, resolutions)

    def _by_floor(self, strata: PairedStrata, x: Law, y: Law, resolutions: Resolutions) -> Floats:
        floors, which = np.unique(np.fmax(resolutions.floor, -np.inf), return_inverse=True)
        return np.array([_average_reverse_ratio(strata, x, y, self.follow_up, float(at)) for at in floors])[which]


@lru_cache(maxsize=2**14)
def _average_ratio(strata: PairedStrata, x: Law, y: Law, follow_up: FollowUp, horizon: float) -> float:
    edges = np.unique(np.minimum(np.concatenate([landmarks(x), landmarks(y), follow_up.landmarks(x, y)]), horizon))
    logs = np.array([[law.log_survival(edges) for law in laws] for _, *laws in strata]).swapaxes(0, 1)
    followed, shares = follow_up.followed(x, y, edges[:-1] / 2 + edges[1:] / 2), [[share] for share, *_ in strata]
    return _cox_limit(logs, followed[:, None] * shares)


@lru_cache(maxsize=2**14)
def _average_reverse_ratio(strata: PairedStrata, x: Law, y: Law, follow_up: FollowUp, floor: float) -> float:
    """On the axis turned round, a distribution function is a survival curve."""
    if x == y:
        return ReverseHazardRatio.null
    points = np.concatenate([landmarks(x), landmarks(y), follow_up.fixed_limits()])
    edges = np.unique(np.maximum(points, floor))[::-1]
    with np.errstate(divide="ignore"):
        logs = np.log([[law.cdf(edges) for law in laws] for _, *laws in strata]).swapaxes(0, 1)
    detecting, shares = follow_up.detecting(x, edges[:-1] / 2 + edges[1:] / 2), [[share] for share, *_ in strata]
    return _cox_limit(logs, detecting[:, None] * shares)


def _cox_limit(logs: Floats, observed: Floats) -> float:
    """The θ at which Cox's expected score is 0: ∫ w dΛ_y = θ ∫ w dΛ_x, with w = r_x r_y / (r_x + θ r_y).

    Λ is an arm's cumulative hazard and r its expected number at risk, so θ depends on censoring and allocation. For
    each arm, `logs` has the log survival at the edges of some steps, and `observed` the subjects whom censoring spares.
    Both may have a row for each stratum, over which the integrals are summed.
    """
    before, after = logs[..., :-1], logs[..., 1:]
    risks = observed * (np.exp(before) + np.exp(after)) / 2
    both = (risks > 0).all(axis=0) & np.isfinite(after).all(axis=0)
    (risk_x, risk_y), (hazard_x, hazard_y) = risks[:, both], before[:, both] - after[:, both]
    if not (hazard_x.any() and hazard_y.any()):
        return np.nan
    ratio = 1.0
    for _ in range(_MOST_STEPS):
        weight = risk_x * risk_y / (risk_x + ratio * risk_y)
        ratio, last = float((weight * hazard_y).sum() / (weight * hazard_x).sum()), ratio
        if abs(ratio - last) <= 1e-13 * ratio:
            return ratio
    return np.nan
