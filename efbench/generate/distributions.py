"""The distributions of a study file. A new family is one class, named in `Distribution`."""

from hashlib import sha256
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, PrivateAttr, SerializationInfo, model_serializer, model_validator
from scipy import special

from efbench.arrays import Floats
from efbench.generate.family import ByHazard, Discrete, Family
from efbench.generate.law import ROUNDING, Shape, landmarks, stretch
from efbench.generate.pilot import read_pilot
from efbench.generate.spec import Count, NonNegative, Number, Positive, Probability
from efbench.kernels.variates import fill_normal


def _normals(rng: Generator, shape: Shape, mean: float, sd: float) -> Floats:
    values = np.empty(shape)
    fill_normal(rng.bit_generator.random_raw(4), mean, sd, values.reshape(-1))
    return values


class Normal(Family):
    family: Literal["normal"]
    mean: Number = 0.0
    sd: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.ndtr((t - self.mean) / self.sd))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(special.log_ndtr((self.mean - t) / self.sd))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.mean + self.sd * special.ndtri(p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return _normals(rng, shape, self.mean, self.sd)


class StudentT(Family):
    family: Literal["t"]
    df: Positive
    loc: Number = 0.0
    scale: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.stdtr(self.df, (t - self.loc) / self.scale))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(np.log(special.stdtr(self.df, (self.loc - t) / self.scale)))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.loc + self.scale * special.stdtrit(self.df, p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(rng.standard_t(self.df, shape), self.scale, self.loc)


class Exponential(ByHazard):
    family: Literal["exponential"]
    rate: Positive = 1.0

    def _log_survival(self, t: Floats) -> Floats:
        return -self.rate * t

    def _time_at(self, hazard: Floats) -> Floats:
        return hazard * (1 / self.rate)


class Weibull(ByHazard):
    family: Literal["weibull"]
    shape: Positive
    scale: Positive = 1.0

    def _log_survival(self, t: Floats) -> Floats:
        return -((t / self.scale) ** self.shape)

    def _time_at(self, hazard: Floats) -> Floats:
        return self.scale * hazard ** (1 / self.shape)


class LogNormal(Family):
    positive = True
    family: Literal["lognormal"]
    meanlog: Number = 0.0
    sdlog: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.ndtr((np.log(t) - self.meanlog) / self.sdlog))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(special.log_ndtr((self.meanlog - np.log(t)) / self.sdlog))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(np.exp(self.meanlog + self.sdlog * special.ndtri(p)))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return np.exp(_normals(rng, shape, self.meanlog, self.sdlog))


class Gamma(Family):
    positive = True
    family: Literal["gamma"]
    shape: Positive
    scale: Positive = 1.0

    def _cdf(self, t: Floats) -> Floats:
        return np.asarray(special.gammainc(self.shape, t / self.scale))

    def _log_survival(self, t: Floats) -> Floats:
        return np.asarray(np.log(special.gammaincc(self.shape, t / self.scale)))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self.scale * special.gammaincinv(self.shape, p))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return stretch(rng.standard_gamma(self.shape, shape), self.scale)


class Uniform(Family):
    family: Literal["uniform"]
    low: Number = 0.0
    high: Number = 1.0

    @model_validator(mode="after")
    def _ends_in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self

    @property
    def is_time(self) -> bool:
        return self.low >= 0

    def _cdf(self, t: Floats) -> Floats:
        return np.clip((t - self.low) / (self.high - self.low), 0, 1)

    def _quantile(self, p: Floats) -> Floats:
        return self.low + p * (self.high - self.low)


class PiecewiseExponential(ByHazard):
    family: Literal["piecewise-exponential"]
    rates: tuple[NonNegative, ...] = Field(description="The hazard before, between and after the breaks.")
    breaks: tuple[Positive, ...]

    @model_validator(mode="after")
    def _pieces_fit(self) -> Self:
        if len(self.rates) != len(self.breaks) + 1:
            raise ValueError(f"{len(self.breaks)} breaks need {len(self.breaks) + 1} rates, not {len(self.rates)}")
        if any(later <= earlier for earlier, later in pairwise(self.breaks)):
            raise ValueError("breaks must increase")
        if self.rates[-1] == 0:
            raise ValueError("the last rate must be above 0; use cure for those who never have the event")
        return self

    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """Each piece's start, its rate, and the cumulative hazard at its start."""
        starts, rates = np.array([0, *self.breaks], dtype=float), np.array(self.rates)
        return starts, rates, np.concatenate([[0], np.cumsum(rates[:-1] * np.diff(starts))])

    def _log_survival(self, t: Floats) -> Floats:
        starts, rates, hazards = self._pieces()
        piece = np.searchsorted(starts, t, side="right") - 1
        return np.asarray(-hazards[piece] - rates[piece] * (t - starts[piece]))

    def _time_at(self, hazard: Floats) -> Floats:
        starts, rates, hazards = self._pieces()
        piece = np.searchsorted(hazards, hazard, side="right") - 1
        return np.asarray(starts[piece] + (hazard - hazards[piece]) / rates[piece])


