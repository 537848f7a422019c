"""The settings that matter to a method in a study, with their values."""

from typing import Any, NamedTuple

import numpy as np

from efbench.methods.built_in import built_in_class
from efbench.report.study.grid import Grid
from efbench.study.plan import MethodPlan
from efbench.words import in_words

_OF_PERMUTATIONS = ("permutations", "pooling", "permutation_draws")
_LIMITS = ("horizon", "floor", "at")
_FROM_THE_DATA = "set from each data set"


class Setting(NamedTuple):
    text: str
    given: bool
    """By the study. Any other is a default."""


def method_settings(grid: Grid, method: MethodPlan) -> list[Setting]:
    """All that the study gave, and each default that bears on the method's results here."""
    values = dict(method.settings)
    if method.name == "modestly-weighted" and values["t_star"] is None and values["s_star"] is None:
        values["s_star"] = 0.5
    return [
        Setting(f"{name} = {_in_words(name, value)}", name in method.options)
        for name, value in values.items()
        if (name in method.options and value is not None) or _matters(grid, method, name, value)
    ]


def _matters(grid: Grid, method: MethodPlan, name: str, value: Any) -> bool:
    if name in _OF_PERMUTATIONS:
        return method.permutation_only or method.settings.get("calibration") == "permutation"
    if name == "level":
        return method.estimand is not None
    if name == "calibration":
        return bool(value != "auto")
    if built_in_class(method.name) and name in _LIMITS and value in ("auto", "none"):
        return value == "auto" and (name == "at" or _has_limit(grid, name))
    return value is not None and value != {}


def _has_limit(grid: Grid, name: str) -> bool:
    """Whether the data are censored on the side that gives rise to a floor, or to a horizon."""
    right, sizes = grid["right_censored"], np.array([[cell.n_x, cell.n_y] for cell in grid.cells])
    either = (sizes[:, :1] * grid["censored_x"] + sizes[:, 1:] * grid["censored_y"]) / sizes.sum(axis=1, keepdims=True)
    return bool(((either - right if name == "floor" else right) > 1e-4).any())


def _in_words(name: str, value: Any) -> str:
    if name == "permutations" and value is None:
        return "at least 199 where they are not pooled, and more for a smaller α"
    if isinstance(value, dict):
        known = [f"{key} {_in_words(key, part)}" for key, part in value.items() if part is not None]
        rest = [f"the rest {_FROM_THE_DATA}"] if None in value.values() else []
        return f"({', '.join(known + rest)})" if known else _FROM_THE_DATA
    if name in _LIMITS and value == "auto":
        return _FROM_THE_DATA
    return str(value).lower() if isinstance(value, bool) else in_words(value)
