"""Keys and seeds, hashed from definitions: never from names, labels or positions in a file."""

import json
from dataclasses import fields
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic.fields import FieldInfo

from efbench.arrays import Seeds
from efbench.data.blend import Blend
from efbench.data.law import Derived
from efbench.estimands.contract import ESTIMANDS
from efbench.estimands.hypothesis import Hypothesis
from efbench.estimands.precedence import PRECEDENCE
from efbench.generate.design import Design, TwoLaws
from efbench.generate.plugin import Generated
from efbench.methods import permutation
from efbench.methods.contract import Alternative, Method
from efbench.methods.plugin import PluginMethod
from efbench.options import Options
from efbench.study.spec.hypothesis import aim_of

DATA_REVISION = 1
"""Changes whenever a definition would give other data than before."""
ENTERED = "-e"

_ALWAYS_HASHED = {
    "Family": "family cure",
    "Normal": "mean sd",
    "StudentT": "loc scale",
    "Uniform": "low high",
    "Exponential": "rate",
    "Weibull": "scale",
    "Gamma": "scale",
    "LogNormal": "meanlog sdlog",
    "Mixture": "weights",
    "Affine": "scale shift",
    "OneSided": "at fraction",
    "Visits": "miss jitter",
    "Trial": "accrual dropout events end",
    "Method": "level calibration permutations pooling",
    "Wilcoxon": "exact continuity interval",
    "HazardTest": "horizon",
    "CurveTest": "horizon",
    "FlemingHarrington": "rho gamma",
    "BayesianTest": "horizon floor draws permutation_draws transform prior",
    "DirichletPrior": "mass",
    "MixturePrior": "alpha centre kappa shape scale",
    "KottasPrior": "alpha mu tau2 sigma2 beta",
}
"""By class, the fields that format 1 hashed even at their defaults. Never add to it.

Any other field counts only once it is set to something else, so a new field leaves every key, and so every data set, as
it was.
"""


def _digest(definition: Any) -> str:
    return sha256(json.dumps(definition, sort_keys=True, default=_definition).encode()).hexdigest()[:15]


@lru_cache(maxsize=1024)
def _definition(part: Options | Derived | Blend) -> Any:
    if isinstance(part, Options):
        return _without_new_defaults(part, part.model_dump())
    always = _always_hashed(part)
    values = ((field, getattr(part, field.name)) for field in fields(part))
    return {field.name: value for field, value in values if field.name in always or value != field.default}


def _always_hashed(part: object) -> set[str]:
    own = part.wanted if isinstance(part, PluginMethod) else ()
    return {*own, *(name for kind in type(part).__mro__ for name in _ALWAYS_HASHED.get(kind.__name__, "").split())}


def _without_new_defaults(part: Any, dumped: Any) -> Any:
    if isinstance(part, tuple) and all(isinstance(item, Options) for item in part):
        return list(map(_without_new_defaults, part, dumped))
    if not isinstance(part, Options):
        return dumped
    always = _always_hashed(part)
    known = type(part).model_fields
    unset = {name for name in known.keys() - always if getattr(part, name) == _default(known[name])}
    kept = dumped.keys() - unset
    return {name: _without_new_defaults(getattr(part, name, None), dumped[name]) for name in kept}


def _default(field: FieldInfo) -> Any:
    return field.get_default(call_default_factory=True)


def cell_key(design: Design, seed: int) -> str:
    # The letter keeps a spreadsheet from reading a key as a number.
    return "c" + _digest([DATA_REVISION, seed, design.definition()]) + _modules(design) + _entered(design)


def _entered(design: Design) -> str:
    """Stored results that took unentered patients as censored at 0 are stale, but their random numbers stand."""
    if not (isinstance(design, TwoLaws) and design.trial) or design.trial.has_looks_or_rates:
        return ""
    return ENTERED if design.chance_of_ending_in_accrual() > 1e-6 else ""


def method_key(method: Method, alternative: Alternative, alpha: float, hypothesis: Hypothesis) -> str:
    options = _without_new_defaults(method, method.model_dump(mode="json"))
    revision = f"{method.revision}.{permutation.REVISION}" if method.permutes else method.revision
    definition = [method.name, revision, options, alternative, alpha, *_question(method, hypothesis)]
    return "f" + _digest(definition) + _modules(method)


def _question(method: Method, hypothesis: Hypothesis) -> list[Any]:
    """The margin, and what the stored truths are of. Like a new field, each counts only when it is not the default."""
    aim = aim_of(method, hypothesis)
    truth = [] if aim is None or aim == PRECEDENCE or not ESTIMANDS.find(aim.name) else [[aim.name, aim.horizon]]
    return truth if hypothesis.margin is None else [*truth, hypothesis.margin]


def _modules(part: Design | Method) -> str:
    """Editing a module that a plug-in imports makes its results stale, and leaves its random numbers as they were."""
    revision = part.plugin.modules_revision if isinstance(part, Generated | PluginMethod) else ""
    return revision and f"-{revision}"


def stream(key: str) -> int:
    return int(key.partition("-")[0], 16)


def method_seeds(cell: str, method: str, start: int, stop: int) -> Seeds:
    """One per replicate: SplitMix64's outputs from a state that the cell and the method set."""
    state = np.arange(start + 1, stop + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(stream(cell) ^ stream(method))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(state ^ (state >> np.uint64(31)))
