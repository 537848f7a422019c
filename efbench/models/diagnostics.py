"""Whether the chains have mixed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from efbench.arrays import Floats

MAX_RHAT = 1.01
MIN_ESS = 1000


class Mixing(NamedTuple):
    rhat: float
    """Rank-normalised split R-hat; NaN for a single chain."""
    ess_bulk: float
    ess_tail: float


@dataclass(frozen=True)
class Diagnostics:
    quantities: dict[str, Mixing]

    @property
    def problems(self) -> list[str]:
        """A phrase for each quantity that falls short."""
        found = []
        for name, (rhat, *sizes) in self.quantities.items():
            if rhat > MAX_RHAT:
                found.append(f"R-hat of {name} is {rhat:.3f}, above {MAX_RHAT}")
            elif short := [size for size in sizes if size < MIN_ESS]:
                found.append(f"{name} has {min(short):.0f} effective draws, fewer than {MIN_ESS}")
        return found

    @property
    def adequate(self) -> bool:
        return not self.problems


def diagnose(quantities: dict[str, Floats]) -> Diagnostics:
    """Each quantity's draws have shape (chains, draws)."""
    return Diagnostics({name: _mixing(draws) for name, draws in quantities.items()})


def _mixing(draws: Floats) -> Mixing:
    from arviz_stats.base import array_stats

    draws = np.clip(draws, -1e300, 1e300)
    if draws.min() == draws.max():
        return Mixing(np.nan, float(draws.size), float(draws.size))
    with np.errstate(all="ignore"):
        rhat = array_stats.rhat(draws) if len(draws) > 1 else np.nan
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
        return Mixing(float(rhat), float(array_stats.ess(draws, method="bulk")), float(tail))
