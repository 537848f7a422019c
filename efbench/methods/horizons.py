"""The `horizon` option of a test."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import default_horizons
from efbench.kernels.tally import ROUNDING
from efbench.methods.contract import Method, Results


def _read_horizon(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate("none" if value is None or value == np.inf else value)
    except ValueError:
        raise ValueError("must be a number, 'auto' or 'none'") from None


Horizon = Annotated[float | Literal["auto", "none"] | None, WrapValidator(_read_horizon)]


def _read_time(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError("must be a number or 'auto'") from None


Time = Annotated[float | Literal["auto"], WrapValidator(_read_time)]


def horizons_of(horizon: Horizon, arms: TwoArms) -> Floats:
    """Each row's horizon; inf where it has none."""
    if horizon == "auto":
        return default_horizons(arms)
    return np.full(arms.batch_size, np.inf if horizon == "none" else horizon)


def stated(horizons: Floats) -> Floats:
    """Horizons or floors as results hold them."""
    return np.where(np.isinf(horizons), np.nan, horizons)


def refuse_extrapolation(method: Method, results: Results, horizons: Floats, known: Floats) -> None:
    """Fail the data sets in which a curve is `known` only up to some time before the horizon."""
    for row in np.flatnonzero(horizons > known + ROUNDING * np.abs(known)):
        cause = f"the horizon {horizons[row]:g} is past the end of an arm's follow-up, at {known[row]:g}"
        results.put(int(row), Results.failure(f"{method.name}: {cause}", premature=True))
