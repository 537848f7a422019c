"""Test one data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from efbench import display
from efbench.data.arms import TwoArms
from efbench.data.rounding import tie_rounded
from efbench.data.sample import as_sample
from efbench.errors import InputError
from efbench.estimands.hypothesis import checked_margin
from efbench.methods.contract import Alternative, Method, Request, Rule, Status, check_alternative
from efbench.methods.dispatch import run_method
from efbench.methods.registry import check_margin, check_takes, make_method, method_class

_SMALLEST_LEVEL = 0.005


@dataclass(frozen=True)
class Comparison:
    """The result of one test. A quantity that the method does not have is None."""

    method: str
    alternative: Alternative
    statistic: float | None
    """Positive when Y tends to be larger, or larger than the margin says."""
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
    """Where the p-value came from: asymptotic, exact, posterior, permutation or ranks."""
    status: str
    """ok; uninformative when the data cannot tell the arms apart; or unresolved when a chain did not mix."""
    n_x: int
    n_y: int
    margin: float | None = None
    """The estimand's value under the null; None for no difference."""
    null: str | None = None
    """The null hypothesis that was tested, in words; None for a plug-in that names no estimand."""

    @property
    def finite_horizon(self) -> float | None:
        return self.horizon if self.horizon is not None and np.isfinite(self.horizon) else None

    def _repr_html_(self) -> str:
        return display.as_html(self)


def compare(
    x: Any,
    y: Any,
    method: str = "ef-dpm",
    *,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    rng: int | np.random.Generator | None = None,
    **options: Any,
) -> Comparison:
    """Test whether one arm tends to be larger than the other.

    `x` and `y` are array-likes, `scipy.stats.CensoredData` or `efbench.Sample`. The alternative `less` means that X
    tends to be smaller. `margin` is the value of the method's estimand under the null, such as a hazard ratio of 1.3;
    by default the null is no difference. Further keywords are the method's options.
    """
    check_alternative(alternative)
    test, margin = method_with_margin(method, margin, options)
    limits = [limit for option in ("floor", "horizon") if (limit := test.number(option)) is not None]
    arms = tie_rounded(TwoArms(as_sample(x, "x"), as_sample(y, "y")), limits)
    check_takes(test, arms.censoring)
    seeds = np.random.default_rng(rng).integers(2**64, size=1, dtype=np.uint64)
    results = run_method(test, arms[None], Request(alternative, seeds, alpha=_SMALLEST_LEVEL, margin=margin))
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
        margin=margin,
        null=test.null_in_words(alternative, _finite(results.horizon), margin),
    )


def method_with_margin(name: str, margin: Any, options: Mapping[str, Any]) -> tuple[Method, float | None]:
    """The method, and the margin that it will test. Refuses one that it cannot."""
    kind = method_class(name)
    if "margin" in kind.model_fields:  # A plug-in's is an option, which may have a default.
        if margin is None and kind.model_fields["margin"].is_required() and kind.claim() and kind.estimand:
            margin = kind.estimand.null
        method = make_method(name, **options, **({} if margin is None else {"margin": margin}))
        margin = method.number("margin")
    else:
        method = make_method(name, **options)
    if margin is None:
        return method, None
    if isinstance(margin, bool) or not isinstance(margin, Real):
        raise InputError(f"the margin must be a number, not {margin!r}")
    value = checked_margin(method.estimand, float(margin)) if method.estimand else float(margin)
    if value is not None:
        check_margin(method, method.estimand)
    return method, value


def _finite(column: Any) -> float | None:
    return float(column[0]) if np.isfinite(column[0]) else None


def _number(column: Any) -> float | None:
    return None if np.isnan(column[0]) else float(column[0])
