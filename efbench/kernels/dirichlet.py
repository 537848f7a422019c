"""Dirichlet process posteriors that have a closed form.

With exact and right-censored values and no prior mass, the hazards at the event times are independent:
h ~ Beta(events, survivors). Going back from the last time, D = precedence − ½ obeys

    D ← (h_x − h_y) / 2 + (1 − h_x)(1 − h_y) D,

which gives both its draws and its exact moments.
"""

from typing import NamedTuple

from efbench.arrays import Floats, Singles
from efbench.kernels.cumulants import Four, cumulants_of
from efbench.kernels.jit import kernel
from efbench.kernels.random import Stream, gammas, uniforms
from efbench.kernels.simd import WIDTH, lanes, load, store
from efbench.kernels.special import LN2, log2
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, tally

_FACTORIAL = (1, 1, 2, 6, 24)
_FACTORS = 4
"""The most uniforms whose product float32 holds."""


class Moments(NamedTuple):
    """Of D, for each data set."""

    cumulants: Floats
    """A row of four."""
    null_variance: Floats
    """That of the mean: Σ S⁴ h (1 − h) (1 / r_x + 1 / r_y) / 4, with pooled hazards h and survival S, and r at risk."""


@kernel()
def moments(keys: Floats, n_x: int, table: Floats, out: Moments) -> None:
    """For each row of sorted keys."""
    for row in range(len(keys)):
        found, null = (0.0, 0.0, 0.0, 0.0), 0.0
        for j in range(tally(keys[row], n_x, table) - 1, -1, -1):
            in_x, in_y, risk_x, risk_y = table[EVENTS_X, j], table[EVENTS_Y, j], table[RISK_X, j], table[RISK_Y, j]
            if in_x + in_y == 1:
                found = _after_one_event(found, in_x - 0.5, in_x * risk_x + in_y * risk_y)
            else:
                found = _after_tied_events(found, in_x, risk_x, in_y, risk_y)
            hazard, risk_x, risk_y = (in_x + in_y) / (risk_x + risk_y), max(risk_x, 1), max(risk_y, 1)
            null = hazard * (1 - hazard) * (risk_x + risk_y) / (4 * risk_x * risk_y) + (1 - hazard) ** 4 * null
        for order, cumulant in enumerate(cumulants_of(found)):
            out.cumulants[row, order] = cumulant
        out.null_variance[row] = null


@kernel(inline=True)
def _after_one_event(before: Four, sign: float, at_risk: float) -> Four:
    """The moments of D + h (sign − D), for h ~ Beta(1, at_risk − 1). Each follows from the one below it."""
    others = at_risk - 1
    first = (others * before[0] + sign) * (1 / at_risk)
    second = (others * before[1] + 2 * sign * first) * (1 / (at_risk + 1))
    third = (others * before[2] + 3 * sign * second) * (1 / (at_risk + 2))
    return first, second, third, (others * before[3] + 4 * sign * third) * (1 / (at_risk + 3))


@kernel()
def _after_tied_events(before: Four, in_x: float, risk_x: float, in_y: float, risk_y: float) -> Four:
    return (
        _tied_moment(1, before, in_x, risk_x, in_y, risk_y),
        _tied_moment(2, before, in_x, risk_x, in_y, risk_y),
        _tied_moment(3, before, in_x, risk_x, in_y, risk_y),
        _tied_moment(4, before, in_x, risk_x, in_y, risk_y),
    )


@kernel(inline=True)
def _tied_moment(order: int, before: Four, in_x: float, risk_x: float, in_y: float, risk_y: float) -> float:
    """Of h_x / 2 − h_y / 2 + (1 − h_x)(1 − h_y) D, by the multinomial theorem."""
    moment = 0.0
    for k in range(order + 1):
        for i in range(order - k + 1):
            j = order - k - i
            term = _beta_moment(in_x, risk_x, i, k) * _beta_moment(in_y, risk_y, j, k) * (before[k - 1] if k else 1.0)
            moment += term * (1 - 2 * (j % 2)) / ((1 << i + j) * _FACTORIAL[i] * _FACTORIAL[j] * _FACTORIAL[k])
    return moment * _FACTORIAL[order]


