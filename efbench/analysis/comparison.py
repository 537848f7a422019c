"""Test one data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from efbench import display
from efbench.arrays import Seeds
from efbench.data.arms import TwoArms
from efbench.data.rounding import tie_rounded
from efbench.data.sample import Censoring, as_sample
from efbench.data.strata import as_strata
from efbench.errors import InputError
from efbench.estimands.contract import Estimand
from efbench.estimands.hypothesis import checked_margin, one_distribution, stated_value
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.contract import Alternative, Effect, Method, Precise, Request, Rule, Status, check_alternative
from efbench.methods.dispatch import run_method
from efbench.methods.registry import check_margin, check_takes, make_method, method_class
from efbench.methods.within_strata import for_strata
from efbench.plugins import plugin_name

_SMALLEST_LEVEL = 0.005


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. A quantity that the method does not have is None.

    Attributes
    ----------
    method, alternative : str
        As given to `compare`.
    statistic : float or None
        Positive when Y tends to be larger, or larger than the margin says.
    pvalue : float
        The p-value for `null`.
    estimand : str or None
        What `estimate` estimates, in words.
    estimate : float or None
        The estimate.
    interval : (float, float) or None
        Its two-sided interval.
    level : float
        The coverage that the interval aims at.
    floor : float or None
        Values at or below it were taken as tied.
    horizon : float or None
        Values above it were taken as tied.
    rule : str
        Where the p-value came from: `asymptotic`, `exact`, `posterior`, `permutation` or `ranks`.
    status : str
        `ok`; `uninformative` when the data cannot tell the arms apart; or `unresolved` when a chain did not mix.
    n_x, n_y : int
        The sizes of the arms.
    margin : float or None
        The estimand's value under the null; None for no difference.
    null : str or None
        The null hypothesis that was tested, in words; None for a plug-in that names no estimand.
    strata : int or None
        The number of strata within which the arms were compared.
    turned : bool
        The data were left-censored, and the method turned the axis round to take them.
    by_visits : bool
        Values between two visits that both arms resolve were taken as tied.
    winner : str or None
        Which test was the strongest, for a method that takes the strongest of several.
    effects : tuple
        From a method that estimates several effects. Each has `estimand`, `estimate`, `lower` and `upper`. The first
        fits best, and is `estimate`.

    Examples
    --------
    >>> import efbench
    >>> result = efbench.compare([1, 2, 4, 6], [3, 5, 7, 8, 9], "welch")
    >>> result.estimand, round(result.estimate, 2)
    ('mean difference', 3.15)
    """

    method: str
    alternative: Alternative
    statistic: float | None
    pvalue: float
    estimand: str | None
    estimate: float | None
    interval: tuple[float, float] | None
    level: float
    floor: float | None
    horizon: float | None
    rule: str
    status: str
    n_x: int
    n_y: int
    margin: float | None = None
    null: str | None = None
    strata: int | None = None
    turned: bool = False
    winner: str | None = None
    effects: tuple[Effect, ...] = ()
    by_visits: bool = False

    @property
    def aim(self) -> Estimand | None:
        """The estimand itself."""
        if self.effects:
            return self.aims[0]
        censoring = Censoring.LEFT if self.turned else None
        return None if self.estimand is None else method_class(self.method).estimand_on(censoring)

    @property
    def aims(self) -> list[Estimand]:
        """Those of all its estimates."""
        if not self.effects:
            return [self.aim] if self.aim else []
        known = {estimand.label: estimand for estimand in make_method(self.method).effects}
        return [known[effect.estimand] for effect in self.effects]

    def null_in_words(self, x: str = "X", y: str = "Y") -> str | None:
        kind, within = method_class(self.method), "" if self.strata is None else " within each stratum"
        if self.strata is not None and not kind.takes_strata:
            return one_distribution(x, y) + within
        if self.turned and (aim := kind.turned_estimand):
            return stated_value(aim, aim.under_null(self.margin), self.alternative, x, y) + within
        null = kind.null_in_words(self.alternative, self.finite_horizon, self.margin, x, y)
        return null and null + self.ties_in_words + within

    @property
    def ties_in_words(self) -> str:
        """Ties draw the precedence towards ½, so a margin for it holds only at the resolution that was used."""
        if self.margin is None or self.aim != PRECEDENCE:
            return ""
        ties = {"between visits": self.by_visits, "up to the floor": self.floor is not None}
        tied = [words for words, holds in ties.items() if holds]
        return f", with values {' and '.join(tied)} counted as tied" if tied else ""

    @property
    def finite_horizon(self) -> float | None:
        return self.horizon if self.horizon is not None and np.isfinite(self.horizon) else None

    def _repr_html_(self) -> str:
        return display.as_html(self)