class Binomial(Discrete):
    family: Literal["binomial"]
    trials: Annotated[Count, Field(le=100_000)]
    p: Probability

    def atoms(self) -> tuple[Floats, Floats]:
        counts = np.arange(self.trials + 1)
        return counts.astype(float), special.bdtr(counts, self.trials, self.p)

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return rng.binomial(self.trials, self.p, shape).astype(float)


class Empirical(Discrete):
    """Draws with replacement from a column of a pilot data set."""

    family: Literal["empirical"]
    file: str = Field(description="A CSV, TSV or xlsx file, relative to the file that names it.")
    column: str
    _sorted: bytes = PrivateAttr(default=b"")

    def model_post_init(self, context: Any) -> None:
        self._sorted = read_pilot((context or {}).get("folder", "."), self.file, self.column)

    @model_serializer
    def _by_content(self, info: SerializationInfo) -> dict[str, Any]:
        source = {"file": self.file, "column": self.column}
        content = source if info.context == "written" else {"sha256": sha256(self._sorted).hexdigest()}
        return {"family": self.family, **content, **({"cure": self.cure} if self.cure else {})}

    @property
    def is_time(self) -> bool:
        return bool(np.frombuffer(self._sorted)[0] > 0)

    def atoms(self) -> tuple[Floats, Floats]:
        values = np.frombuffer(self._sorted)
        last = np.flatnonzero(np.diff(values, append=np.inf))
        return values[last], (last + 1) / values.size

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        return rng.choice(np.frombuffer(self._sorted), shape)


class Mixture(Family):
    family: Literal["mixture"]
    components: tuple["Distribution", ...] = Field(min_length=1, max_length=100)
    weights: tuple[NonNegative, ...] | None = Field(default=None, description="Equal by default. They sum to 1.")

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.components):
            raise ValueError(f"{len(self.components)} components need as many weights, not {len(self.weights)}")
        if self.weights is not None and abs(sum(self.weights) - 1) > 0.011:
            raise ValueError(f"weights must sum to 1, not {sum(self.weights):g}")
        if any(component.cure for component in self.components):
            raise ValueError("give cure to the mixture, not to a component")
        return self

    @property
    def _shares(self) -> Floats:
        weights = np.array(self.weights or [1.0] * len(self.components))
        return np.asarray(weights / weights.sum())

    @property
    def is_time(self) -> bool:
        return all(component.is_time for component in self.components)

    @property
    def has_atoms(self) -> bool:
        return any(component.has_atoms for component in self.components)

    def _cdf(self, t: Floats) -> Floats:
        parts = zip(self._shares, self.components, strict=True)
        return np.asarray(np.minimum(1, sum(share * component.cdf(t) for share, component in parts)))

    def _log_survival(self, t: Floats) -> Floats:
        parts = zip(np.log(self._shares), self.components, strict=True)
        return np.asarray(np.minimum(0, np.logaddexp.reduce([log + part.log_survival(t) for log, part in parts])))

    def _quantile(self, p: Floats) -> Floats:
        """By bisection between two landmarks. An atom is a landmark, and so comes out exactly."""
        points = landmarks(self)
        above = np.clip(np.searchsorted(self._cdf(points), p), 1, points.size - 1)
        low, high = points[above - 1], points[above]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = self._cdf(middle) >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        on_atom = self.has_atoms & (points[above] - high <= 4 * ROUNDING * np.abs(high))
        return np.where(on_atom, points[above], high)

    def landmarks(self) -> Floats:
        return np.unique(np.concatenate([component.landmarks() for component in self.components]))

    def _draw(self, rng: Generator, shape: Shape) -> Floats:
        chosen, values = rng.choice(len(self.components), shape, p=self._shares), np.empty(shape)
        for index, component in enumerate(self.components):
            mine = chosen == index
            values[mine] = component.draw(rng, (int(mine.sum()),))
        return values


_BISECTIONS = 26
Distribution = Annotated[
    Normal
    | StudentT
    | Binomial
    | Exponential
    | Weibull
    | LogNormal
    | Gamma
    | Uniform
    | PiecewiseExponential
    | Mixture
    | Empirical,
    Field(discriminator="family"),
]
