"""A user's plain function as a test."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, cast, overload

import numpy as np
from pydantic import create_model
from scipy.special import ndtri

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring, CensoringWord, Sample, censoring_called
from efbench.errors import InputError, unknown
from efbench.estimands.contract import estimand_called
from efbench.estimands.contrasts import MeanDifference, MedianDifference
from efbench.estimands.hazard_ratio import HazardRatio, ReverseHazardRatio
from efbench.estimands.precedence import PRECEDENCE
from efbench.methods.built_in import RESERVED
from efbench.methods.contract import Alternative, Method, Request, Results
from efbench.methods.right_censored import RightCensoredTest
from efbench.plugins import Function, Plugin, register
from efbench.plugins.guard import announce, calls_plugin

_SURVIVE_TURNING = (PRECEDENCE, MeanDifference(), MedianDifference(), HazardRatio())
"""Any other estimand rests on a time or an origin, which the turned axis does not keep."""
_SUPPLIED = ("alternative", "rng")
_KEYS = ("pvalue", "statistic", "estimate", "interval")


@overload
def method(
    function: Function,
    /,
    *,
    name: str | None = ...,
    censoring: CensoringWord = ...,
    estimand: str | None = ...,
    takes: CensoringWord | None = ...,
) -> Function: ...
@overload
def method(
    *,
    name: str | None = ...,
    censoring: CensoringWord = ...,
    estimand: str | None = ...,
    takes: CensoringWord | None = ...,
) -> Callable[[Function], Function]: ...
def method(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    censoring: CensoringWord = "none",
    estimand: str | None = None,
    takes: CensoringWord | None = None,
) -> Any:
    """Make a function a test that studies, `compare` and `screen` can use.

    Parameters
    ----------
    function : function
        `function(x, y, ...)` returns a p-value, a result that has one, or a dict with any of `pvalue`, `statistic`,
        `estimate` and `interval`. Parameters named `alternative` and `rng` are supplied, and the others become
        options. A study sets `margin` and `horizon` from its hypothesis.
    name : str, optional
        By default the function's name, with hyphens for underscores.
    censoring : {"none", "right", "left", "any"}
        What the test can take. With `none`, also spelt `complete`, each arm is an array. Otherwise it is a `Sample`.
    estimand : str, optional
        What its `estimate` estimates, such as `hazard-ratio`. Studies then report its bias and coverage.
    takes : str, optional
        Another name for `censoring`.

    Returns
    -------
    function
        The same function, which can stand for its name. Without `function`, a decorator.

    Examples
    --------
    >>> import efbench
    >>> from scipy import stats
    >>> @efbench.method
    ... def smirnov(x, y):
    ...     return stats.ks_2samp(x, y)
    >>> round(efbench.compare([1, 2, 4, 6], [3, 5, 7, 8, 9], smirnov).pvalue, 3)
    0.286
    """
    if takes is not None and censoring != "none":
        raise InputError("takes is another name for censoring; give one of them")
    word = takes or censoring
    # The settings are hashed into the method's key, which either word for no censoring must leave the same.
    takes = word if censoring_called(word) else "complete"

    def mark(function: Any) -> Any:
        if not callable(function):
            raise InputError(f"@efbench.method takes keywords only, as in name={function!r}")
        _options(function)
        chosen = name or function.__name__.replace("_", "-")
        if chosen in RESERVED:
            raise InputError(f"{chosen!r} is a built-in method; give the plug-in another name")
        register("method", function, chosen, takes=takes, estimand=estimand)
        return function

    return mark if function is None else mark(function)


class PluginMethod(Method):
    plugin: ClassVar[Plugin]
    wanted: ClassVar[tuple[str, ...]]
    """The function's parameters after the arms."""

    def check_design(self, n_x: int, n_y: int, continuous: bool, alternative: Alternative) -> None:
        if self.calibration != "permutation":  # With it, the function may give only a statistic, which has sides.
            self._check_sides(alternative)

    def _check_sides(self, alternative: Alternative) -> None:
        if alternative != "two-sided" and "alternative" not in self.wanted:
            raise InputError(f"{self.name} has no `alternative` parameter, so it cannot be one-sided")

    @calls_plugin
    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = Results.of(len(request.seeds))
        for row, seed in enumerate(request.seeds):
            announce(seed)
            answer = _read_answer(self._call(arms.x[row], arms.y[row], request.alternative, seed), self.name)
            pvalue, statistic = answer.get("pvalue", np.nan), answer.get("statistic")
            if "pvalue" in answer:
                self._check_sides(request.alternative)
            if "pvalue" not in answer and self.calibration != "permutation":
                raise InputError(f"{self.name} gives no p-value; use it with `calibration: permutation`")
            if statistic is None:
                statistic = _equivalent_z(pvalue, arms.x[row], arms.y[row], request.alternative)
            results.pvalue[row], results.statistic[row] = pvalue, statistic
            results.estimate[row] = answer.get("estimate", np.nan)
            results.lower[row], results.upper[row] = answer.get("interval", (np.nan, np.nan))
            if "pvalue" in answer and not 0 <= pvalue <= 1:
                results.put(row, Results.failure(f"{self.name} gave the p-value {pvalue}"))
            elif np.isnan(statistic):
                results.put(row, Results.failure(f"{self.name} gave the statistic nan"))
        return results

    @classmethod
    def null_in_words(
        cls, alternative: Alternative, horizon: float | None, margin: float | None = None, x: str = "X", y: str = "Y"
    ) -> str | None:
        return super().null_in_words(alternative, horizon, margin, x, y) if cls.claim() else None

    @classmethod
    def claim(cls) -> str | None:
        return cls.estimand.claim if cls.estimand and not np.isnan(cls.estimand.null) else None

    def is_costly(self, arms: TwoArms) -> bool:
        return True

    def _call(self, x: Sample, y: Sample, alternative: Alternative, seed: np.uint64) -> Any:
        # Copies, since every method must see the same data whatever this one does to it.
        arms = [Sample(arm.lower.copy(), arm.upper.copy()) if self.takes else arm.lower.copy() for arm in (x, y)]
        known = {**vars(self), "alternative": alternative}
        if "rng" in self.wanted:
            known["rng"] = np.random.default_rng(seed)
        return self.plugin.function(*arms, **{name: known[name] for name in self.wanted})

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.plugin, self.revision, self.model_dump(exclude_unset=True))


