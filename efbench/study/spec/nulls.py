"""Whether a study's null hypothesis holds in a cell, and the nearest design in which it only just does."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import exp, floor, isnan, log10
from typing import Any

import numpy as np

from efbench.estimands.hypothesis import Hypothesis, sought_side
from efbench.generate.design import Design

_TRIES = 24
_FARTHEST = {True: 12.0, False: 1e4}
"""How many steps a dial may be turned, by whether it multiplies."""


@dataclass(frozen=True)
class Dial:
    """One number of a cell, which can be changed with all else equal."""

    key: str
    start: float
    """The value at which it does nothing, or at which Y has X's."""
    step: float | None
    """The size of a telling change; None if changes multiply it."""
    design_at: Callable[[float], Design]
    levels: Sequence[Any]
    """The values that the grid gives it."""
    rest: Hashable
    """All that it leaves equal. Cells that share this share a null."""

    def turned(self, steps: float) -> float:
        return self.start * exp(steps) if self.step is None else self.start + self.step * steps


class Boundary:
    """Where the estimand has its null value."""

    def __init__(self, hypothesis: Hypothesis, alternative: str) -> None:
        self.hypothesis, self._estimand, self._value = hypothesis, hypothesis.estimand, hypothesis.null_value
        self._sought = sought_side(self._estimand, alternative)
        self._solved: dict[tuple[str, Hashable], float | None] = {}

    def side(self, design: Design) -> int:
        """0 on the boundary, -1 inside a one-sided null, and 1 where the null is false or not known to be true."""
        if self.hypothesis.of_distributions:
            return int(not design.same_law)
        design.check_suits(self.hypothesis)
        gap = design.value(self._estimand) - self._value
        if abs(gap) <= design.tolerance(self.hypothesis):
            return 0
        return -1 if gap * self._sought < 0 else 1

    def reach(self, dials: Iterable[Dial]) -> tuple[Dial, float] | None:
        """The first of the dials that leads to the boundary, and its value there."""
        for dial in () if self.hypothesis.of_distributions else dials:
            if (dial.key, dial.rest) not in self._solved:
                self._solved[dial.key, dial.rest] = self._solve(dial)
            if (value := self._solved[dial.key, dial.rest]) is not None:
                return dial, value
        return None

    def _solve(self, dial: Dial) -> float | None:
        if self._is_within(dial, dial.start, 1):
            return dial.start
        if (steps := _root(lambda steps: self._gap(dial, dial.turned(steps)), _FARTHEST[dial.step is None])) is None:
            return None
        root = dial.turned(steps)
        numbers = [level for level in dial.levels if isinstance(level, int | float)]
        if numbers and self._is_within(dial, nearest := min(numbers, key=lambda level: abs(level - root)), 1):
            return nearest
        # The shortest decimal that will do gives the same cell whatever the last bits of the arithmetic.
        coarsest = -floor(log10(dial.step or root))
        decimals = (round(root, digits) + 0.0 for digits in range(coarsest, coarsest + 14))
        return next((value for value in decimals if self._is_within(dial, value, 0.1)), None)

    def _gap(self, dial: Dial, value: float) -> float:
        """NaN where the dial gives no valid design."""
        try:
            with np.errstate(all="ignore"):
                return dial.design_at(value).value(self._estimand) - self._value
        except ValueError:
            return np.nan

    def _is_within(self, dial: Dial, value: float, share: float) -> bool:
        gap = self._gap(dial, value)
        return not isnan(gap) and abs(gap) <= share * dial.design_at(value).tolerance(self.hypothesis)


def _root(gap: Callable[[float], float], farthest: float) -> float | None:
    """Walk from 0 in ever longer strides, each way while the gap shrinks, until its sign changes."""
    from scipy.optimize import brentq

    for stride in (0.25, -0.25):
        near, before = 0.0, gap(0.0)
        for _ in range(_TRIES):
            after = gap(near + stride) if abs(near + stride) <= farthest else np.nan
            if isnan(after):
                stride /= 2
            elif np.sign(after) == -np.sign(before) or after == 0:
                return float(brentq(gap, near, near + stride, xtol=1e-13, disp=False))
            elif abs(after) > abs(before):
                break
            else:
                near, before, stride = near + stride, after, 2 * stride
    return None
