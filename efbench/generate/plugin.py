"""A user's plain function as the source of a scenario's data."""

import inspect
import json
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

import numpy as np

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolutions
from efbench.data.rounding import tie_rounded
from efbench.data.sample import Censoring, CensoringWord, Sample, as_sample, censoring_called
from efbench.errors import InputError, unknown
from efbench.estimands.contract import Estimand, estimand_called
from efbench.estimands.hypothesis import Hypothesis
from efbench.estimands.precedence import PRECEDENCE
from efbench.faults import is_machine_fault
from efbench.generate.design import NEGLIGIBLE, Design, Errors, stream_rng
from efbench.plugins import Function, Plugin, plugins_of, register
from efbench.plugins.guard import announce, calls_plugin, guarded
from efbench.words import in_words

_BLOCK = 256


@overload
def generator(
    function: Function,
    /,
    *,
    name: str | None = ...,
    censoring: CensoringWord = ...,
    null: Mapping[str, Any] | None = ...,
    precedence: Callable[..., float] | None = ...,
    truth: Mapping[str, Callable[..., float]] | None = ...,
    continuous: bool = ...,
) -> Function: ...
@overload
def generator(
    *,
    name: str | None = ...,
    censoring: CensoringWord = ...,
    null: Mapping[str, Any] | None = ...,
    precedence: Callable[..., float] | None = ...,
    truth: Mapping[str, Callable[..., float]] | None = ...,
    continuous: bool = ...,
) -> Callable[[Function], Function]: ...
def generator(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    censoring: CensoringWord = "none",
    null: Mapping[str, Any] | None = None,
    precedence: Callable[..., float] | None = None,
    truth: Mapping[str, Callable[..., float]] | None = None,
    continuous: bool = False,
) -> Any:
    """Make a function a source of data that studies can use.

    Parameters
    ----------
    function : function
        `function(rng, n_x, n_y, ...)` returns both arms, each an array or a `Sample`. It must draw only on `rng`. A
        scenario sets its other parameters.
    name : str, optional
        By default the function's name, with hyphens for underscores.
    censoring : {"none", "right", "left", "any"}
        What its data may hold. `none` is also spelt `complete`.
    null : dict, optional
        The parameter values under which the arms have one distribution. Size-adjusted power needs it.
    precedence : function, optional
        Short for `truth={"precedence": ...}`.
    truth : dict of functions, optional
        By estimand, a function from the parameters to its true value. Bias, coverage and margins need it.
    continuous : bool
        The data have no ties, so that a cell's replicates can share one permutation null.

    Returns
    -------
    function
        The same function, which can stand for its name. Without `function`, a decorator.

    Examples
    --------
    >>> import efbench
    >>> @efbench.generator(null={"shift": 0})
    ... def laplace(rng, n_x, n_y, shift=0.0):
    ...     return rng.laplace(size=n_x), rng.laplace(shift, size=n_y)
    >>> scenario = {"n": 20, "generator": {"name": laplace, "shift": 1}}
    >>> study = {"name": "laplace", "reps": 100, "scenarios": [scenario], "methods": ["wilcoxon"]}
    >>> efbench.run_study(study, jobs=1, report=False).summary.is_null.tolist()
    [True, False]
    """
    kinds = censoring if censoring_called(censoring) else "none"
    if truth is not None and not (isinstance(truth, Mapping) and all(map(callable, truth.values()))):
        raise InputError("truth takes a function for each estimand, as in truth={'hazard-ratio': lambda ratio: ratio}")
    settings = {"kinds": kinds, "null": null, "precedence": precedence, "continuous": continuous}
    if truth:  # The settings are hashed into a cell's key, so an unused one stays out.
        settings["truth"] = {estimand_called(word).name: function for word, function in truth.items()}

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise InputError(f"@efbench.generator takes keywords only, as in name={function!r}")
        _check_known(null or {}, _defaults(function))
        register("generator", function, name, **settings)
        return function

    return mark if function is None else mark(function)


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) < 3:
        raise InputError("a generator's first three parameters must be as in f(rng, n_x, n_y)")
    return {p.name: p.default for p in parameters[3:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _check_known(given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for key in given:
        if key not in known:
            raise InputError(unknown("parameter", key, known) if known else f"the generator has no parameter {key!r}")


@dataclass(frozen=True)
class Generated(Design):
    plugin: Plugin = field(compare=False)
    revision: str
    arguments: str
    """As JSON, less those at their defaults."""

    @classmethod
    def of(cls, n_x: int, n_y: int, written: Any) -> Self:
        """From a scenario's `generator`: a name, or a mapping of `name` and the parameters."""
        given = dict(written) if isinstance(written, dict) else {"name": written}
        name, known = given.pop("name", None), plugins_of("generator")
        if not known:
            raise InputError(f"unknown generator {name!r}; load its file with --plugin FILE.py")
        if not isinstance(name, str) or name not in known:
            raise InputError(unknown("generator", name, known) if name else "the key 'name' is missing")
        defaults = _defaults(known[name].function)
        _check_known(given, defaults)
        for key, default in defaults.items():
            if default is inspect.Parameter.empty and key not in given:
                raise InputError(f"the key {key!r} is missing")
            if isinstance(default, bool) and isinstance(given.get(key), str):  # Any word would count as true.
                raise InputError(f"{key} should be true or false, not {given[key]!r}")
        return cls(n_x, n_y, known[name], known[name].revision, "{}").changed(given)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        defaults, given = _defaults(self.plugin.function), json.loads(self.arguments) | dict(changes)
        chosen = {key: value for key, value in given.items() if not np.array_equal(value, defaults[key])}
        return replace(self, arguments=json.dumps(chosen, sort_keys=True))

    @property
    def parameters(self) -> dict[str, Any]:
        return _defaults(self.plugin.function) | dict(json.loads(self.arguments))

    @property
    def kinds(self) -> Censoring:
        return censoring_called(self.plugin.settings["kinds"])

    @property
    def continuous(self) -> bool:
        return bool(self.plugin.settings["continuous"])

    @property
    def block(self) -> int:
        return min(super().block, _BLOCK)

    def _formula(self, estimand: Estimand) -> Callable[..., float] | None:
        """The decorator's function for the estimand, if it can give the value at the estimand's horizon."""
        settings = self.plugin.settings
        known = ({PRECEDENCE.name: settings["precedence"]} | settings.get("truth", {})).get(estimand.name)
        if known is None or estimand.horizon is None:
            return None if estimand.needs_horizon else known
        return known if "horizon" in inspect.signature(known).parameters else None

    def value(self, estimand: Estimand) -> float:
        if (known := self._formula(estimand)) is None:
            return estimand.null if self.same_law else np.nan
        given = self.parameters | ({} if estimand.horizon is None else {"horizon": estimand.horizon})
        try:
            with guarded(self.plugin.name):
                return float(known(**given))
        except (Exception, SystemExit) as error:
            if self.same_law:  # A formula may divide by the effect.
                return estimand.null
            raise InputError(f"the {estimand.label} of the generator {self.plugin.name} raised {error!r}") from None

    def truth(self, estimand: Estimand, resolutions: Resolutions, look: int = -1, stratified: bool = False) -> Floats:
        whole = self.value(estimand)
        if self.same_law and whole == estimand.null:
            return np.full(resolutions.horizon.size, whole)
        return resolutions.by_horizon(lambda horizon: self.value(estimand.up_to(horizon)), whole)

    def tolerance(self, hypothesis: Hypothesis) -> float:
        return NEGLIGIBLE * abs(hypothesis.null_value - hypothesis.estimand.null) or 1e-12

    def check_suits(self, hypothesis: Hypothesis) -> None:
        if hypothesis.margin is not None and self._formula(hypothesis.estimand) is None:
            horizon = "" if hypothesis.horizon is None else ", and of `horizon`"
            raise ValueError(
                f"a margin needs the true {hypothesis.estimand.label} of {self.plugin.name}; give its decorator "
                f"truth={{{hypothesis.name!r}: ...}}, a function of its parameters{horizon}"
            )

    def without_effect(self) -> Self | None:
        null = self.plugin.settings["null"]
        if null is None:
            return None
        return self if all(self.parameters[key] == value for key, value in null.items()) else self.changed(null)

    def definition(self) -> list[Any]:
        # Whole numbers are read as floats, so that 0 and 0.0 are one definition.
        return [self.n_x, self.n_y, self.revision, json.loads(self.arguments, parse_int=float)]

    def mechanism(self) -> str:
        return f"the generator {self.plugin.name}({in_words(self.parameters)})"

    def draw(self, stream: int, start: int, stop: int) -> tuple[TwoArms, Errors]:
        arms = [Sample(*np.zeros((2, stop - start, n))) for n in (self.n_x, self.n_y)]
        errors = {}
        for row in range(stop - start):
            announce(start + row)
            try:
                for batch, sample in zip(arms, self._one(stream_rng(stream, start + row)), strict=True):
                    batch.lower[row], batch.upper[row] = sample.lower, sample.upper
            except Exception as error:
                if is_machine_fault(error):
                    raise
                errors[start + row] = traceback.format_exc()
        x, y = (arm if self.kinds else Sample(arm.lower, arm.lower) for arm in arms)
        return TwoArms(x, y), errors

    @calls_plugin
    def _one(self, rng: np.random.Generator) -> tuple[Sample, Sample]:
        first, second = self.plugin.function(rng, self.n_x, self.n_y, **json.loads(self.arguments))
        x, y = as_sample(first, "x"), as_sample(second, "y")
        if (x.n, y.n) != (self.n_x, self.n_y):
            raise InputError(f"{self.plugin.name} gave arms of {x.n} and {y.n}, not {self.n_x} and {self.n_y}")
        if undeclared := (x.censoring | y.censoring) & ~self.kinds:
            raise InputError(f"{self.plugin.name} gave {undeclared.describe()} data; declare that with censoring=")
        arms = tie_rounded(TwoArms(x, y))
        return arms.x, arms.y
