"""The weighted log-rank family."""

from math import sqrt

from efbench.arrays import Floats
from efbench.kernels.jit import kernel
from efbench.kernels.tally import EVENTS_X, EVENTS_Y, RISK_X, RISK_Y, TIME, tally, tied


@kernel()
def weighted_scores(
    keys: Floats, n_x: int, forms: Floats, table: Floats, work: Floats, scores: Floats, covariances: Floats
) -> None:
    """For each row, X's weighted observed minus expected events under each weight, and their covariances.

    A row (a, ρ, γ, s*, t*) of `forms` is the weight nᵃ S^ρ (1 − S)^γ, from the pooled number at risk and the pooled
    Kaplan-Meier curve S just before the event, which falls no further than s* and no later than t*. `work` has two rows
    more than there are weights.
    """
    excess, variance, weights = work[0], work[1], work[2:]
    for row in range(keys.shape[0]):
        size = tally(keys[row], n_x, table)
        _hypergeometric_moments(table, size, excess, variance)
        for a in range(len(forms)):
            _fill_weights(table, size, forms[a], weights[a])
            for b in range(a + 1):
                score = covariance = 0.0
                for j in range(size):
                    score += weights[a, j] * excess[j]
                    covariance += weights[a, j] * weights[b, j] * variance[j]
                scores[row, a] = score
                covariances[row, a, b] = covariances[row, b, a] = covariance


@kernel(inline=True)
def _hypergeometric_moments(table: Floats, size: int, excess: Floats, variance: Floats) -> None:
    for j in range(size):
        risk_x, risk_y = table[RISK_X, j], table[RISK_Y, j]
        risk, events = risk_x + risk_y, table[EVENTS_X, j] + table[EVENTS_Y, j]
        excess[j] = (table[EVENTS_X, j] * risk_y - table[EVENTS_Y, j] * risk_x) / risk
        variance[j] = risk_x * risk_y * events * (risk - events) / (risk * risk * max(risk - 1, 1.0))


@kernel(inline=True)
def _fill_weights(table: Floats, size: int, form: Floats, weights: Floats) -> None:
    of_risk, rho, gamma, least, until = form[0], form[1], form[2], form[3], form[4]
    if of_risk == rho == gamma == 0:
        for j in range(size):
            weights[j] = 1.0
        return
    survival = 1.0
    for j in range(size):
        risk = table[RISK_X, j] + table[RISK_Y, j]
        weights[j] = _power(risk, of_risk) * _power(survival, rho) * _power(1 - survival, gamma)
        if table[TIME, j] < until and not tied(table[TIME, j], until):
            survival = max(least, survival * (1 - (table[EVENTS_X, j] + table[EVENTS_Y, j]) / risk))


@kernel(inline=True)
def _power(base: float, exponent: float) -> float:
    """The usual exponents avoid `pow`, which would cost more than all the rest."""
    if exponent == 0:
        return 1.0
    if exponent == 1:
        return base
    if exponent == -1:
        return 1 / base
    return sqrt(base) if exponent == 0.5 else float(base**exponent)
