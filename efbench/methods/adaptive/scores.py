"""The alternatives that the test weighs, each as a score for every subject: high where Y is the likelier arm."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, xlogy

from efbench.arrays import Bools, Floats, Seeds
from efbench.methods.adaptive.shapes import Shape
from efbench.methods.adaptive.subjects import Bins, Subjects
from efbench.models.scale import inner_points


class Lens(NamedTuple):
    """A way to fit the pooled density, and to turn it into scores."""

    edged: bool
    strength: float
    bound: float
    draws: int = 32
    """Chains seven times as long gave no more power. A poor fit can cost nothing else."""

    def fit(self, subjects: Subjects, seeds: Seeds) -> Shape:
        return Shape.fit(subjects.values, seeds, self.edged, self.draws)

    def scores(self, shape: Shape, subjects: Subjects, bins: Bins) -> Floats:
        """For each bin."""
        return shape.shift_scores(bins, self.strength, subjects.variance_weights.sum(), self.bound)


BODY, EDGES = Lens(edged=False, strength=2.2, bound=3), Lens(edged=True, strength=2.8, bound=5)
LENSES = BODY, EDGES
FIXED_STRENGTH = 2.2
"""The mean of a fixed score's normal deviate under its own alternative."""
WEIGHTS = {
    "ranks": 0.05,
    "hazards": 0.6,
    "shift, body": 1.1,
    "shift, edges": 0.95,
    "ratio, body": 1.35,
    "ratio, edges": 0.15,
}
"""Prior weights. That of the ranks is small since, on plain data, the learned scores come close to theirs."""
AT_EDGES = [place for place, name in enumerate(WEIGHTS) if name.endswith("edges")]
SMALL_SAMPLE = 15
"""Where n_x n_y / n falls to this, as at 30 per arm, the ranks' weight has grown by 1: little can be learned there."""
SPREAD_ODDS = np.array([0, 0.35, 0.015, 0.015, 0.1, 0.1])
"""For each, the prior odds that the arms also differ in spread. A wider arm's upper tail looks like a lower hazard,
or like a ratio."""


def wilcoxon_scores(bins: Bins) -> Floats:
    return bins.averages(bins.cdf * (bins.cdf - 1))


def logrank_scores(bins: Bins) -> Floats:
    return bins.averages(xlogy(1 - bins.cdf, np.maximum(1 - bins.cdf, 0)))


def spread_scores(bins: Bins) -> Floats:
    """Klotz's: the square of the normal score, less 1."""
    z = np.clip(ndtri(np.clip(bins.cdf, 0, 1)), -40, 40)
    return bins.averages(-z * np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def all_scores(subjects: Subjects, positive: Bools, seeds: Seeds) -> Floats:
    """Of shape (rows, scores, subjects), centred in each stratum: those of `WEIGHTS`, and two of a change of spread.

    A score that does not apply to a row is 0 throughout. None depends on which subject is in which arm.
    """
    bins, shift = subjects.bins(), learn(subjects, seeds)
    ratio = np.zeros_like(shift.scores)
    if positive.any():  # A ratio is a shift of the logs.
        ratio[positive] = learn(subjects[positive].logged(), seeds[positive]).scores
    others = subjects.centred(
        np.stack([wilcoxon_scores(bins), logrank_scores(bins), spread_scores(bins), shift.spread], 1)
    )
    sd = np.sqrt((others**2 * subjects.variance_weights).sum(axis=-1, keepdims=True))
    others *= np.divide(FIXED_STRENGTH, sd, out=np.zeros_like(sd), where=sd > 1e-7)
    return np.concatenate([others[:, :2], shift.scores, ratio, others[:, 2:]], axis=1)


class Learned(NamedTuple):
    shapes: list[Shape]
    """Each lens's fit."""
    scores: Floats
    """Of a shift, centred, with the shape (rows, lenses, subjects)."""
    spread: Floats
    """The scores of a stretch about the centre. Klotz's see little of one that moves two modes apart."""


def learn(subjects: Subjects, seeds: Seeds) -> Learned:
    subjects = subjects.levelled()
    bins, shapes = subjects.bins(), [lens.fit(subjects, seeds) for lens in LENSES]
    shifts = [lens.scores(shape, subjects, bins) for lens, shape in zip(LENSES, shapes, strict=True)]
    # A stretch is a shift that grows with the distance from the centre. On the warped scale no outlier swamps it.
    stretch = shifts[0] * shapes[0].warp(np.nan_to_num(inner_points(bins.spans)))
    *scores, spread = (bins.averages(bins.integral(own)) for own in (*shifts, stretch))
    return Learned(shapes, subjects.centred(np.stack(scores, axis=1)), spread)
