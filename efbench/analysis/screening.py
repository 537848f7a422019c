"""One test per feature, with control of the false discovery rate."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.stats import false_discovery_control

from efbench.analysis.screen_rows import checked_features, completed, shared_censoring
from efbench.analysis.shared_nulls import Seeded, Workers, calibrate_together
from efbench.analysis.spread_null import Spread, pooled_pvalues
from efbench.arrays import Floats, Ints
from efbench.data.arms import TwoArms
from efbench.errors import InputError
from efbench.estimands.precedence import PRECEDENCE
from efbench.machine import worker_count
from efbench.methods.asymptotic import normal_pvalue
from efbench.methods.contract import Alternative, Method, Precise, Results, Rule, Status, check_alternative
from efbench.methods.dispatch import run_method_safely
from efbench.methods.rank_bound import hold_to_ranks
from efbench.methods.registry import make_method
from efbench.methods.within_strata import for_strata
from efbench.plugins import plugin_name
from efbench.words import last_line

_COLUMNS = ("estimate", "lower", "upper", "floor", "horizon", "statistic", "pvalue")
_LEVELS = {Precise.LEVEL: 0.05, Precise.STATISTIC: 0.01}
"""Those for which a sampled test takes its draws: a study's for every feature, and 10,000 for a possible discovery."""
_BATCH_VALUES, _MOST_IN_A_BATCH, _MOST_IF_PERMUTED = 2**16, 256, 16


