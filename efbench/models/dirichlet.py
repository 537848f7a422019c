"""`ef-dp`: an independent Dirichlet process on each arm, with the pooled estimate as base measure."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Self

import numpy as np

from efbench.arrays import Bools, Floats, Ints, Singles
from efbench.data.arms import TwoArms
from efbench.data.resolution import Resolution
from efbench.data.risk import followed_until, known_until, risk_table, sorted_keys
from efbench.data.sample import Sample
from efbench.estimands.precedence import PRECEDENCE, precedence_over_bins
from efbench.kernels import dirichlet, dirichlet_gibbs
from efbench.kernels.dirichlet_gibbs import GibbsState
from efbench.kernels.linearised import Aim, new_arm
from efbench.kernels.random import Stream, new_stream
from efbench.kernels.simd import WIDTH
from efbench.kernels.tally import ROUNDING, TIME
from efbench.models.contract import Chain, Length, Model
from efbench.models.laws import Steps
from efbench.models.npmle import npmle
from efbench.models.priors import DirichletPrior
from efbench.models.scale import Transform

_BLOCK_VALUES = 2**21


class DirichletProcesses(Model):
    """Past the end of an arm's follow-up its curves stay flat, and values count as tied."""

    name = "ef-dp"
    revision = "4"
    description = "a Dirichlet process on each arm"
    prior_class = DirichletPrior
    discrete = True

    def __init__(
        self, pooled: Sample, prior: DirichletPrior, transform: Transform, covariates: Mapping[str, Floats]
    ) -> None:
        self._support = None if has_closed_form(pooled, prior.mass) else _Support(pooled, prior.mass)
        used = prior.model_copy(update={"mass": self._support.mass if self._support else 0.0})
        super().__init__(pooled, used, "none", covariates)

    def chain(self, seed: int, rows_x: Ints, rows_y: Ints, length: Length) -> Chain:
        if self._support:
            ends = [float(followed_until(self.pooled[rows])) for rows in (rows_x, rows_y)]
            return GibbsChain(self._support, (rows_x, rows_y), ends, seed, length)
        return _BetaHazards(TwoArms(self.pooled[rows_x], self.pooled[rows_y]), seed, length.draws)


def has_closed_form(pooled: Sample, mass: float | None) -> Bools:
    """For a data set, or for each row of a batch."""
    return np.asarray(pooled.exact_or_right_censored & (not mass))


class _SeededChain(Chain):
    """Draws are made again from their seed when needed, so memory does not grow with draws × observations."""

    def __init__(self, atoms: Floats, seed: int, draws: int, known_until: float = np.inf) -> None:
        """Past `known_until` an arm's distribution is unknown."""
        self.atoms, self.seed, self.draws, self.known_until = atoms, seed, draws, known_until
        self.parameters = {}

    def precedence(self, resolution: Resolution, bins: int) -> Floats:
        edges = self._edges(resolution)
        return np.concatenate([precedence_over_bins(x.cdf(edges), y.cdf(edges)) for x, y in self.blocks()])

    def tie_edges(self, bins: int) -> Floats:
        return self._edges(Resolution())

    def lighter(self, draws: int) -> Self:
        shorter = copy(self)
        shorter.draws = min(draws, self.draws)
        return shorter

    def _edges(self, resolution: Resolution) -> Floats:
        edges = resolution.bounded(self.atoms if resolution.edges is None else resolution.edges)
        # Of the edges with no atom between them, one will do.
        edges = edges[edges <= self.known_until]
        return edges[np.unique(np.searchsorted(self.atoms, edges, side="right"), return_index=True)[1]]