def compare(
    x: Any,
    y: Any,
    method: str | Callable[..., Any] = "ef-dpm",
    *,
    alternative: Alternative = "two-sided",
    margin: float | None = None,
    strata: Any = None,
    rng: int | np.random.Generator | None = None,
    **options: Any,
) -> Comparison:
    """Test whether one arm tends to be larger than the other.

    Parameters
    ----------
    x, y : array_like, Sample or scipy.stats.CensoredData
        The two arms.
    method : str or function
        A test's name, or a function that has `efbench.method` on it. `efbench list` gives the names.
    alternative : {"two-sided", "less", "greater"}
        `less` means that X tends to be smaller.
    margin : float, optional
        The value of the method's estimand under the null, such as a hazard ratio of 1.3. By default, no difference.
    strata : array_like, optional
        A label for each subject of X and then of Y, or a pair with the labels of each arm.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, anything that is sampled differs from call to call.
    **options
        The method's own options, such as `horizon` or `level`.

    Returns
    -------
    Comparison
        The p-value, with the method's estimate and interval if it has them.

    Raises
    ------
    InputError
        If the method cannot take these data or these options.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> result = efbench.compare(arms.x, arms.y, "km-precedence", horizon=365)
    >>> round(result.estimate, 2), round(result.pvalue, 3)
    (0.62, 0.042)
    """
    check_alternative(alternative)
    method = plugin_name("method", method)
    test, margin = method_with_margin(method, margin, options)
    arms = checked_arms(x, y, strata, test.stated_limits)
    check_takes(test, arms.censoring)
    turned = test.turns and arms.censoring == Censoring.LEFT
    if strata is not None:
        test = for_strata(test)
    estimand = test.estimand_on(arms.censoring)
    request = Request(alternative, seed_from(rng), alpha=_SMALLEST_LEVEL, margin=margin, precise=Precise.EVERYTHING)
    results = run_method(test, arms[None], request)
    if results.status[0] == Status.FAILED:
        raise InputError(results.errors.get(0, f"{method} failed on these data"))
    lower, upper = _number(results.lower), _number(results.upper)
    effects = results.effects.get(0, ())
    label = estimand.label if estimand else None
    result = Comparison(
        method=method,
        alternative=alternative,
        statistic=_number(results.statistic),
        pvalue=float(results.pvalue[0]),
        estimand=effects[0].estimand if effects else label,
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
        strata=None if arms.strata is None else int(arms.strata.max()) + 1,
        turned=turned,
        winner=None if np.isnan(results.winner[0]) else test.contenders[int(results.winner[0]) - 1],
        effects=effects,
        by_visits=bool(results.edges),
    )
    return replace(result, null=result.null_in_words())


def checked_arms(x: Any, y: Any, strata: Any, limits: Sequence[float] = ()) -> TwoArms:
    """A user's data set. Values that differ from one of `limits` only by rounding are set to it."""
    arms = tie_rounded(TwoArms(as_sample(x, "x"), as_sample(y, "y")), limits)
    if strata is None:
        return arms
    if any(type(arm).__name__ == "CensoredData" for arm in (x, y)):
        raise InputError("CensoredData reorders its rows, so they cannot be matched to strata; use efbench.Sample")
    return replace(arms, strata=as_strata(strata, arms.x.n, arms.y.n))


def seed_from(rng: int | np.random.Generator | None) -> Seeds:
    return np.random.default_rng(rng).integers(2**64, size=1, dtype=np.uint64)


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


def _number(column: Any) -> float | None:
    return None if np.isnan(column[0]) else float(column[0])
