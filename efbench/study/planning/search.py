"""An adaptive search for the sample size at which a simulated power reaches its target.

A few replicates bracket the answer. The rest go to either side of it, where a line through probit(power) against √n
gives the answer and, by Fieller's method, its interval.
"""

from collections.abc import Generator
from dataclasses import dataclass
from math import ceil, floor, inf, sqrt

import numpy as np
from scipy.special import ndtri

_BRACKET_REPS = 200
_FLANK, _REACH = 1.12, 1.3
"""The factors by which the sizes that are simulated, and those that are fitted, lie from the estimate."""
_ROUNDS = 12
_Z = 1.96

Counts = tuple[int, int]
"""Rejections, and replicates that did not fail."""
SearchSteps = Generator[dict[int, int], dict[int, Counts], "Answer"]
"""Asks for a total of replicates at each of some sizes, and is sent their counts."""


@dataclass(frozen=True)
class Answer:
    n: int | None
    """None if the largest size falls short."""
    interval: tuple[int, int | None] | None
    power_at_largest: float | None = None


class Search:
    def __init__(self, power: float, precision: float, smallest: int, largest: int) -> None:
        self.power, self.precision, self.smallest, self.largest = power, precision, smallest, largest
        self.reps: dict[int, int] = {}
        self.counts: dict[int, Counts] = {}

    def run(self, start: int) -> SearchSteps:
        below, above, n = 0, inf, self._allowed(start)
        while above > max(1.5 * below, below + 1, self.smallest):
            yield from self._simulate({n}, _BRACKET_REPS)
            rejections, tests = self.counts[n]
            if not tests and above == inf:
                return Answer(None, None)
            # Below a size that has the power, one at which the test cannot be made is merely too small.
            short = not tests or rejections < self.power * tests
            if short and n == self.largest:
                if self._clearly_short(n):
                    return Answer(None, None, rejections / tests)
                break
            below, above = (n, above) if short else (below, n)
            n = self._allowed(4 * n if above == inf else n / 4 if not below else round(sqrt(below * above)))
        return (yield from self._refine(n))

    def _refine(self, centre: float) -> SearchSteps:
        low, high = 0.0, inf
        for stage in range(_ROUNDS):
            flanks = {self._allowed(floor(centre / _FLANK)), self._allowed(ceil(centre * _FLANK))}
            yield from self._simulate(flanks, round(500 * 1.5**stage))
            if self._clearly_short(self.largest):
                break
            if self._probit(self.smallest)[0] > _Z * self._probit(self.smallest)[1]:
                return Answer(self.smallest, (self.smallest, self.smallest))
            root, low, high = self._fit(centre)
            settled = high - low <= 2 * self.precision * root or ceil(low) == ceil(high) if high < inf else False
            inside = centre / _REACH <= root <= centre * _REACH
            centre = min(max(root, centre / 1.5, self.smallest), centre * 1.5, self.largest)
            if settled and inside:
                break
        if centre == self.largest and self._probit(self.largest)[0] < 0:
            rejections, tests = self.counts[self.largest]
            return Answer(None, None, rejections / max(tests, 1))
        n = self._allowed(ceil(centre))
        return Answer(n, (min(n, self._allowed(ceil(low))), max(n, ceil(high)) if high < inf else None))

    def sizes_near(self, centre: float) -> list[int]:
        """Those tried that bear on an answer of `centre`."""
        near = [n for n in self.counts if floor(centre / _REACH) <= n <= ceil(centre * _REACH)]
        return near or [min(self.counts, key=lambda n: abs(n - centre))]

    def _simulate(self, sizes: set[int], more: int) -> Generator[dict[int, int], dict[int, Counts], None]:
        wanted = {n: self.reps.get(n, 0) + more for n in sorted(sizes)}
        self.reps |= wanted
        self.counts |= yield wanted

    def _allowed(self, n: float) -> int:
        return int(min(max(n, self.smallest), self.largest))

    def _probit(self, n: int) -> tuple[float, float]:
        """How far the power at `n` is above the target on the probit scale, and the error of that."""
        rejections, tests = self.counts.get(n, (0, 0))
        if not tests:
            return 0.0, inf
        rate = (rejections + 0.5) / (tests + 1)
        z = float(ndtri(rate))
        return z - float(ndtri(self.power)), sqrt(rate * (1 - rate) / tests * 2 * np.pi) * np.exp(z * z / 2)

    def _clearly_short(self, n: int) -> bool:
        rejections, tests = self.counts.get(n, (0, 0))
        return rejections < tests * self.power - 3 * sqrt(tests * self.power * (1 - self.power))

    def _fit(self, centre: float) -> tuple[float, float, float]:
        """Where the weighted line crosses the target, and the sizes at which it cannot be told from the target."""
        sizes = [n for n in self.sizes_near(centre) if self.counts[n][1]]
        if len(sizes) < 2:
            return centre, 0, inf
        gap, error = np.array([self._probit(n) for n in sizes]).T
        weight, roots = error**-2, np.sqrt(sizes)
        middle, level = np.average(roots, weights=weight), np.average(gap, weights=weight)
        spread = (weight * (roots - middle) ** 2).sum()
        slope = (weight * (roots - middle) * gap).sum() / spread
        a, b, c = slope**2 - _Z**2 / spread, level * slope, level**2 - _Z**2 / weight.sum()
        if slope <= 0 or a <= 0:  # No clear rise here: move only if the power is clearly off.
            return centre * (1 if c <= 0 else _REACH if level < 0 else 1 / _REACH), 0, inf
        reach = sqrt(b * b - a * c)
        root, low, high = (max(middle + step, 0) ** 2 for step in (-level / slope, (-b - reach) / a, (-b + reach) / a))
        return float(root), float(low), float(high)
