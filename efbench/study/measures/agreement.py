"""Whether a study's rejection rates agree with published ones, within the errors of both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, chdtrc, ndtri

from efbench.arrays import Floats
from efbench.study.measures.results import StudyResults
from efbench.study.plan import Cell

FALSE_ALARMS = 0.05
"""The chance, at most, that a study which repeats the published one is said to differ anywhere."""
_TESTS = 3
_MOST_DECIMALS = 8
_FEWEST_FOR_NORMAL = 5
"""The rejections, and the other replicates, that a cell must expect for its gap to count as normal."""


@dataclass(frozen=True)
class Agreement:
    """Of one published column with one method. A gap is the study's rate less the published one."""

    heading: str
    label: str
    cells: int
    agrees: bool
    mean_gap: float
    mean_error: float
    unseen_gap: float
    """A mean gap below about this is more often missed than found."""
    farthest: Cell
    """Where the gap is largest for its error."""
    ours: float
    theirs: float
    error: float
    """The two rates there, and the error of their gap."""


def agreements(results: StudyResults) -> list[Agreement]:
    """None at another level than the study's own, which is taken to be the published one."""
    plan = results.plan
    pairs = plan.published_methods if results.alpha == plan.alpha else {}
    found = (_agreement(results, heading, label, FALSE_ALARMS / len(pairs)) for heading, label in pairs.items())
    return [agreement for agreement in found if agreement]


def _agreement(results: StudyResults, heading: str, label: str, level: float) -> Agreement | None:
    cells, rows = results.plan.cells, results.summary[results.summary.method == label]
    known = rows.rejection_rate.notna().to_numpy()
    # Scenarios may share a cell, which must count once.
    used = list({cell.key: at for at, cell in enumerate(cells) if heading in cell.published and known[at]}.values())
    if not used:
        return None
    rows = rows.iloc[used]
    ours, theirs = rows.rejection_rate.to_numpy(), np.array([cells[at].published[heading] for at in used])
    # A pooled permutation null adds error, so that the replicates are worth fewer.
    reps = np.fmin(rows.reps - rows.failed, rows.rejection_rate * (1 - rows.rejection_rate) / rows.rejection_mcse**2)
    gaps = compare_rates(ours, reps.to_numpy(), theirs, results.plan.published_reps)
    at, mean_error = gaps.farthest, float(np.linalg.norm(gaps.errors) / len(used))
    return Agreement(
        heading=heading,
        label=label,
        cells=len(used),
        agrees=gaps.pvalue > level,
        mean_gap=float((ours - theirs).mean()),
        mean_error=mean_error,
        unseen_gap=float(-ndtri(level / _TESTS / 2)) * mean_error,
        farthest=cells[used[at]],
        ours=float(ours[at]),
        theirs=float(theirs[at]),
        error=float(gaps.errors[at]),
    )


class Gaps(NamedTuple):
    pvalue: float
    """For the hypothesis that both columns estimate the same rates."""
    errors: Floats
    farthest: int


def compare_rates(ours: Floats, reps: Floats, theirs: Floats, their_reps: int | None) -> Gaps:
    """Three tests share the level: of the worst cell, of the sum of the gaps' squares, and of their sum."""
    rounding = _rounding(theirs)
    theirs = np.clip(ours, theirs - rounding, theirs + rounding)  # as near to ours as their digits allow
    shared = theirs if their_reps is None else (reps * ours + their_reps * theirs) / (reps + their_reps)
    variances = shared * (1 - shared) * (1 / reps + 1 / (their_reps or np.inf))
    of_cells = _exact_pvalues(ours, reps, theirs, their_reps)
    pvalues = [of_cells.min() * ours.size]
    if (normal := np.minimum(shared, 1 - shared) * np.minimum(reps, their_reps or np.inf) >= _FEWEST_FOR_NORMAL).any():
        gaps, own = (ours - theirs)[normal], variances[normal]
        pvalues += [chdtrc(gaps.size, (gaps**2 / own).sum()), chdtrc(1, gaps.sum() ** 2 / own.sum())]
    return Gaps(float(min(pvalues) * len(pvalues)), np.sqrt(variances), int(of_cells.argmin()))


def _rounding(figures: Floats) -> float:
    """Half a unit in the last place of the longest figure. None is taken to have under two decimals."""
    decimals = (count for count in range(2, _MOST_DECIMALS) if np.allclose(figures, figures.round(count), 0, 1e-12))
    return 0.5 * 10.0 ** -next(decimals, _MOST_DECIMALS)


def _exact_pvalues(ours: Floats, reps: Floats, theirs: Floats, their_reps: int | None) -> Floats:
    """Fisher's test of each cell; or the binomial test, where the published rates count as exact."""
    count, trials = np.round(ours * reps).astype(np.int64), np.round(reps).astype(np.int64)
    if their_reps is None:
        tails = bdtr(count, trials, theirs), bdtrc(count - 1, trials, theirs)
    else:
        from scipy.stats import hypergeom  # It is slow to import.

        law = hypergeom(trials + their_reps, count + np.round(theirs * their_reps), trials)
        tails = law.cdf(count), law.sf(count - 1)
    return np.asarray(2 * np.minimum(*tails))
