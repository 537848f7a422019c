"""Dirichlet process posteriors on ordered atoms.

With exact and right-censored values and no prior mass, the hazards at the event times are independent:
h ~ Beta(events, survivors). Going back from the last time, D = precedence − ½ obeys

    D ← (h_x − h_y) / 2 + (1 − h_x)(1 − h_y) D,

which gives both its draws and its exact moments. Any other data take a Gibbs sampler.
"""

from efbench.arrays import Floats, Ints, Singles
from efbench.kernels.jit import kernel
from efbench.kernels.random import Generator, gammas, shapes_to_gammas, uniform, uniforms
from efbench.kernels.simd import WIDTH, Lanes, lane_numbers, lanes, load, store, total, where
from efbench.kernels.special import LN2, log2
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, tally


@kernel()
def moments(keys: Floats, n_x: int, table: Floats, out: Floats) -> None:
    """The posterior mean and variance of D, into a column of `out` for each row of sorted keys."""
    for row in range(len(keys)):
        mean, square = 0.0, 0.0
        for j in range(tally(keys[row], n_x, table) - 1, -1, -1):
            u, u2 = _survival_moments(table[EVENTS_X, j], table[RISK_X, j])
            v, v2 = _survival_moments(table[EVENTS_Y, j], table[RISK_Y, j])
            square = (u2 - 2 * u * v + v2) / 4 + (u * v2 - u2 * v) * mean + u2 * v2 * square
            mean = (v - u) / 2 + u * v * mean
        out[0, row], out[1, row] = mean, max(square - mean * mean, 0.0)


@kernel(inline=True)
def _survival_moments(events: float, at_risk: float) -> tuple[float, float]:
    """The first two moments of 1 − h."""
    if not events:
        return 1.0, 1.0
    first = (at_risk - events) / at_risk
    return first, first * (at_risk - events + 1) / (at_risk + 1)


@kernel(inline=True)
def _weight(rng: Generator, count: int) -> Lanes:
    """The summed weight of `count` observations: Gamma(count), on a scale that cancels from every hazard."""
    if count > 4:
        return gammas(rng, lanes(count)) * (-1 / LN2)
    product = uniforms(rng)
    for _ in range(count - 1):
        product *= uniforms(rng)
    return log2(product)


@kernel()
def draw_conjugate(
    rng: Generator, table: Floats, resolved: int, risk: Singles, excess: Singles, hazards: Singles
) -> None:
    """Draws of D over the first `resolved` times of a risk table, one per entry of `excess`, which holds whole vectors.

    `risk` is scratch of shape (3, draws). `hazards`, unless it is empty, receives the hazards: (2, times, draws).
    """
    for i in range(excess.size):
        risk[0, i] = risk[1, i] = excess[i] = 0
    times = table.shape[1]
    for j in range(times - 1, -1, -1):
        for arm in range(2):
            own, events = risk[arm], int(table[EVENTS_X + arm, j])
            lost = int(table[RISK_X + arm, j] - (table[RISK_X + arm, j + 1] if j + 1 < times else 0)) - events
            if lost:
                for i in range(0, excess.size, WIDTH):
                    store(own, i, load(own, i) + _weight(rng, lost))
            if not events:
                continue
            # Taken one arm after the other, a tie would go to Y; the second step gives half of it back.
            tied = arm == 1 and table[EVENTS_X, j] > 0
            for i in range(0, excess.size, WIDTH):
                weight = _weight(rng, events)
                at_risk = load(own, i) + weight
                hazard = weight / at_risk
                store(own, i, at_risk)
                if hazards.size:
                    store(hazards[arm, j], i, hazard)
                if j < resolved:
                    before = load(excess, i)
                    winner = load(risk[2], i) * 0.5 - 0.5 if tied else lanes(0.5 - arm)
                    store(excess, i, before + hazard * (winner - before))
                    store(risk[2], i, hazard)


@kernel()
def draw_by_gibbs(
    rng: Generator, ranges: Ints, shapes: Singles, thin: int, work: Singles, cdf: Floats, out: Floats
) -> None:
    """Draws of one arm's distribution function over the atoms, a row of `out` each, `thin` sweeps apart.

    `shapes` holds the prior mass plus the observations known to be at each atom. Each row of `ranges` is the first and
    last atom that some censored observations may lie at, and their number. `cdf` is the chain's state: 0, then the
    unnormalised running mass. `work` is two rows of scratch, for the atoms and for the observations.
    """
    atoms, counts = out.shape[1], work[0]
    for draw in range(len(out)):
        for _ in range(thin):
            for j in range(atoms):
                counts[j] = shapes[j]
            for i in range(len(ranges)):
                first, last, size = ranges[i, 0], ranges[i, 1], ranges[i, 2]
                if (last - first) * (size + 50) < 250 * size:  # their costs, in tenths of a nanosecond
                    _place_together(rng, cdf, first, last, size, counts, work[1])
                else:
                    _place_singly(rng, cdf, first, last, size, counts)
            shapes_to_gammas(rng, counts, atoms)
            for j in range(atoms):
                cdf[j + 1] = cdf[j] + counts[j]
        for j in range(atoms):
            out[draw, j] = cdf[j + 1] / cdf[atoms]


@kernel(inline=True)
def _place_together(
    rng: Generator, cdf: Floats, first: int, last: int, size: int, counts: Singles, drawn: Singles
) -> None:
    """Count the uniforms below each atom's end."""
    for i in range(0, size, WIDTH):
        store(drawn, i, where(lane_numbers() < size - i, uniforms(rng), 2.0))
    placed, scale = 0.0, 1 / (cdf[last + 1] - cdf[first])
    for j in range(first, last):
        end, below = (cdf[j + 1] - cdf[first]) * scale, lanes(0.0)
        for i in range(0, size, WIDTH):
            below += where(load(drawn, i) < end, 1.0, 0.0)
        counts[j] += total(below) - placed
        placed = total(below)
    counts[last] += size - placed


@kernel(inline=True)
def _place_singly(rng: Generator, cdf: Floats, first: int, last: int, size: int, counts: Singles) -> None:
    """Find each uniform's atom by bisection."""
    for _ in range(size):
        low, width = first, last - first + 1
        target = cdf[first] + uniform(rng) * (cdf[last + 1] - cdf[first])
        while width > 1:
            half = width >> 1
            low += half * (cdf[low + half] <= target)
            width -= half
        counts[low] += 1