def screen(
    features: Mapping[str, Any],
    method: str | Callable[..., Any] = "ef-dpm",
    *,
    alternative: Alternative = "two-sided",
    fdr: float = 0.05,
    jobs: int | None = None,
    rng: int | np.random.Generator | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Test many features, and control the false discovery rate.

    Parameters
    ----------
    features : mapping
        Each feature's pair of arms, by name; or the result of `read_features`.
    method : str or function
        A test's name, or a function that has `efbench.method` on it. `efbench list` gives the names.
    alternative : {"two-sided", "less", "greater"}
        `less` means that X tends to be smaller.
    fdr : float
        The false discovery rate.
    jobs : int, optional
        The number of worker processes. By default, one for each core that this process may use.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, anything that is sampled differs from call to call.
    **options
        The method's own options.

    Returns
    -------
    pandas.DataFrame
        A row for each feature, from the smallest `pvalue` up. `qvalue` is Benjamini and Hochberg's adjusted p-value.
        A `discovery` has one of at most `fdr`.

    Notes
    -----
    By default a p-value is no smaller than the ranks or a permutation null support. With `calibration="none"` it is
    the method's own.

    Examples
    --------
    >>> import efbench
    >>> features = {"same": (range(20), range(20)), "raised": (range(20), range(15, 35))}
    >>> table = efbench.screen(features, "logrank", jobs=1, rng=1)
    >>> table.query("discovery").feature.tolist()
    ['raised']
    """
    check_alternative(alternative)
    if not 0 < fdr < 1:
        raise InputError(f"the false discovery rate must lie between 0 and 1, not {fdr}")
    if not isinstance(features, Mapping):
        raise InputError("the features must map names to pairs of arms; efbench.read_features makes that of a table")
    if not features:
        raise InputError("there is no feature to screen")
    test = make_method(plugin_name("method", method), **options)
    checked = checked_features(features, test)
    censoring = shared_censoring(checked, type(test))
    seeds = np.random.default_rng(rng).integers(2**63, size=len(features)).tolist()
    testable = {
        name: Seeded(feature.arms, seed, censoring)
        for (name, feature), seed in zip(checked.items(), seeds, strict=True)
        if feature.arms is not None and feature.problem is None
    }
    data = list(testable.values())
    if data[0].arms.strata is not None:
        test = for_strata(test)
    with parallel_config("loky", inner_max_num_threads=1), Parallel(worker_count(jobs)) as parallel:
        results = _test_all(parallel, test, data, alternative, fdr)
    return completed(_ranked(list(testable), data, results, fdr), checked)


class _Tested(NamedTuple):
    results: Results
    """A rule of `POOLED` asks for a permutation null."""
    bounds: Floats
    """The p-values of the ranks alone, for a test of the precedence."""
    spreads: dict[int, Spread]


def _test_all(parallel: Workers, test: Method, data: list[Seeded], alternative: Alternative, fdr: float) -> Results:
    results, bounds, spreads = _in_batches(parallel, test, data, alternative, Precise.LEVEL)
    calibrate_together(parallel, test, data, alternative, results)
    if not spreads:
        return results
    ranked = sorted(spreads)
    bounds[ranked] = pooled_pvalues([spreads[row] for row in ranked], bounds[ranked], alternative)
    # No seed moves the ranks' p-values, so no seed changes which features get the longer chains.
    rows = np.flatnonzero(_qvalues(bounds, results) <= fdr)
    if rows.size and "draws" in type(test).model_fields and not test.permutes:
        possible = [data[row] for row in rows]
        results.put_rows(rows, _in_batches(parallel, test, possible, alternative, Precise.STATISTIC).results)
    results.pvalue = np.where(results.status == Status.OK, np.fmax(results.pvalue, bounds), results.pvalue)
    return results


def _in_batches(
    parallel: Workers, test: Method, data: list[Seeded], alternative: Alternative, precise: Precise
) -> _Tested:
    """Features of one size go together, a batch to a task."""
    alike = defaultdict(list)
    for row, feature in enumerate(data):
        alike[feature.arms.x.n, feature.arms.y.n].append(row)
    batches: list[Ints] = []
    for sizes, members in alike.items():
        most = np.clip(_BATCH_VALUES // sum(sizes), 1, _MOST_IF_PERMUTED if test.permutes else _MOST_IN_A_BATCH)
        batches += np.array_split(members, ceil(len(members) / most))
    tasks = [(test, [data[row] for row in rows], alternative, precise) for rows in batches]
    # The first runs here, so that the kernels are compiled once and not by every worker.
    parts = [_evaluate(*tasks[0]), *parallel(delayed(_evaluate)(*task) for task in tasks[1:])]
    whole = _Tested(Results.of(len(data)), np.empty(len(data)), {})
    for rows, part in zip(batches, parts, strict=True):
        whole.results.put_rows(rows, part.results)
        whole.bounds[rows] = part.bounds
        whole.spreads.update({int(rows[row]): spread for row, spread in part.spreads.items()})
    return whole


def _evaluate(test: Method, features: list[Seeded], alternative: Alternative, precise: Precise) -> _Tested:
    arms, seeds = TwoArms.stacked([own.arms for own in features]), np.array([own.seed for own in features], np.uint64)
    request = replace(features[0].request(alternative), seeds=seeds, alpha=_LEVELS[precise], precise=precise)
    of_precedence = test.estimand == PRECEDENCE and not test.tests_distribution
    if test.calibration != "auto" or not of_precedence or arms.strata is not None:
        results = run_method_safely(test, arms, request)
        if test.calibration == "auto":
            results.rule[results.rule == Rule.ASYMPTOTIC] = Rule.POOLED
        return _Tested(results, np.full(seeds.size, np.nan), {})
    own_rule = "permutation" if test.permutes else "none"
    results = run_method_safely(test.changed({"calibration": own_rule}), arms, request)
    tested = results.status == Status.OK
    # A count of draws cannot reach the far tail. The normal one does, and the ranks keep it from going too far.
    own = np.where(
        tested & (results.rule == Rule.POSTERIOR), normal_pvalue(results.statistic, alternative), results.pvalue
    )
    results.pvalue[:] = np.nan
    hold_to_ranks(test, arms, request, results, shares=np.ones(seeds.size))
    bounds, results.pvalue = results.pvalue, own
    spreads = Spread.of_each(arms, *results.resolutions.bounds)
    return _Tested(results, bounds, {row: spreads[row] for row in np.flatnonzero(tested).tolist()})


def _qvalues(pvalues: Floats, results: Results) -> Floats:
    """Benjamini and Hochberg's, among the features that could be tested."""
    qvalues, tested = np.full(pvalues.size, np.nan), results.status == Status.OK
    if tested.any():
        qvalues[tested] = false_discovery_control(pvalues[tested])
    return qvalues


def _ranked(names: list[str], data: list[Seeded], results: Results, fdr: float) -> pd.DataFrame:
    table = pd.DataFrame(
        {"feature": names, "n_x": [own.arms.x.n for own in data], "n_y": [own.arms.y.n for own in data]}
    )
    table["censored_x"] = [int((~own.arms.x.exact).sum()) for own in data]
    table["censored_y"] = [int((~own.arms.y.exact).sum()) for own in data]
    table = table.assign(**{name: getattr(results, name) for name in _COLUMNS})
    if results.effects:
        labels = [results.effects[row][0].estimand if row in results.effects else "" for row in range(len(names))]
        table.insert(table.columns.get_loc("estimate"), "estimand", labels)
    table["qvalue"] = _qvalues(results.pvalue, results)
    table["discovery"] = table.qvalue <= fdr
    table["status"] = [Status(code).name.lower() for code in results.status]
    table["error"] = [last_line(results.errors.get(row, "")) for row in range(len(names))]
    return table.iloc[np.lexsort((-np.abs(results.statistic), results.pvalue))].reset_index(drop=True)
