"""Order batches of complete or right-censored data for the rank kernels."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from efbench.arrays import Floats
from efbench.data.resolution import default_horizons
from efbench.data.sample import Sample
from efbench.kernels.tally import TABLE_ROWS, pack, tally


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


def sorted_keys(x: Sample, y: Sample, horizons: Floats | None = None) -> Floats:
    """Each row's pooled observations, packed and sorted."""
    rows = len(x.lower)
    horizons = np.full(rows, np.inf) if horizons is None else horizons
    keys = np.empty((rows, x.n + y.n))
    for index, (arm, start) in enumerate([(x, 0), (y, x.n)]):
        pack(np.ascontiguousarray(arm.lower), np.ascontiguousarray(arm.upper), horizons, index, start, keys)
    keys.sort(axis=1)
    return keys


def empty_table(keys: Floats) -> Floats:
    return np.empty((TABLE_ROWS, keys.shape[-1]))


def risk_table(keys: Floats, n_x: int) -> Floats:
    """One data set's event times, numbers at risk in X and Y, and events in X and Y."""
    table = empty_table(keys)
    return table[:, : tally(keys, n_x, table)]
