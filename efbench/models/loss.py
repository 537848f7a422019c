"""Gelfand and Ghosh's posterior predictive loss.

It pairs each observation with a replicate. Kottas's replicate shares the observation's atom, so his loss shrinks with
the kernels' variance and favours `so-dpm` even where the distribution functions plainly cross. By default an arm's
i-th smallest observation is therefore paired with the i-th smallest of a fresh sample from the arm's distribution.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp, softmax

from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import default_floors, default_horizons
from efbench.data.sample import Sample
from efbench.models.mixture import MixtureChain, MixtureModel

Pairing = Literal["rank", "atom"]
_ROW_DRAWS = 500_000


class PredictiveLoss(NamedTuple):
    """G is the squared distance of the data from their replicates' means, and P the replicates' variance."""

    g_x: float
    g_y: float
    p_x: float
    p_y: float

    @property
    def d(self) -> float:
        """G + P: smaller is better."""
        return sum(self)


class _Draw(NamedTuple):
    """One draw of an arm's mixture, and each of its rows' z′β."""

    weight: Floats
    mean: Floats
    sd: Floats
    fitted: Floats


def predictive_loss(mixture: MixtureModel, chains: list[MixtureChain], n_x: int, pairing: Pairing) -> PredictiveLoss:
    terms = []
    for arm, rows in enumerate([slice(n_x), slice(n_x, None)]):
        laws, observed = _laws(mixture, chains, arm, rows), mixture.observations[rows]
        terms.append(
            _by_rank(laws, observed, _limits(mixture, rows)) if pairing == "rank" else _by_atom(laws, observed)
        )
    return PredictiveLoss(*(np.transpose(terms).ravel() * mixture.scale.spread**2).tolist())


def _laws(mixture: MixtureModel, chains: list[MixtureChain], arm: int, rows: slice) -> Iterator[_Draw]:
    n, draws = mixture.pooled.n, len(chains[0].x)
    chosen = np.unique(np.linspace(0, draws - 1, np.clip(_ROW_DRAWS // n, 100, 1000) // len(chains) + 1).astype(int))
    for chain in chains:
        starts, *columns = (chain.y if arm else chain.x).draws
        for draw in chosen:
            fitted = np.zeros(n)
            for name, column in mixture.covariates.items():
                fitted += chain.parameters[f"beta[{name}]"][draw] * (column - column.mean()) / mixture.scale.spread
            weight, mean, sd = (column[starts[draw] : starts[draw + 1]].astype(np.float64) for column in columns)
            yield _Draw(weight, mean, sd, fitted[rows])


def _limits(mixture: MixtureModel, rows: slice) -> Floats:
    """The arm's own floor and horizon, past which the data cannot judge a model; at most one range beyond the data."""
    alone = TwoArms(mixture.pooled[rows], mixture.pooled[rows])
    limits = mixture.scale.standardised(np.sort([default_floors(alone), default_horizons(alone)]))
    low, high = mixture.typical[[0, -1]]
    return np.asarray(np.clip(limits, 2 * low - high, 2 * high - low))


def _by_rank(laws: Iterator[_Draw], observed: Sample, limits: Floats) -> tuple[float, float]:
    """In each draw the censored observations take values from their conditional laws."""
    rng, censored = np.random.default_rng(0), ~observed.exact
    gaps, replicates = [], []
    for law in laws:
        atoms = rng.choice(law.mean.size, observed.n, p=law.weight / law.weight.sum())
        replicate = rng.normal(law.mean[atoms], law.sd[atoms]) + law.fitted
        completed = observed.lower.copy()
        completed[censored] = _impute(rng, law._replace(fitted=law.fitted[censored]), observed[censored])
        completed, replicate = np.sort(np.clip([completed, replicate], *limits))
        gaps.append(completed - replicate)
        replicates.append(replicate)
    return float((np.mean(gaps, axis=0) ** 2).sum()), float(np.var(replicates, axis=0).sum())


def _by_atom(laws: Iterator[_Draw], observed: Sample) -> tuple[float, float]:
    """A censored observation counts as the point of its interval that is nearest to its replicate's mean."""
    moments = []
    for law in laws:
        shares, means = _shares(law, observed), law.mean + law.fitted[:, None]
        moments.append([(shares * means).sum(axis=1), (shares * (means**2 + law.sd**2)).sum(axis=1)])
    first, second = np.mean(moments, axis=0)
    return float(((np.clip(first, observed.lower, observed.upper) - first) ** 2).sum()), float(
        (second - first**2).sum()
    )


def _ends(law: _Draw, rows: Sample) -> tuple[Floats, Floats]:
    """Both ends of each row, in standard deviations from each atom."""
    low, high = (((end - law.fitted)[:, None] - law.mean) / law.sd for end in (rows.lower, rows.upper))
    return low, high


def _shares(law: _Draw, rows: Sample) -> Floats:
    """Each row's chance of belonging to each atom."""
    low, high = _ends(law, rows)
    log_likelihood = -(low**2) / 2 - np.log(law.sd)
    outer, inner = _log_tails(low[~rows.exact], high[~rows.exact])
    log_likelihood[~rows.exact] = inner + np.log(np.maximum(-np.expm1(outer - inner), 1e-300))
    return np.asarray(softmax(np.log(law.weight) + log_likelihood, axis=1))


def _impute(rng: np.random.Generator, law: _Draw, rows: Sample) -> Floats:
    atoms = (_shares(law, rows).cumsum(axis=1)[:, :-1] < rng.random((rows.n, 1))).sum(axis=1)
    low, high = (end[np.arange(rows.n), atoms] for end in _ends(law, rows))
    outer, inner = _log_tails(low, high)
    z = ndtri_exp(inner + np.log1p(rng.random(rows.n) * np.expm1(outer - inner)))
    return np.asarray(law.fitted + law.mean[atoms] + law.sd[atoms] * np.where(low > 0, -z, z))


def _log_tails(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """log Φ at both ends, after mirroring an interval above 0 into the lower tail, where it is accurate."""
    return log_ndtr(np.where(low > 0, -high, low)), log_ndtr(np.where(low > 0, -low, high))
