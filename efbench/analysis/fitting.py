"""Fit a Bayesian model to one data set."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, get_args

import numpy as np
from pydantic import Field

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.rounding import tie_rounded
from efbench.data.sample import as_sample
from efbench.errors import InputError, unknown
from efbench.models.contract import MODELS, Length, Model
from efbench.models.mixture import MixtureModel
from efbench.models.mixture_posterior import MixturePosterior
from efbench.models.posterior import Posterior
from efbench.models.priors import Prior
from efbench.models.scale import Transform, default_transform, plain_transform
from efbench.options import Options
from efbench.words import joined

DEFAULT_DRAWS, WARMUP = 2500, 300
MAX_THIN = 256
MAX_ROW_SWEEPS = 2e9
"""The most observations × sweeps × chains that `fit` spends on one attempt, unless `draws` is given."""


class _Sampling(Options):
    chains: int = Field(ge=1, le=1000)
    draws: int | None = Field(ge=4, le=10_000_000)
    warmup: int | None = Field(ge=1)
    thin: int = Field(ge=1)


def fit(
    x: Any,
    y: Any,
    model: str = "ef-dpm",
    *,
    transform: Transform | None = None,
    prior: Mapping[str, Any] | None = None,
    covariates: tuple[Any, Any] | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    rng: int | np.random.Generator | None = None,
) -> Posterior:
    """Sample the posterior of a Bayesian model of two arms.

    Parameters
    ----------
    x, y : array_like, Sample or scipy.stats.CensoredData
        The two arms.
    model : str
        `ef-dp`, `ef-dpm`, `sp-dpm` or `so-dpm`. The last two assume that X precedes Y.
    transform : {"log", "none", "auto"}, optional
        The scale on which the model is fitted. By default `log` when every value is positive, and else `none`; or
        `auto`, where those would leave a long tail or an outlier.
    prior : dict, optional
        Settings of the prior, on the transformed scale.
    covariates : pair of tables, optional
        A table for each arm, with a row per observation. Only `sp-dpm` and `so-dpm` take them.
    chains : int
        The number of chains.
    draws : int, optional
        The draws to keep from each chain. By default the chains run until their diagnostics are adequate, and a
        warning says so if they never are.
    warmup : int, optional
        The sweeps to discard first. By default, 300 times the spacing of the draws.
    thin : int
        The sweeps from one kept draw to the next.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, anything that is sampled differs from call to call.

    Returns
    -------
    Posterior
        For all models but `ef-dp` it is a `MixturePosterior`.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> post = efbench.fit(arms.x, arms.y, "ef-dp", draws=1000, rng=1)
    >>> print(f"{post.precedence(horizon=365).mean():.1f}")
    0.6
    """
    model_class = MODELS[model]
    if transform not in (None, *get_args(Transform)):
        raise InputError(unknown("transform", transform, get_args(Transform)))
    sampling = _Sampling.parse({"chains": chains, "draws": draws, "warmup": warmup, "thin": thin}, "fit")
    arms = tie_rounded(TwoArms(as_sample(x, "x"), as_sample(y, "y")))
    _check_takes(model_class, arms, covariates is not None)
    parsed_prior = model_class.prior_class.parse(prior or {}, "prior")
    fitted = model_class(
        arms.pooled,
        parsed_prior,
        transform or _default_transform(arms, parsed_prior),
        {} if covariates is None else _pooled_covariates(covariates, (x, y), (arms.x.n, arms.y.n)),
    )
    seeds = np.random.default_rng(rng).integers(2**64, size=sampling.chains, dtype=np.uint64)
    rows_x, rows_y = np.split(np.arange(arms.n), [arms.x.n])
    posterior_class: type[Posterior] = MixturePosterior if isinstance(fitted, MixtureModel) else Posterior

    def attempt(spacing: int) -> Posterior:
        length = Length(sampling.draws or DEFAULT_DRAWS, sampling.warmup or WARMUP * spacing, spacing)
        sampled = [fitted.chain(seed, rows_x, rows_y, length) for seed in seeds]
        return posterior_class(fitted=fitted, arms=arms, sampled=sampled)

    if sampling.draws:
        return attempt(sampling.thin)
    affordable = MAX_ROW_SWEEPS // (arms.n * DEFAULT_DRAWS * sampling.chains)
    return _until_adequate(attempt, sampling.thin, min(MAX_THIN, int(affordable)))


def _until_adequate(attempt: Callable[[int], Posterior], thin: int, most: int) -> Posterior:
    """Each attempt keeps as many draws, four times as far apart, so memory stays put."""
    while not (posterior := attempt(thin)).diagnostics.adequate:
        if 4 * thin > most:
            problems = "; ".join(posterior.diagnostics.problems)
            advice = f"after {thin * DEFAULT_DRAWS:,} sweeps each: {problems}. Give `draws` and `thin` to run longer."
            warnings.warn(f"The chains have not mixed well enough {advice}", RuntimeWarning, stacklevel=3)
            break
        thin *= 4
    return posterior


def _default_transform(arms: TwoArms, prior: Prior) -> Transform:
    """A prior in the data's units was written for the plain scale, so it keeps that."""
    return plain_transform(arms.pooled) if prior.has_units else default_transform(arms.pooled)


def _check_takes(model: type[Model], arms: TwoArms, has_covariates: bool) -> None:
    if refused := arms.censoring & ~model.takes:
        raise InputError(f"{model.name} cannot take {refused.describe()} data")
    if has_covariates and not model.takes_covariates:
        others = joined(name for name, other in MODELS.all().items() if other.takes_covariates)
        raise InputError(f"{model.name} takes no covariates; {others} do")


def _pooled_covariates(tables: Any, arms: tuple[Any, Any], sizes: tuple[int, int]) -> dict[str, Floats]:
    if not isinstance(tables, tuple | list) or len(tables) != 2:
        raise InputError("covariates must be a pair: a table for x and a table for y")
    if any(type(arm).__name__ == "CensoredData" for arm in arms):
        raise InputError("CensoredData reorders its rows, so they cannot be matched to covariates; use efbench.Sample")
    of_x, of_y = (_columns(table, name, size) for table, name, size in zip(tables, "xy", sizes, strict=True))
    if of_x.keys() != of_y.keys():
        raise InputError(f"the arms have different covariates: {list(of_x)} and {list(of_y)}")
    pooled = {name: np.concatenate([of_x[name], of_y[name]]) for name in of_x}
    for name, column in pooled.items():
        if np.ptp(column[: sizes[0]]) == np.ptp(column[sizes[0] :]) == 0:
            raise InputError(f"covariate {name!r} is constant within each arm, so its effect cannot be estimated")
    return pooled


def _columns(table: Any, arm: str, size: int) -> dict[str, Floats]:
    """From a data frame, a mapping, or an array whose columns are then named z1, z2 and so on."""
    if not hasattr(table, "items") or getattr(table, "ndim", 2) == 1:
        table = {f"z{number}": column for number, column in enumerate(np.atleast_2d(np.transpose(table)), 1)}
    columns = {str(name): as_sample(column, f"{arm}'s covariate {name!r}").lower for name, column in table.items()}
    for name, column in columns.items():
        if column.size != size:
            raise InputError(f"{arm}'s covariate {name!r} has {column.size} rows, but {arm} has {size}")
    return columns
