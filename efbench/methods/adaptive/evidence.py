"""From the subjects' scores to what `kernels/evidence.py` needs, to weigh any labelling of them."""

from dataclasses import dataclass

import numpy as np

from efbench.arrays import Bools, Floats, Ints
from efbench.kernels import evidence
from efbench.methods.adaptive.scores import AT_EDGES, SMALL_SAMPLE, SPREAD_ODDS, WEIGHTS
from efbench.methods.adaptive.subjects import Subjects
from efbench.methods.contract import Relabellings

_NO_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Evidence(Relabellings):
    """One data set's statistic under any labels. Its sums are over the smaller arm."""

    quick = True

    subjects: Subjects
    in_smaller: Bools
    table: Floats
    constants: evidence.Constants
    canonical: Ints
    """The subjects, stratum by stratum, in an order that depends on neither the user's nor the arms."""
    smaller_places: slice
    """The smaller arm's part of an order."""

    def at(self, orders: Ints) -> Floats:
        chosen = np.zeros(orders.shape, dtype=bool)
        chosen[np.arange(len(orders))[:, None], orders[:, self.smaller_places]] = True
        return self._weighed(np.nonzero(chosen[:, self.subjects.numbers])[1].reshape(len(orders), -1))

    def observed(self) -> tuple[float, evidence.Parts]:
        parts = evidence.Parts.empty()
        return float(self._weighed(np.flatnonzero(self.in_smaller)[None], parts)[0]), parts

    def random(self, rng: np.random.Generator, count: int) -> Floats:
        counts = np.add.reduceat(self.in_smaller, self.subjects.starts, dtype=np.int64)
        members = rng.bit_generator.random_raw((count, counts.sum())).view(np.int64)
        evidence.choose_members(self.canonical.copy(), self.subjects.sizes, counts, members)
        return self._weighed(members)

    def _weighed(self, members: Ints, parts: evidence.Parts | None = None) -> Floats:
        statistics = np.empty(len(members))
        evidence.weigh(
            self.table, self.constants, np.ascontiguousarray(members), parts or evidence.Parts.empty(), statistics
        )
        return statistics


def evidence_of(subjects: Subjects, scores: Floats, n_x: int, n_y: int) -> list[Evidence]:
    """For each row of `all_scores`."""
    squares = scores**2
    variance = (squares * subjects.variance_weights).sum(axis=-1)
    informative = variance > _NO_VARIANCE
    variance = np.where(informative, variance, 1)
    prior = np.array(list(WEIGHTS.values()))
    prior[evidence.RANKS] += (SMALL_SAMPLE / subjects.variance_weights.sum()) ** 4
    weights = prior * informative[:, : evidence.ALTERNATIVES]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    weighted = scores * np.sqrt(subjects.variance_weights / variance[..., None])
    correlation = np.einsum("rai,rbi->rab", weighted, weighted)
    log_means = [_log_mean_exponential(sign * scores[:, : evidence.ALTERNATIVES], subjects) for sign in (1, -1)]

    # A small arm that holds the values at a sharp edge is not a wide one, so there the ranks judge its variance.
    squares[:, AT_EDGES] = squares[:, [evidence.RANKS]] * (variance / variance[:, [evidence.RANKS]])[:, AT_EDGES, None]
    y_smaller = n_y <= n_x
    outside, inside = subjects.welch_weights[:: 1 if y_smaller else -1]
    table = np.concatenate([scores if y_smaller else -scores, squares * (inside - outside)], axis=1)
    table = np.ascontiguousarray(table.swapaxes(1, 2))
    odds = np.tile(SPREAD_ODDS, (len(scores), 1))
    columns = variance, (squares * outside).sum(axis=-1), correlation, weights, odds, *log_means

    values = subjects.values
    strata = np.broadcast_to(np.repeat(subjects.starts, subjects.sizes), values.lower.shape)
    canonical = np.lexsort((values.upper, values.lower, strata))
    in_smaller, places = subjects.in_y == y_smaller, slice(n_x, None) if y_smaller else slice(n_x)
    return [
        Evidence(
            subjects, in_smaller, own, evidence.Constants(*(part[row] for part in columns)), canonical[row], places
        )
        for row, own in enumerate(table)
    ]


def _log_mean_exponential(scores: Floats, subjects: Subjects) -> Floats:
    """log E exp(Y's sum of scores) over relabellings, by a saddlepoint: as if subjects joined Y independently."""
    share, n_y = subjects.share_y, subjects.in_y.sum()
    odds, tilt = np.exp(np.minimum(scores, 100)) * (share / (1 - share)), np.zeros((*scores.shape[:-1], 1))
    for _ in range(2):
        chances = 1 - 1 / (1 + odds * np.exp(tilt))
        slope = (chances * (1 - chances)).sum(axis=-1, keepdims=True)
        tilt -= np.clip((chances.sum(axis=-1, keepdims=True) - n_y) / np.maximum(slope, 1e-9), -1, 1)
    return np.asarray(np.log((1 - share) * (1 + odds * np.exp(tilt))).sum(axis=-1) - tilt[..., 0] * n_y)
