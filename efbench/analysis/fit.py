"""Fit one model to a data file, with the other mixtures beside it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from efbench.analysis.fit_summary import Estimate, Limits, estimates, quantities
from efbench.analysis.fitting import fit
from efbench.analysis.panel import contradiction
from efbench.arrays import Floats
from efbench.errors import InputError
from efbench.io.arms import LabelledArms
from efbench.models.contract import MODELS, Model
from efbench.models.loss import PredictiveLoss
from efbench.models.mixture import MixtureModel
from efbench.models.mixture_posterior import MixturePosterior
from efbench.models.posterior import Posterior
from efbench.models.scale import Transform
from efbench.words import notify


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
    arms: LabelledArms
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
        found = [self.contradiction] if self.contradiction and self.post.fitted.constraint else []
        for name, post in {self.post.model: self.post, **self.mixtures}.items():
            if problems := "; ".join(post.diagnostics.problems):
                found.append(f"The chains of {name} have not mixed well enough: {problems}. Raise --draws or --thin.")
        return found


def analyse(arms: LabelledArms, settings: Settings) -> Analysis:
    if settings.at and arms.covariates is None:
        raise InputError("--at needs --covariate")
    model = MODELS[settings.model]
    constrained = bool(model.constraint)
    against = contradiction(arms, settings.seed) if constrained or settings.side_by_side else None
    if against and constrained and not settings.arms_named:
        x, y = arms.labels
        raise InputError(
            f"{settings.model} assumes that Y tends to be larger. In sorted order Y is {y!r}, but the data lean "
            f"towards {x!r}; say which arm is which with --x and --y"
        )
    post = _fit(arms, settings, settings.model, settings.prior)
    mixtures = {}
    if not model.discrete:  # Losses compare only on one scale.
        settings = replace(settings, transform=post.fitted.transform)
    for rival in _rivals(arms, with_constraint=constrained or not against) if settings.side_by_side else ():
        fitted = (
            post if rival is model else _fit(arms, settings, rival.name, rival.borrowed_prior(model, settings.prior))
        )
        assert isinstance(fitted, MixturePosterior)
        mixtures[rival.name] = fitted
    return Analysis(arms, settings, post, mixtures, against)


def _rivals(arms: LabelledArms, with_constraint: bool) -> list[type[Model]]:
    """The mixtures that suit the data, the constrained ones first."""
    models = [model for model in MODELS.all().values() if issubclass(model, MixtureModel)]
    models = [model for model in models if arms.censoring in model.takes and (with_constraint or not model.constraint)]
    suited = [model for model in models if model.takes_covariates or arms.covariates is None]
    return sorted(suited, key=lambda model: not model.constraint)


def _fit(arms: LabelledArms, settings: Settings, model: str, prior: Mapping[str, Any]) -> Posterior:
    notify(f"fitting {model}")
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
