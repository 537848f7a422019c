"""Accelerated failure time models, fitted by lifelines: log T = μ + β [in Y] + σ ε, with a μ for each stratum."""

import warnings
from importlib.util import find_spec
from math import log
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from efbench.arrays import Bools, Ints
from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring, Sample
from efbench.estimands.time_ratio import TimeRatio
from efbench.methods.asymptotic import wald_interval, z_test
from efbench.methods.contract import Method, Request, Results, Status

_NEAR_ZERO = 1e-100
_UNLIKELY = 1e-11
_EVENTS_PER_STRATUM = 10
"""With fewer, the strata's own means take up so much of the spread that the test is liberal."""


class _NoFitError(Exception):
    """The model cannot be fitted to these data."""


class _TooFewEventsError(_NoFitError):
    """More follow-up may mend that."""


class AcceleratedFailureTime(Method):
    takes = Censoring.ANY
    estimand = TimeRatio()
    takes_margin = takes_strata = True
    fitter: ClassVar[str]
    """The class in lifelines."""
    location: ClassVar[str]
    """Its name for the parameter that the arm moves."""
    law: ClassVar[str]

    @model_validator(mode="after")
    def _needs_lifelines(self) -> Self:
        if find_spec("lifelines") is None:
            raise ValueError("this method needs lifelines: pip install 'efbench[lifelines]'")
        return self

    @classmethod
    def claim(cls) -> str | None:
        return f"{{larger}} has longer times than {{smaller}}, if both are {cls.law} with one shape"

    @property
    def ignores_unfollowed(self) -> bool:
        return not self.permutes

    def is_costly(self, arms: TwoArms) -> bool:
        return True

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = Results.of(arms.batch_size)
        for row in range(arms.batch_size):
            try:
                results.put(row, self._test(arms[row], request))
            except _NoFitError as error:
                results.put(row, Results.failure(f"{self.name}: {error}", isinstance(error, _TooFewEventsError)))
        return results

    def _test(self, arms: TwoArms, request: Request) -> Results:
        times, in_y, strata = _informative(arms)
        if not times.n or times.lower.max() <= times.upper.min():  # One time would fit every subject.
            return Results.of(1, statistic=0, pvalue=1, status=Status.UNINFORMATIVE)
        _check_has_maximum(times, in_y, strata)
        coefficient, variance = (np.array([part]) for part in self._fit(times, in_y, strata))
        lower, upper = np.exp(wald_interval(coefficient, variance, self.level))
        excess = coefficient - log(request.margin or 1)
        return z_test(excess, variance, request.alternative, estimate=np.exp(coefficient), lower=lower, upper=upper)

    def _fit(self, times: Sample, in_y: Bools, strata: Ints) -> tuple[float, float]:
        """β and its variance. The logs are standardised, which spares the optimiser the data's units and spread."""
        import lifelines
        import pandas as pd

        ends = np.concatenate([times.lower, times.upper])
        logs = np.log(ends[(ends > 0) & (ends < np.inf)])
        centre, spread = logs.mean(), logs.std()
        scaled = Sample(*((end / np.exp(centre)) ** (1 / spread) for end in (times.lower, times.upper)))
        design = pd.get_dummies(strata, prefix="stratum", drop_first=True, dtype=float).assign(arm=in_y - 0.5)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                fitted = _fitted(getattr(lifelines, self.fitter)(), scaled, design)
        except lifelines.exceptions.ConvergenceError:
            raise _NoFitError("the fit did not converge") from None
        arm = self.location, "arm"
        if not (variance := fitted.variance_matrix_.loc[arm, arm]) > 0:
            raise _NoFitError("the fit did not converge")
        return float(spread * fitted.params_[arm]), float(spread**2 * variance)


def _fitted(fitter: Any, times: Sample, design: Any) -> Any:
    fitter._scipy_fit_method = "SLSQP"  # As lifelines advises; its default for the lognormal stops early.
    options = {"initial_point": np.zeros(design.shape[1] + 2), "fit_options": {"ftol": 1e-13, "maxiter": 500}}
    if times.censoring in Censoring.RIGHT:
        return fitter.fit(design.assign(time=times.lower, event=times.exact), "time", "event", **options)
    lower = np.maximum(times.lower, _NEAR_ZERO)
    fitter.fit_interval_censoring(design.assign(lower=lower, upper=times.upper), "lower", "upper", **options)
    # lifelines caps what an unlikely interval costs, so past that point its maximum is not the likelihood's.
    early, late = (np.asarray(fitter.predict_percentile(design, p=survival)) for survival in (1 - _UNLIKELY, _UNLIKELY))
    if (~times.exact & ((times.upper < early) | (times.lower > late))).any():
        raise _NoFitError("a censored value lies too far from the rest for this model to be fitted")
    return fitter


def _informative(arms: TwoArms) -> tuple[Sample, Bools, Ints]:
    """The subjects who bear on β, with times from 0; and their arms and strata."""
    pooled, in_y = arms.pooled, np.arange(arms.n) >= arms.x.n
    if (impossible := (pooled.upper <= 0) | ((pooled.lower < 0) & (pooled.lower > -np.inf))).any():
        first = pooled[impossible.argmax()]
        value = first.upper if first.upper <= 0 else first.lower
        raise _NoFitError(f"it needs positive times, and the data hold {round(float(value), 12):zg}")
    times = Sample(np.maximum(pooled.lower, 0), pooled.upper)
    strata = np.zeros(arms.n, np.int64) if arms.strata is None else arms.strata
    kept = (times.lower > 0) | (times.upper < np.inf)
    # A stratum needs both arms, and a bound on its times from each side.
    for needed in (in_y, ~in_y, times.lower > 0, times.upper < np.inf):
        kept &= np.isin(strata, strata[kept & needed])
    return times[kept], in_y[kept], strata[kept]


def _check_has_maximum(times: Sample, in_y: Bools, strata: Ints) -> None:
    for name, arm in (("X", times[~in_y]), ("Y", times[in_y])):
        if (arm.upper == np.inf).all() or (arm.lower == 0).all():
            side = "right" if (arm.upper == np.inf).all() else "left"
            raise _TooFewEventsError(f"all of {name} is {side}-censored, so the time ratio is 0 or infinite")
    groups = (times[(strata == stratum) & own] for stratum in np.unique(strata) for own in (in_y, ~in_y))
    if all(group.lower.max() <= group.upper.min() for group in groups):
        raise _TooFewEventsError("one time fits the whole of each arm, so there is no spread to estimate")
    count, events = np.unique(strata).size, np.count_nonzero(times.upper < np.inf)
    if count > 1 and events < _EVENTS_PER_STRATUM * count:
        raise _TooFewEventsError(
            f"it needs {_EVENTS_PER_STRATUM} events a stratum, and {count:,} strata have {events:,}"
        )


class WeibullAft(AcceleratedFailureTime):
    """Wald's test of the time ratio of Y to X in a Weibull model, through lifelines."""

    name = "weibull-aft"
    fitter, location, law = "WeibullAFTFitter", "lambda_", "Weibull"


class LogNormalAft(AcceleratedFailureTime):
    """Wald's test of the time ratio of Y to X in a lognormal model, through lifelines."""

    name = "lognormal-aft"
    fitter, location, law = "LogNormalAFTFitter", "mu_", "lognormal"
