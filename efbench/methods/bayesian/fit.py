"""A model's chain on one labelling of the data, as a test runs it: short, unless it mixes slowly."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil, isqrt

import numpy as np

from efbench.arrays import Floats, Ints
from efbench.data.resolution import Resolution
from efbench.models.contract import Length, Model

DRAWS_PER_EFFECTIVE = 8
"""A chain has mixed when it has an effective draw for every so many, or `ENOUGH_EFFECTIVE` in all."""
ENOUGH_EFFECTIVE = 1000
MOST_THINNING = 100
MOST_ROW_SWEEPS = 2e9
_MOST_DRAWS = 200_000
_BINS = 32
"""A mixture's restricted precedence is summed over so many, or √n if that is more, so that its error falls as 1 / n."""


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    rows_x: Ints
    rows_y: Ints
    resolution: Resolution
    seed: int
    evidence: float = 0.0
    """The ranks' statistic, for a test that steers by it."""
    reversed: bool = False
    """The model takes Y for its first arm."""
    thin: int = 1
    _chains: dict[bool, Callable[[Length], Floats]] = field(default_factory=dict)
    """By `reversed`. A turned or thinned copy shares them, so that a longer chain can go on from a shorter one."""

    def turned(self) -> "Fit":
        return replace(self, reversed=not self.reversed)

    def precedences(self, draws: int) -> Floats:
        if self.reversed not in self._chains:
            first, second = (self.rows_y, self.rows_x) if self.reversed else (self.rows_x, self.rows_y)
            bins = max(_BINS, isqrt(self.model.pooled.n))
            self._chains[self.reversed] = self.model.precedences(self.seed, first, second, self.resolution, bins)
        precedences = self._chains[self.reversed](Length(draws, self.model.warmup * self.thin, self.thin))
        return 1 - precedences if self.reversed else precedences

    def well_mixed(
        self, draws: Floats, draws_per_effective: float = DRAWS_PER_EFFECTIVE
    ) -> "tuple[Fit, Floats] | None":
        """These draws if they have mixed, or as many from a chain that is long enough; None if no affordable one is."""
        fit, wanted = self, min(draws.size / draws_per_effective, ENOUGH_EFFECTIVE)
        most = min(MOST_THINNING, int(MOST_ROW_SWEEPS / (draws.size * self.model.pooled.n)))
        while (effective := self._effective(draws, wanted)) < wanted:
            if fit.thin >= most:
                return None
            fit = replace(fit, thin=min(ceil(1.5 * fit.thin * wanted / effective), most))
            draws = fit.precedences(draws.size)
        return fit, draws

    def enough_of(self, draws: Floats, effective: float) -> Floats:
        """These draws of a chain that has mixed, or a longer run of it with so many effective ones, if affordable."""
        share = min(self._effective(draws, draws.size / 4) / draws.size, 1)
        count = int(min(effective / share, MOST_ROW_SWEEPS / (self.thin * self.model.pooled.n), _MOST_DRAWS))
        return self.precedences(count) if count > draws.size else draws

    def studentised(self, draws: Floats, null: float) -> float:
        return float((draws.mean() - null) / max(draws.std(), self._least_sd))

    @property
    def _least_sd(self) -> float:
        return smallest_sd(self.rows_x.size, self.rows_y.size)

    def _effective(self, draws: Floats, wanted: float) -> float:
        """By batch means. There are few enough batches that a chain which is stuck in each falls well short."""
        batches = max(2, int(wanted / 4))
        means = draws[: draws.size - draws.size % batches].reshape(batches, -1).mean(axis=1)
        return float(batches * max(draws.var(), self._least_sd**2) / max(means.var(ddof=1), np.finfo(float).eps ** 2))


def smallest_sd(n_x: int, n_y: int) -> float:
    """Half of one pair's weight: it keeps the statistic finite when the arms do not overlap."""
    return 0.5 / (n_x * n_y)
