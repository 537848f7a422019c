"""Test one data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from efbench import display
from efbench.data.arms import TwoArms
from efbench.data.rounding import tie_rounded
from efbench.data.sample import as_sample
from efbench.errors import InputError
from efbench.methods.contract import Alternative, Request, Rule, Status, check_alternative
from efbench.methods.dispatch import run_method
from efbench.methods.registry import check_takes, make_method

_SMALLEST_LEVEL = 0.005


@dataclass(frozen=True)
class Comparison:
    """The result of one test. A quantity that the method does not have is None."""

    method: str
    alternative: Alternative
    statistic: float | None
    """Positive when Y tends to be larger."""
    pvalue: float
    estimand: str | None
    estimate: float | None
    interval: tuple[float, float] | None
    level: float
    floor: float | None
    """Values at or below it were taken as tied."""
    horizon: float | None
    """Values above it were taken as tied."""
    rule: str
    """Where the p-value came from: asymptotic, exact, posterior or permutation."""
    status: str
    """ok, or uninformative when the data cannot tell the arms apart."""
    n_x: int
    n_y: int

    def _repr_html_(self) -> str:
        return display.as_html(self)


def compare(
    x: Any,
    y: Any,
    method: str = "ef-dpm",
    *,
    alternative: Alternative = "two-sided",
    rng: int | np.random.Generator | None = None,
    **options: Any,
) -> Comparison:
    """Test whether one arm tends to be larger than the other.

    `x` and `y` are array-likes, `scipy.stats.CensoredData` or `efbench.Sample`. The alternative `less` means that X
    tends to be smaller. Further keywords are the method's options.
    """
    check_alternative(alternative)
    test = make_method(method, **options)
    limits = [limit for option in ("floor", "horizon") if (limit := test.number(option)) is not None]
    arms = tie_rounded(TwoArms(as_sample(x, "x"), as_sample(y, "y")), limits)
    check_takes(test, arms.censoring)
    seeds = np.random.default_rng(rng).integers(2**64, size=1, dtype=np.uint64)
    results = run_method(test, arms[None], Request(alternative, seeds, alpha=_SMALLEST_LEVEL))
    if results.status[0] == Status.FAILED:
        raise InputError(results.errors.get(0, f"{method} failed on these data"))
    lower, upper = _number(results.lower), _number(results.upper)
    return Comparison(
        method=method,
        alternative=alternative,
        statistic=_number(results.statistic),
        pvalue=float(results.pvalue[0]),
        estimand=test.estimand.label if test.estimand else None,
        estimate=_number(results.estimate),
        interval=None if lower is None or upper is None else (lower, upper),
        level=test.level,
        floor=_number(results.floor),
        horizon=_number(results.horizon),
        rule=Rule(results.rule[0]).name.lower(),
        status=Status(results.status[0]).name.lower(),
        n_x=arms.x.n,
        n_y=arms.y.n,
    )


def _number(column: Any) -> float | None:
    return None if np.isnan(column[0]) else float(column[0])