class TurningPlugin(RightCensoredTest, PluginMethod):
    """A plug-in for right-censored data whose results keep their meaning on the axis turned round."""

    def evaluate_right(self, arms: TwoArms, request: Request) -> Results:
        return PluginMethod.evaluate(self, arms, request)

    def evaluate_left(self, arms: TwoArms, request: Request) -> Results:
        margin = self.number("margin")
        turned = self.changed({"margin": 1 / margin}) if self.turned_estimand and margin else self
        results = RightCensoredTest.evaluate_left(turned, arms, request)
        if self.estimand is None:  # Nothing says what its estimate would then mean.
            results.estimate[:] = results.lower[:] = results.upper[:] = np.nan
        return results

    def turned_arms(self, arms: TwoArms) -> TwoArms:
        """As positive times, which survival libraries expect: each value's distance from a point above them all."""
        turned = super().turned_arms(arms)
        values, exact = turned.pooled.lower, turned.pooled.exact
        reach = np.abs(values).max(axis=1, keepdims=True)
        times = values + np.where(reach > 0, 2 * reach, 1)
        limits = np.roll(arms.pooled.upper, arms.y.n, axis=1)
        for row, own in enumerate(times):  # Rounding in that sum must not tie `≤5` with a detected 5.
            at_detected = ~exact[row] & np.isin(limits[row], limits[row, exact[row]])
            own[at_detected] = np.nextafter(own[at_detected], 0)
        both = Sample.right_censored(times, exact)
        return replace(turned, x=both[:, : turned.x.n], y=both[:, turned.x.n :])


