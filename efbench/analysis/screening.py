"""One test per feature, with control of the false discovery rate."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.stats import false_discovery_control

from efbench.analysis.screen_rows import checked_features, completed
from efbench.arrays import Floats
from efbench.data.arms import TwoArms
from efbench.data.resolution import informative_rows
from efbench.errors import InputError
from efbench.machine import worker_count
from efbench.methods.contract import Alternative, Method, Request, Results, Rule, Sharing, Status, check_alternative
from efbench.methods.dispatch import run_method_safely
from efbench.methods.null import FEWEST_BEYOND, PermutationNull
from efbench.methods.permutation import permuted_statistics
from efbench.methods.registry import make_method
from efbench.methods.within_strata import for_strata

_FIRST_POOL = 60
_SIMILAR = 1.15
_COLUMNS = ("estimate", "lower", "upper", "floor", "horizon", "statistic", "pvalue")


@dataclass(frozen=True)
class _Feature:
    arms: TwoArms
    seed: int

    def request(self, alternative: Alternative, turn: int = 0) -> Request:
        return Request(alternative, np.array([self.seed + turn], np.uint64), sharing=Sharing.LATER)

    def pattern(self) -> tuple[int, ...]:
        """Features share a null if their arms, untied rows and distinct values agree in number within 15%."""
        pooled, unbounded = self.arms.pooled, np.array([np.inf])
        untied = informative_rows(pooled[None], -unbounded, unbounded)[0]
        counts = [self.arms.x.n, self.arms.y.n, untied, np.unique(pooled.upper).size]
        return tuple(np.round(np.log1p(counts) / np.log(_SIMILAR)).astype(int).tolist())


def screen(
    features: Mapping[str, Any],
    method: str = "ef-dpm",
    *,
    alternative: Alternative = "two-sided",
    fdr: float = 0.05,
    jobs: int | None = None,
    rng: int | np.random.Generator | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Test each feature's pair of arms, and rank the features by p-value.

    `qvalue` is Benjamini and Hochberg's adjusted p-value, and a `discovery` has one of at most `fdr`. Unless they are
    exact, or `calibration="none"`, the p-values come from permutations. Further keywords are the method's options.
    """
    check_alternative(alternative)
    if not 0 < fdr < 1:
        raise InputError(f"the false discovery rate must lie between 0 and 1, not {fdr}")
    if not features:
        raise InputError("there is no feature to screen")
    test = make_method(method, **options)
    checked = checked_features(features, test)
    seeds = np.random.default_rng(rng).integers(2**63, size=len(features)).tolist()
    testable = {
        name: _Feature(feature.arms, seed)
        for (name, feature), seed in zip(checked.items(), seeds, strict=True)
        if feature.arms is not None and feature.problem is None
    }
    data = list(testable.values())
    if data[0].arms.strata is not None:
        test = for_strata(test)
    if test.calibration != "none":
        test = test.model_copy(update={"calibration": "permutation"})
    results = Results.of(len(data))
    # The first feature runs here, so that the kernels are compiled once and not by every worker.
    results.put(0, _evaluate(test, data[0], alternative))
    with parallel_config("loky", inner_max_num_threads=1), Parallel(worker_count(jobs)) as parallel:
        for row, found in enumerate(parallel(delayed(_evaluate)(test, own, alternative) for own in data[1:]), 1):
            results.put(row, found)
        _calibrate_together(parallel, test, data, alternative, results)
    return completed(_ranked(list(testable), data, results, fdr), checked)


def _evaluate(test: Method, feature: _Feature, alternative: Alternative) -> Results:
    return run_method_safely(test, feature.arms[None], feature.request(alternative))


def _permute(test: Method, feature: _Feature, request: Request, count: int) -> Floats:
    arms = test.prepare(feature.arms[None])[0]
    null = np.concatenate(list(permuted_statistics(test, arms, request, count)))
    return np.asarray(null[~np.isnan(null)])


def _calibrate_together(
    parallel: Callable[[Iterable[Any]], list[Floats]],
    test: Method,
    data: list[_Feature],
    alternative: Alternative,
    results: Results,
) -> None:
    """Grow each group's pool until it reaches well past the group's strongest statistic, or its limit."""
    groups = defaultdict(list)
    for row in np.flatnonzero((results.status == Status.OK) & (results.rule == Rule.POOLED)):
        groups[data[row].pattern()].append(row)
    nulls, growing, turn = dict.fromkeys(groups, np.empty(0)), list(groups), 0
    while growing:
        turn += 1
        wanted = {key: min(_FIRST_POOL * 3 ** (turn - 1), _limit(test, data, groups[key])) for key in growing}
        shares = [
            (key, row, count)
            for key in growing
            for row, count in _shares(groups[key], wanted[key] - nulls[key].size, turn)
        ]
        tasks = (delayed(_permute)(test, data[row], data[row].request(alternative, turn), n) for _, row, n in shares)
        for (key, _, _), null in zip(shares, parallel(tasks), strict=True):
            nulls[key] = np.concatenate([nulls[key], null])
        growing = [
            key
            for key in growing
            if wanted[key] < _limit(test, data, groups[key])
            and PermutationNull(nulls[key], alternative).exceedances(results.statistic[groups[key]]).min()
            < 2 * FEWEST_BEYOND
        ]
    for key, rows in groups.items():
        sizes = min(data[row].arms.x.n for row in rows), min(data[row].arms.y.n for row in rows)
        results.pvalue[rows] = PermutationNull(nulls[key], alternative, tail_for=sizes).pvalues(results.statistic[rows])
        results.rule[rows] = Rule.PERMUTATION


def _limit(test: Method, data: list[_Feature], rows: list[np.intp]) -> int:
    """The largest pool for a group."""
    first = data[rows[0]]
    return test.permutations or max(1000, 4 * len(rows)) * (1 if test.is_costly(first.arms) else 20)


def _shares(rows: list[np.intp], permutations: int, turn: int) -> list[tuple[np.intp, int]]:
    """Deal permutations out to a group's members, at least ten each, since setting one up has a cost."""
    chosen = np.random.default_rng(turn).permutation(len(rows))[: max(1, permutations // 10)]
    return [(rows[member], max(1, -(-permutations // chosen.size))) for member in chosen]


def _ranked(names: list[str], data: list[_Feature], results: Results, fdr: float) -> pd.DataFrame:
    table = pd.DataFrame(
        {"feature": names, "n_x": [own.arms.x.n for own in data], "n_y": [own.arms.y.n for own in data]}
    )
    table["censored_x"] = [int((~own.arms.x.exact).sum()) for own in data]
    table["censored_y"] = [int((~own.arms.y.exact).sum()) for own in data]
    table = table.assign(**{name: getattr(results, name) for name in _COLUMNS}, qvalue=np.nan)
    tested = results.status == Status.OK
    if tested.any():
        table.loc[tested, "qvalue"] = false_discovery_control(results.pvalue[tested])
    table["discovery"] = table.qvalue <= fdr
    table["status"] = [Status(code).name.lower() for code in results.status]
    table["error"] = [results.errors.get(row, " ").strip().rpartition("\n")[2] for row in range(len(names))]
    return table.iloc[np.lexsort((-np.abs(results.statistic), results.pvalue))].reset_index(drop=True)
