"""What `adaptive-dpm` learns from one data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from efbench.analysis.comparison import checked_arms, seed_from
from efbench.arrays import Bools, Floats, Seeds
from efbench.methods.adaptive.scores import learn, wilcoxon_scores
from efbench.methods.adaptive.subjects import Subjects
from efbench.models.scale import fenced_range, inner_points

_GRID_POINTS = 400


@dataclass(frozen=True, eq=False)
class LearnedScores:
    """The scores for a shift, or for a ratio, where all is on the log scale.

    Subjects stand in the order of their values. Each dict holds the fit to the `body` and that to the `edges`. All
    but `density` also hold `wilcoxon`.

    Attributes
    ----------
    values : ndarray
        A censored subject's is its midpoint or its limit. In strata, each is taken from its stratum's centre.
    exact, in_y : ndarray of bool
        Whether each subject's value is exact, and whether the subject is in Y.
    grid : ndarray
        The points at which `density` is taken.
    density : dict of ndarray
        The pooled density on the grid.
    scores : dict of ndarray
        With the mean 0 and the standard deviation 1, and high where a subject in Y is evidence that Y is larger.
    evidence : dict of ndarray
        Each subject's part of the score's normal deviate.
    stratified : bool
        There was more than one stratum.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> learned = efbench.learn_scores(arms.x, arms.y, rng=1)
    >>> list(learned["ratio"].scores)
    ['body', 'edges', 'wilcoxon']
    """

    values: Floats
    exact: Bools
    in_y: Bools
    grid: Floats
    density: dict[str, Floats]
    scores: dict[str, Floats]
    evidence: dict[str, Floats]
    stratified: bool


def learn_scores(
    x: Any, y: Any, *, strata: Any = None, rng: int | np.random.Generator | None = None
) -> dict[str, LearnedScores]:
    """The scores that `adaptive-dpm` learns from one data set. `efbench.plot.scores` draws them.

    Parameters
    ----------
    x, y : array_like, Sample or scipy.stats.CensoredData
        The two arms.
    strata : array_like, optional
        A label for each subject of X and then of Y, or a pair with the labels of each arm.
    rng : int or numpy.random.Generator, optional
        With the seed that `compare` was given, these are the scores that its test used.

    Returns
    -------
    dict of LearnedScores
        For a `shift` and, if all values are positive, for a `ratio`.

    Examples
    --------
    >>> import efbench
    >>> arms = efbench.read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    >>> learned = efbench.learn_scores(arms.x, arms.y, rng=1)
    >>> list(learned)
    ['shift', 'ratio']
    """
    arms, seeds = checked_arms(x, y, strata)[None], seed_from(rng)
    subjects = Subjects.of(arms)
    observed = arms.pooled[:, subjects.numbers]
    views = {"shift": subjects} | ({"ratio": subjects.logged()} if observed.positive[0] else {})
    return {effect: _learned(view, observed.exact[0], seeds) for effect, view in views.items()}


def _learned(subjects: Subjects, exact: Bools, seeds: Seeds) -> LearnedScores:
    shapes, learned, _ = learn(subjects, seeds)
    scores = {"body": learned[0, 0], "edges": learned[0, 1], "wilcoxon": wilcoxon_scores(subjects.bins())[0]}
    values = inner_points(subjects.levelled().values)[0]
    # A subject with no finite end has no place, and the mean score.
    order = np.argsort(values)[: np.isfinite(values).sum()]
    low, high = fenced_range(values[order]) if order.size else (0, 0)
    margin = 0.08 * (high - low) or 1
    grid = np.linspace(low - margin, high + margin, _GRID_POINTS)
    return LearnedScores(
        values=values[order],
        exact=exact[order],
        in_y=subjects.in_y[order],
        grid=grid,
        density={
            name: own.density(grid[None])[0] / own.warp.unit[0] for name, own in zip(scores, shapes, strict=False)
        },
        scores={name: (own - own.mean())[order] / max(own.std(), 1e-7) for name, own in scores.items()},
        evidence={name: subjects.deviate_parts(own)[order] for name, own in scores.items()},
        stratified=subjects.sizes.size > 1,
    )
