"""`ef-dp`: an independent Dirichlet process on each arm, with the pooled estimate as base measure."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from efbench.arrays import Bools, Floats, Singles
from efbench.data.resolution import Resolution, precedence_over_cells
from efbench.data.risk import known_until, risk_table, sorted_keys
from efbench.data.sample import Sample, pool
from efbench.kernels import dirichlet
from efbench.kernels.random import Generator, new_generator
from efbench.kernels.simd import WIDTH
from efbench.kernels.tally import ROUNDING, TIME
from efbench.models.laws import Steps
from efbench.models.npmle import npmle

_BLOCK_VALUES = 2**21


class DirichletProcesses(ABC):
    """Draws are made again from their seed when needed, so memory does not grow with draws × observations."""

    atoms: Floats
    mass: float
    known_until: float = np.inf
    """Past this an arm's distribution is unknown."""

    @abstractmethod
    def blocks(self, seed: int, draws: int) -> Iterator[tuple[Steps, Steps]]: ...

    def precedence(self, seed: int, draws: int, resolution: Resolution) -> Floats:
        edges = self.cell_edges(resolution)
        return np.concatenate([precedence_over_cells(x.cdf(edges), y.cdf(edges)) for x, y in self.blocks(seed, draws)])

    def cell_edges(self, resolution: Resolution) -> Floats:
        edges = resolution.bounded(self.atoms if resolution.edges is None else resolution.edges)
        # Of the edges with no atom between them, one will do.
        edges = edges[edges <= self.known_until]
        return edges[np.unique(np.searchsorted(self.atoms, edges, side="right"), return_index=True)[1]]


def has_closed_form(x: Sample, y: Sample, mass: float | None) -> Bools:
    """For a data set, or for each row of a batch."""
    plain_x, plain_y = ((arm.exact | (arm.upper == np.inf)).all(axis=-1) for arm in (x, y))
    return np.asarray(plain_x & plain_y & (not mass))


def dirichlet_processes(x: Sample, y: Sample, mass: float | None, thin: int = 1) -> DirichletProcesses:
    return BetaHazards(x, y) if has_closed_form(x, y, mass) else CensoredDirichlet(x, y, mass, thin)


class BetaHazards(DirichletProcesses):
    """The limit of no prior mass, for exact and right-censored values: the Bayesian bootstrap."""

    def __init__(self, x: Sample, y: Sample) -> None:
        self._table = np.ascontiguousarray(risk_table(sorted_keys(x[None], y[None])[0], x.n))
        # The table's times lost their last bits, so look up the values that they stand for.
        values, times = np.sort(np.concatenate([x.lower, y.lower])), self._table[TIME]
        self.atoms = values[np.searchsorted(values, times - 2 * ROUNDING * np.abs(times) - 1e-322)]
        self.mass, self.known_until = 0.0, float(known_until(x[None], y[None])[0])
        self._width = int(np.clip(_BLOCK_VALUES // (self.atoms.size + 1) // WIDTH, 1, 32)) * WIDTH

    def blocks(self, seed: int, draws: int) -> Iterator[tuple[Steps, Steps]]:
        rng = new_generator(seed)
        for done in range(0, draws, self._width):
            hazards = np.zeros((2, self.atoms.size, self._width), np.float32)
            self._draw(rng, 0, hazards)
            x, y = 1 - np.cumprod(1 - hazards[..., : draws - done].astype(np.float64), axis=1)
            yield Steps(self.atoms, x.T), Steps(self.atoms, y.T)

    def precedence(self, seed: int, draws: int, resolution: Resolution) -> Floats:
        if resolution.floor > -np.inf:
            return super().precedence(seed, draws, resolution)
        rng, none = new_generator(seed), np.empty((0, 0, 0), np.float32)
        resolved = int(np.searchsorted(self.atoms, min(resolution.horizon, self.known_until), side="right"))
        excess = np.concatenate([self._draw(rng, resolved, none) for _ in range(0, draws, self._width)])
        return np.clip(0.5 + excess[:draws].astype(np.float64), 0, 1)

    def _draw(self, rng: Generator, resolved: int, hazards: Singles) -> Singles:
        work = np.empty((5, self._width), np.float32)
        dirichlet.draw_conjugate(rng, self._table, resolved, work, hazards)
        return np.asarray(work[4])


class CensoredDirichlet(DirichletProcesses):
    """Any censoring, on the support of the pooled NPMLE. An atom stands at the right end of its interval.

    With no prior mass the censored values would clump and the chain would stick, so the default mass is the cube root
    of the number of distinct censored rows that leave the atom open.
    """

    def __init__(self, x: Sample, y: Sample, mass: float | None, thin: int) -> None:
        pooled = pool(x, y)
        base = npmle(pooled)
        self.atoms = base.right
        tolerant = base.right + 2 * ROUNDING * np.abs(base.right)
        first = np.where(
            pooled.exact, np.searchsorted(tolerant, pooled.lower), np.searchsorted(base.right, pooled.lower, "right")
        )
        last = np.where(pooled.exact, first, np.searchsorted(base.right, pooled.upper, "right") - 1)
        first = np.minimum(first, base.mass.size - 1)
        codes = first * base.mass.size + np.clip(last, first, base.mass.size - 1)
        open_rows = np.unique(codes[last > first]).size
        self.mass = mass or max(1, open_rows) ** (1 / 3)
        self._base, self._codes = base.mass, (codes[: x.n], codes[x.n :])
        self._thin = thin * (1 + round(2 * float(np.mean(last > first))))
        self._width = max(1, min(_BLOCK_VALUES // (8 * base.mass.size), 8 * _BLOCK_VALUES // (pooled.n * self._thin)))

    def blocks(self, seed: int, draws: int) -> Iterator[tuple[Steps, Steps]]:
        x, y = (self._arm(new_generator(seed, stream), stream, draws) for stream in range(2))
        return zip(x, y, strict=True)

    def _arm(self, rng: Generator, arm: int, draws: int) -> Iterator[Steps]:
        size = self._base.size
        codes, repeats = np.unique(self._codes[arm], return_counts=True)
        first, last = np.divmod(codes, size)
        ranges = np.column_stack([first, last, repeats])[last > first]
        shapes = (self.mass * self._base + np.bincount(first, repeats * (last == first), size)).astype(np.float32)
        work, state = np.empty((2, max(size, repeats.max()) + WIDTH), np.float32), np.append(0, np.cumsum(self._base))

        def draw(count: int) -> Floats:
            out = np.empty((count, size))
            dirichlet.draw_by_gibbs(rng, ranges, shapes, self._thin, work, state, out)
            return out

        draw(30 if ranges.size else 0)
        for done in range(0, draws, self._width):
            yield Steps(self.atoms, draw(min(self._width, draws - done)))
