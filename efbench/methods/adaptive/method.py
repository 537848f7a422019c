"""The test itself: learn the scores, estimate the effect, and leave the labels to be permuted."""

from typing import Literal

import numpy as np
from pydantic import Field

from efbench.arrays import Bools, Floats, Ints
from efbench.data.arms import TwoArms
from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.estimands.contract import Estimand
from efbench.methods.adaptive.bound import least_pvalues
from efbench.methods.adaptive.effects import estimate_shifts, misfit
from efbench.methods.adaptive.estimands import RATIO, SHIFT, ShiftOrRatio
from efbench.methods.adaptive.evidence import evidence_of
from efbench.methods.adaptive.scores import all_scores
from efbench.methods.adaptive.search import Scoring
from efbench.methods.adaptive.subjects import Subjects
from efbench.methods.asymptotic import mark_uninformative
from efbench.methods.contract import Effect, Method, Relabellings, Request, Results, Rule
from efbench.methods.rank_bound import cannot_order

_EFFECTS = {"auto": (SHIFT, RATIO), "shift": (SHIFT,), "ratio": (RATIO,), "none": ()}


class AdaptiveDpm(Method):
    """A permutation test of a shift or a ratio, on scores that a Dirichlet process mixture learns from the data."""

    name = "adaptive-dpm"
    revision = "7"
    takes = Censoring.ANY
    estimand = ShiftOrRatio()
    tests_distribution = takes_strata = True

    effect: Literal["auto", "shift", "ratio", "none"] = Field(
        default="auto", description="What to estimate; `auto` puts first whichever fits better. The test is the same."
    )
    pooling: bool = Field(default=False, description="Let a study's replicates share one permutation null.")

    @classmethod
    def claim(cls) -> str:
        return "{larger} and {smaller} differ, in the way that they would if {larger} were shifted or scaled up"

    @property
    def permutes(self) -> bool:
        return True

    @property
    def effects(self) -> tuple[Estimand, ...]:
        return _EFFECTS[self.effect]

    def evaluate(self, arms: TwoArms, request: Request) -> Results:
        results = Results.of(arms.batch_size)
        if arms.strata is not None and (arms.strata != arms.strata[0]).any():
            for row in range(arms.batch_size):
                results.put(row, self.evaluate(arms[[row]], request[[row]]))
            return results
        subjects = Subjects.of(arms)
        if not subjects.sizes.size:
            mark_uninformative(results, slice(None))
            return results
        positive = arms.pooled[:, subjects.numbers].positive
        if self.effect == "ratio" and not positive.all():
            raise InputError(f"{self.name}: a ratio needs positive values; use `effect: shift`")
        scores = all_scores(subjects, positive, request.seeds)
        evidence = evidence_of(subjects, scores, arms.x.n, arms.y.n)
        results.relabellings = dict(enumerate(evidence))
        results.statistic[:], parts = zip(*(own.observed() for own in evidence), strict=True)
        if self.calibration == "auto":
            results.pvalue[:] = least_pvalues(self, arms, request, results.statistic, evidence, parts)
            results.rule[:] = Rule.RANKS
        flat = ~scores[:, 0].any(axis=1) | (cannot_order(arms) if arms.strata is None else False)
        mark_uninformative(results, flat)
        results.rule[flat] = Rule.PERMUTATION
        if (rows := np.flatnonzero(~flat)).size:
            self._estimate(subjects[rows], positive[rows], request[rows], results, rows)
        return results

    def relabellings(self, arms: TwoArms, request: Request) -> Relabellings:
        return (
            self.changed({"effect": "none", "calibration": "permutation"}).evaluate(arms[None], request).relabellings[0]
        )

    def statistics(self, arms: TwoArms, orders: Ints, request: Request) -> Floats:
        return self.relabellings(arms, request).at(orders)

    def _estimate(self, subjects: Subjects, positive: Bools, request: Request, results: Results, rows: Ints) -> None:
        wanted = self.effects if request.effect is None else (request.effect,)
        if len(wanted) > 1 and positive.any() and not positive.all():
            for some in (positive, ~positive):
                self._estimate(subjects[some], positive[some], request[some], results, rows[some])
            return
        if wanted == (RATIO,):
            subjects, request, rows = subjects[positive], request[positive], rows[positive]
        views = {
            each: subjects.logged() if each == RATIO else subjects for each in wanted if each == SHIFT or positive.any()
        }
        if not views:
            return
        found = {each: estimate_shifts(view, request.seeds, self.level) for each, view in views.items()}
        ranking = np.zeros((1, rows.size), np.int64)
        if len(found) > 1:
            scorings: list[Scoring] = [shifts.scores for shifts in found.values()]
            ranking = np.argsort([misfit(views[each], found[each].estimate, scorings) for each in found], axis=0)
        with np.errstate(over="ignore"):
            columns = [np.exp(own[:3]) if each == RATIO else np.array(own[:3]) for each, own in found.items()]
        labels = [each.label for each in found]
        for place, row in enumerate(rows.tolist()):
            effects = tuple(Effect(labels[k], *columns[k][:, place].tolist()) for k in ranking[:, place])
            results.effects[row] = effects
            _, results.estimate[row], results.lower[row], results.upper[row] = effects[0]
