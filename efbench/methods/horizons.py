"""The `horizon` option of a test."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from efbench.arrays import Floats
from efbench.data.resolution import default_horizons
from efbench.data.sample import Sample


def _read_horizon(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate("none" if value is None or value == np.inf else value)
    except ValueError:
        raise ValueError("must be a number, 'auto' or 'none'") from None


Horizon = Annotated[float | Literal["auto", "none"] | None, WrapValidator(_read_horizon)]


def horizons_of(horizon: Horizon, x: Sample, y: Sample) -> Floats:
    """Each row's horizon; inf where it has none."""
    if horizon == "auto":
        return default_horizons(x, y)
    return np.full(len(x.lower), np.inf if horizon == "none" else horizon)


def stated(horizons: Floats) -> Floats:
    """Horizons as results hold them."""
    return np.where(horizons == np.inf, np.nan, horizons)
