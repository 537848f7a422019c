"""Fit one model to a data file, with the other mixtures beside it."""

import sys
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from efbench.arrays import Floats
from efbench.data.arms import Arms
from efbench.errors import InputError
from efbench.models.fits import MixturePosterior
from efbench.models.fitting import fit
from efbench.models.loss import PredictiveLoss
from efbench.models.posterior import Posterior
from efbench.models.scale import Transform
from efbench.report.fit_summary import Estimate, Limits, estimates, quantities
from efbench.report.panel import CONSTRAINED, contradiction


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str
    transform: Transform | None
    prior: dict[str, Any]
    at: dict[str, float]
    """The covariates of the subject whom the curves describe."""
    horizon: float | None
    level: float
    chains: int
    draws: int | None
    thin: int
    seed: int
    side_by_side: bool
    arms_named: bool
    """The user said which arm is X."""


@dataclass(frozen=True)
class Analysis:
    arms: Arms
    settings: Settings
    post: Posterior
    mixtures: dict[str, MixturePosterior]
    """The models to set side by side."""
    contradiction: str | None
    """How the data speak against X preceding Y, if they do."""

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.post, self.settings.horizon)

    @cached_property
    def prior(self) -> MixturePosterior | None:
        if not isinstance(self.post, MixturePosterior):
            return None
        return self.post.sample_prior(rng=self.settings.seed).at(self.settings.at)

    @cached_property
    def draws(self) -> dict[str, Floats]:
        return quantities(self.post, self.limits)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return estimates(self.draws, self.settings.level)

    @cached_property
    def losses(self) -> dict[str, PredictiveLoss]:
        return {name: post.gelfand_ghosh() for name, post in self.mixtures.items()}

    @cached_property
    def warnings(self) -> list[str]:
        found = [self.contradiction] if self.contradiction and self.post.model in CONSTRAINED else []
        for name, post in {self.post.model: self.post, **self.mixtures}.items():
            if problems := "; ".join(post.diagnostics.problems):
                found.append(f"The chains of {name} have not mixed well enough: {problems}. Raise --draws or --thin.")
        return found


def analyse(arms: Arms, settings: Settings) -> Analysis:
    if settings.at and arms.covariates is None:
        raise InputError("--at needs --covariate")
    constrained = settings.model in CONSTRAINED
    against = contradiction(arms, settings.seed) if constrained or settings.side_by_side else None
    if against and constrained and not settings.arms_named:
        x, y = arms.labels
        raise InputError(
            f"{settings.model} assumes that Y tends to be larger. In sorted order Y is {y!r}, but the data lean "
            f"towards {x!r}; say which arm is which with --x and --y"
        )
    post = _fit(arms, settings, settings.model, settings.prior)
    mixtures = {}
    if settings.side_by_side:
        names = [*(CONSTRAINED if constrained or not against else ()), *(["ef-dpm"] if arms.covariates is None else [])]
        for name in names:
            rival = post if name == post.model else _fit(arms, settings, name, _lent(settings, name))
            assert isinstance(rival, MixturePosterior)
            mixtures[name] = rival
    return Analysis(arms, settings, post, mixtures, against)


def _lent(settings: Settings, model: str) -> dict[str, Any]:
    """The two constrained models share the user's prior, less a pair of variances that so-dpm has no use for."""
    if model not in CONSTRAINED or settings.model not in CONSTRAINED:
        return {}
    match settings.prior.get("sigma2"):
        case [list(of_x), list(of_y)] if of_x != of_y:
            return {name: given for name, given in settings.prior.items() if name != "sigma2"}
    return settings.prior


def _fit(arms: Arms, settings: Settings, model: str, prior: dict[str, Any]) -> Posterior:
    print(f"efbench: fitting {model}", file=sys.stderr)
    x, y = (
        (dict(zip(arms.covariate_names, table.T, strict=True)) for table in arms.covariates)
        if arms.covariates
        else ({}, {})
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not mixed")  # `Analysis.warnings` says so
        post = fit(
            arms.x,
            arms.y,
            model,
            transform=settings.transform,
            prior=prior,
            covariates=(x, y) if x else None,
            chains=settings.chains,
            draws=settings.draws,
            thin=settings.thin,
            rng=settings.seed,
        )
    return post.at(settings.at) if settings.at and isinstance(post, MixturePosterior) else post
