"""A screen's features before they are tested, and the columns of its table that need no test."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from efbench.analysis.description import median_of
from efbench.data.arms import TwoArms
from efbench.data.rounding import tie_rounded
from efbench.data.sample import Censoring, Sample, as_sample
from efbench.errors import InputError
from efbench.io.features import Feature
from efbench.methods.contract import Method
from efbench.methods.registry import check_takes


def checked_features(features: Mapping[str, Any], test: Method) -> dict[str, Feature]:
    """From what `read_features` gives, or from pairs of arms. A feature that the test cannot take has a problem."""
    checked = {}
    for name, given in features.items():
        if not isinstance(given, Feature):
            try:
                x, y = given
            except (TypeError, ValueError):
                raise InputError(f"{name}: a feature must be a pair of arms, (x, y)") from None
            given = Feature(name, TwoArms(as_sample(x, f"{name}: x"), as_sample(y, f"{name}: y")), 0)
        if given.arms is not None and given.problem is None:
            try:
                check_takes(test, given.arms.censoring)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            given = replace(given, arms=tie_rounded(given.arms, test.stated_limits))
        checked[name] = given
    if all(feature.problem for feature in checked.values()):
        first = next(iter(checked.values()))
        raise InputError(f"no feature can be tested; of {first.name!r}: {first.problem}")
    return checked


def shared_censoring(features: Mapping[str, Feature], kind: type[Method]) -> Censoring | None:
    """Left, if the method estimates something else on a feature with non-detects: a column has one meaning."""
    found = {own.arms.censoring for own in features.values() if own.arms is not None and own.problem is None}
    if kind.turned_estimand is None or Censoring.LEFT not in found:
        return None
    if Censoring.RIGHT in found:
        raise InputError(
            f"{kind.name} estimates one thing for left-censored features and another for right-censored ones; "
            "screen them apart"
        )
    return Censoring.LEFT


def completed(table: pd.DataFrame, features: Mapping[str, Feature]) -> pd.DataFrame:
    """The ranked table of the tested features, with the others below them, and each one's medians."""
    untested = [_untested_row(name, feature) for name, feature in features.items() if feature.problem]
    if untested:
        table = pd.DataFrame([*table.to_dict("records"), *untested], columns=table.columns)
    arms = [features[name].arms for name in table.feature]
    median_x, median_y = (np.array([_median(getattr(own, side, None)) for own in arms]) for side in "xy")
    ratio = np.divide(median_y, median_x, out=np.full(len(arms), np.nan), where=(median_x > 0) & (median_y >= 0))
    table.insert(3, "missing", [features[name].missing for name in table.feature])
    after = table.columns.get_loc("upper") + 1
    for offset, (name, column) in enumerate(
        {"median_x": median_x, "median_y": median_y, "median_ratio": ratio}.items()
    ):
        table.insert(after + offset, name, column)
    return table


def _untested_row(name: str, feature: Feature) -> dict[str, Any]:
    row = {"feature": name, "discovery": False, "error": feature.problem}
    for side in "xy":
        arm = getattr(feature.arms, side, None)
        row |= {f"n_{side}": arm.n if arm else 0, f"censored_{side}": int((~arm.exact).sum()) if arm else 0}
    return row | {"status": "failed" if feature.arms is None else "uninformative"}


def _median(arm: Sample | None) -> float:
    """NaN where it lies beyond a limit."""
    median = median_of(arm) if arm and arm.n else np.nan
    return median if np.isfinite(median) else np.nan