@kernel(inline=True)
def _beta_moment(events: float, at_risk: float, i: int, k: int) -> float:
    """E h^i (1 − h)^k."""
    if not events:
        return 0.0 if i else 1.0
    above = below = 1.0
    for step in range(i + k):
        above *= events + step if step < i else at_risk - events + step - i
        below *= at_risk + step
    return above / below


@kernel()
def _fill_weights(rng: Stream, count: int, out: Singles) -> None:
    """The summed weight of `count` observations: Gamma(count), on a scale that cancels from every hazard.

    A few use the same uniforms as that many calls for one would.
    """
    if count > _FACTORS:
        for i in range(0, out.size, WIDTH):
            store(out, i, gammas(rng, lanes(count)) * (-1 / LN2))
        return
    for factor in range(count):
        for i in range(0, out.size, WIDTH):
            store(out, i, load(out, i) * uniforms(rng) if factor else uniforms(rng))
    for i in range(0, out.size, WIDTH):
        store(out, i, log2(load(out, i)))


@kernel(inline=True)
def _lost(table: Floats, arm: int, j: int) -> int:
    """The observations censored from time j on, before the next."""
    later = table[RISK_X + arm, j + 1] if j + 1 < table.shape[1] else 0.0
    return int(table[RISK_X + arm, j] - table[EVENTS_X + arm, j] - later)


@kernel(inline=True)
def _run_start(table: Floats, j: int) -> int:
    """Untied events of one arm in a row, with no censoring between, act on D as one. Returns the run's first time."""
    arm, first = int(table[EVENTS_X, j] == 0), j
    while first > 0 and j - first + 1 < _FACTORS and table[EVENTS_X, j] + table[EVENTS_Y, j] == 1:
        alone = table[EVENTS_X + arm, first - 1] == 1 and table[EVENTS_Y - arm, first - 1] == 0
        if not alone or _lost(table, 0, first - 1) or _lost(table, 1, first - 1):
            break
        first -= 1
    return first


@kernel()
def draw_conjugate(
    rng: Stream, table: Floats, resolved: int, weights: Singles, scratch: Singles, hazards: Singles, excess: Singles
) -> None:
    """Draws of D over the first `resolved` times of a risk table, into `excess`, which is whole vectors long.

    `weights` holds each arm's weight at risk, and `scratch` its latest hazard: (2, draws).
    With `resolved` 0, `hazards` may receive the hazards: (2, times, draws). One seed gives the same draws either way.
    """
    j = table.shape[1] - 1
    for i in range(excess.size):
        weights[0, i] = weights[1, i] = excess[i] = 0
    while j >= 0:
        first = _run_start(table, j) if j < resolved else j
        for arm in range(2):
            at_risk, drawn, lost = weights[arm], scratch[arm], _lost(table, arm, j)
            if lost:
                _fill_weights(rng, lost, drawn)
                for i in range(0, excess.size, WIDTH):
                    store(at_risk, i, load(at_risk, i) + load(drawn, i))
        for arm in range(2):
            at_risk, events = weights[arm], int(table[EVENTS_X + arm, j])
            if not events:
                continue
            drawn = hazards[arm, j] if hazards.size else scratch[arm]
            _fill_weights(rng, events + j - first, drawn)
            # Taken one arm after the other, a tie would go to Y; Y's step gives half of it back.
            tied = arm == 1 and table[EVENTS_X, j] > 0
            for i in range(0, excess.size, WIDTH):
                weight, before = load(drawn, i), load(excess, i)
                everyone = load(at_risk, i) + weight
                hazard = weight / everyone
                winner = load(scratch[0], i) * 0.5 - 0.5 if tied else lanes(0.5 - arm)
                store(at_risk, i, everyone)
                store(drawn, i, hazard)
                if j < resolved:
                    store(excess, i, before + hazard * (winner - before))
        j = first - 1