def plugin_class(plugin: Plugin, revision: str | None = None) -> type[Method]:
    summary, options = inspect.getdoc(plugin.function) or "A plug-in.", _options(plugin.function)
    takes = censoring_called(plugin.settings["takes"])
    estimand = estimand_called(plugin.settings["estimand"]) if plugin.settings["estimand"] else None
    turns = takes == Censoring.RIGHT and (estimand in _SURVIVE_TURNING if estimand else "margin" not in options)
    base: type[PluginMethod] = TurningPlugin if turns else PluginMethod
    made: Any = create_model("PluginMethod", __base__=base, __doc__=summary, **options)
    made.plugin, made.name, made.revision = plugin, plugin.name, revision or plugin.revision
    made.takes, made.estimand = takes, estimand
    made.turned_estimand = ReverseHazardRatio() if turns and estimand == HazardRatio() else None
    made.wanted = tuple(parameter.name for parameter in _keywords(plugin.function))
    made.takes_margin = "margin" in made.wanted
    return cast(type[Method], made)


def _rebuild(plugin: Plugin, revision: str, options: dict[str, Any]) -> Method:
    return plugin_class(plugin, revision).parse(options, plugin.name)


def _keywords(function: Callable[..., Any]) -> list[inspect.Parameter]:
    signature = inspect.signature(function)
    try:
        arms = signature.bind_partial("x", "y").arguments
    except TypeError:
        raise InputError("a method's first two parameters must take the arms, as in f(x, y)") from None
    rest = [parameter for name, parameter in signature.parameters.items() if name not in arms]
    return [parameter for parameter in rest if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)]


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    """Pydantic's fields for the function's own options. A flag, a decimal or a word keeps its default's type."""
    fields: dict[str, Any] = {}
    for parameter in _keywords(function):
        name, default = parameter.name, parameter.default
        if name in _SUPPLIED or (name in Method.model_fields and default is parameter.empty):
            continue
        if name.startswith("_") or hasattr(PluginMethod, name) or name in PluginMethod.__class_vars__:
            raise InputError(f"a method's option cannot be called {name!r}")
        kind = type(default) if type(default) in (bool, float, str) else Any
        fields[name] = (kind, ... if default is parameter.empty else default)
    return fields


def _read_answer(answer: Any, name: str) -> Mapping[str, Any]:
    """A library's statistic is left out: its sign and centre follow that library's conventions."""
    if isinstance(answer, Mapping):
        if strange := [key for key in answer if key not in _KEYS]:
            raise InputError(f"{name} returned an {unknown('key', strange[0], _KEYS)}")
        return {key: value for key, value in answer.items() if value is not None}
    pvalue = getattr(answer, "pvalue", getattr(answer, "p_value", answer))
    if isinstance(pvalue, tuple) and len(pvalue) >= 2:
        pvalue = pvalue[1]
    if isinstance(pvalue, np.ndarray) and pvalue.size == 1:
        pvalue = pvalue.item()
    if isinstance(pvalue, bool) or not isinstance(pvalue, Real):
        raise InputError(f"{name} must return a p-value, a result with one or a dict, not {type(answer).__name__}")
    return {"pvalue": float(pvalue)}


def _equivalent_z(pvalue: float, x: Sample, y: Sample, alternative: Alternative) -> float:
    """The normal deviate with this p-value. A two-sided one takes its sign from the pairs that the data order."""
    tail = min(max(pvalue, 1e-300), 1 - 1e-16)
    if alternative == "two-sided":
        return float(ndtri(tail / 2)) * (1 if _pairs_below(x.upper, y.lower) < _pairs_below(y.upper, x.lower) else -1)
    return float(ndtri(tail)) * (-1 if alternative == "less" else 1)


def _pairs_below(upper: Floats, lower: Floats) -> int:
    return int(np.sort(upper).searchsorted(lower, side="right").sum())
