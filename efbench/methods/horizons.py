"""The `horizon` option of a test."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import default_horizons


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