class _BetaHazards(_SeededChain):
    """The limit of no prior mass, for exact and right-censored values: the Bayesian bootstrap."""

    def __init__(self, arms: TwoArms, seed: int, draws: int) -> None:
        self._table = np.ascontiguousarray(risk_table(sorted_keys(arms[None])[0], arms.x.n))
        # The table's times lost their last bits, so look up the values that they stand for.
        values, times = np.sort(np.concatenate([arms.x.lower, arms.y.lower])), self._table[TIME]
        atoms = values[np.searchsorted(values, times - 2 * ROUNDING * np.abs(times) - 1e-322)]
        super().__init__(atoms, seed, draws, float(known_until(arms[None])[0]))
        self._width = min(max(_BLOCK_VALUES // (atoms.size + 1) // WIDTH, 1), 16) * WIDTH

    def blocks(self) -> Iterator[tuple[Steps, Steps]]:
        rng = new_stream(self.seed)
        for done in range(0, self.draws, self._width):
            hazards = np.zeros((2, self.atoms.size, self._width), np.float32)
            self._draw(rng, 0, hazards)
            x, y = 1 - np.cumprod(1 - hazards[..., : self.draws - done].astype(np.float64), axis=1)
            yield Steps(self.atoms, x.T), Steps(self.atoms, y.T)

    def precedence(self, resolution: Resolution, bins: int) -> Floats:
        if resolution.floor > -np.inf:
            return super().precedence(resolution, bins)
        rng, none = new_stream(self.seed), np.empty((0, 0, 0), np.float32)
        resolved = int(np.searchsorted(self.atoms, min(resolution.horizon, self.known_until), side="right"))
        excess = np.concatenate([self._draw(rng, resolved, none) for _ in range(0, self.draws, self._width)])
        return np.clip(PRECEDENCE.null + excess[: self.draws].astype(np.float64), 0, 1)

    def _draw(self, rng: Stream, resolved: int, hazards: Singles) -> Singles:
        (at_risk, drawn), excess = np.empty((2, 2, self._width), np.float32), np.empty(self._width, np.float32)
        dirichlet.draw_conjugate(rng, self._table, resolved, at_risk, drawn, hazards, excess)
        return excess


class _Support:
    """That of the pooled NPMLE, for any censoring. An atom stands at the right end of its interval.

    With no prior mass the censored values would clump and the chain would stick, so the default mass is the cube root
    of the number of distinct censored rows that leave the atom open.
    """

    def __init__(self, pooled: Sample, mass: float | None) -> None:
        base = npmle(pooled)
        self.atoms = base.right
        tolerant = base.right + 2 * ROUNDING * np.abs(base.right)
        first = np.where(
            pooled.exact, np.searchsorted(tolerant, pooled.lower), np.searchsorted(base.right, pooled.lower, "right")
        )
        last = np.where(pooled.exact, first, np.searchsorted(base.right, pooled.upper, "right") - 1)
        first = np.minimum(first, base.mass.size - 1)
        self.codes = first * base.mass.size + np.clip(last, first, base.mass.size - 1)
        """For each row, the first and the last atom that it may lie at, as one number."""
        self.base, self.mass = base.mass, mass or max(1, np.unique(self.codes[last > first]).size) ** (1 / 3)
        self.sweeps_per_draw = 1 + round(2 * float(np.mean(last > first)))


class GibbsChain(_SeededChain):
    def __init__(
        self, support: _Support, rows: tuple[Ints, Ints], ends: list[float], seed: int, length: Length
    ) -> None:
        """Past an arm's end of follow-up, only the other arm's values would place its mass."""
        super().__init__(support.atoms, seed, length.draws, min(ends))
        self._known = np.searchsorted(support.atoms, ends, side="right")
        self._support, self._rows, self._thin = support, rows, length.thin * support.sweeps_per_draw
        row_sweeps = support.codes.size * self._thin
        self._width = max(1, min(_BLOCK_VALUES // (8 * support.atoms.size), 8 * _BLOCK_VALUES // row_sweeps))

    def blocks(self) -> Iterator[tuple[Steps, Steps]]:
        return zip(self._arm(0), self._arm(1), strict=True)

    def cumulants(self, resolution: Resolution, aim: Aim) -> Floats:
        """The first four of the precedence; NaN if the chain does not settle them."""
        below = np.searchsorted(self.atoms, self._edges(resolution), side="right")
        below = np.append(below, np.full(-below.size % WIDTH, self.atoms.size))
        states, found = (self._start(0), self._start(1)), np.full(4, np.nan)
        arms, n = (new_arm(below.size), new_arm(below.size)), self._support.codes.size
        dirichlet_gibbs.fill_cumulants(states, *arms, below, n, aim, found)
        return found

    def _start(self, arm: int) -> GibbsState:
        base, size = self._support.base, self.atoms.size
        codes, repeats = np.unique(self._support.codes[self._rows[arm]], return_counts=True)
        first, last = np.divmod(codes, size)
        ranges = np.column_stack([first, last, repeats])[last > first]
        known = (self._support.mass * base + np.bincount(first, repeats * (last == first), size)).astype(np.float32)
        scratch, cdf = np.empty(max(size, repeats.max()) + WIDTH, np.float32), np.append(0, np.cumsum(base))
        return GibbsState(new_stream(self.seed, arm), ranges, known, np.empty_like(known), cdf, scratch, self._thin)

    def _arm(self, arm: int) -> Iterator[Steps]:
        state, known = self._start(arm), self._known[arm]
        dirichlet_gibbs.advance(state, dirichlet_gibbs.WARMUP if state.ranges.size else 0)
        for done in range(0, self.draws, self._width):
            drawn = np.empty((min(self._width, self.draws - done), self.atoms.size))
            dirichlet_gibbs.sample(state, drawn)
            drawn[:, known:] = drawn[:, [known - 1]] if known else 0
            yield Steps(self.atoms, drawn)
