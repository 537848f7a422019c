"""The statistic of `adaptive-dpm`, its permutations, and its size and power in brief."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from efbench import InputError, Sample, compare
from efbench.data.arms import TwoArms
from efbench.kernels.evidence import choose_members
from efbench.methods.adaptive.evidence import evidence_of
from efbench.methods.adaptive.scores import all_scores
from efbench.methods.adaptive.subjects import Subjects
from tests.methods.arms import complete, intervals, mixed_rows, run, times
from tests.reference import adaptive as reference
from tests.validation.designs import null_design, spread_design
from tests.validation.sizes import replicates

NAME = "adaptive-dpm"
SEED = np.ones(1, np.uint64)
SEEDS, SIZES = st.integers(0, 2**32), st.tuples(st.integers(2, 40), st.integers(2, 40))


def scores_and_evidence(arms):
    subjects = Subjects.of(arms[None])
    scores = all_scores(subjects, arms.pooled[None].positive, SEED)
    return scores[0], evidence_of(subjects, scores, arms.x.n, arms.y.n)[0]


def draw(rng, size):
    match rng.integers(3):
        case 0:
            rows = mixed_rows(rng, size)
            return Sample(rows.lower + 9, rows.upper + 9)
        case 1:
            return complete(rng.normal(size=size).round(rng.choice([0, 9])))
    return complete(rng.lognormal(size=size))


@pytest.mark.parametrize(("n_x", "n_y", "origin", "scale"), [(40, 40, 0, 1.5), (70, 20, 0, 0.4), (25, 60, -1, 3)])
def test_the_statistic_against_a_plain_version(n_x, n_y, origin, scale):
    rng = np.random.default_rng(1)
    arms = TwoArms(complete(origin + rng.lognormal(size=n_x)), complete(origin + scale * rng.lognormal(size=n_y)))
    scores, evidence = scores_and_evidence(arms)
    orders = np.vstack([np.arange(arms.n), arms.random_orders(rng, 15)])
    plain = [reference.statistic(scores, np.isin(np.arange(arms.n), order[n_x:])) for order in orders]
    assert evidence.at(orders) == pytest.approx(plain, rel=1e-3)


def test_a_likelihood_ratio_has_about_the_mean_one():
    values = np.random.default_rng(1).exponential(size=18)
    scores, evidence = scores_and_evidence(TwoArms(complete(values[:10]), complete(values[10:])))
    sums = scores[:6, list(combinations(range(18), 8))].sum(axis=-1)
    exact = special.logsumexp(sums, axis=1) - np.log(sums.shape[1])
    # The saddlepoint leaves out a factor of the order of 1, which acts as a prior weight does.
    assert evidence.constants.log_mean_up == pytest.approx(exact, abs=0.25)
    assert exact.min() > 1


def test_random_members_are_uniform_within_strata():
    members = np.random.default_rng(1).bit_generator.random_raw((30_000, 3)).view(np.int64)
    choose_members(np.arange(8), np.array([5, 3]), np.array([2, 1]), members)
    counts = Counter(map(frozenset, members.tolist()))
    assert set(counts) == {frozenset((*pair, last)) for pair in combinations(range(5), 2) for last in (5, 6, 7)}
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("n_x", [5, 9])
def test_random_relabellings_agree_with_all_of_them(n_x):
    values = np.random.default_rng(1).exponential(size=14)
    arms = TwoArms(complete(values[:n_x]), complete(values[n_x:]))
    evidence = scores_and_evidence(arms)[1]
    every, drawn = evidence.at(arms.all_orders(5000)), evidence.random(np.random.default_rng(1), 20_000)
    assert stats.ks_2samp(every.round(9), drawn.round(9)).statistic < 1.95 / np.sqrt(drawn.size)


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_it_is_exact_over_all_relabellings(alternative):
    arms = TwoArms(times("1.1 2.3 2.9+ 7.2"), times("0.4 3.8 5.5+ 6.1 9.7"))
    batch = arms.relabelled(arms.all_orders(200))
    plain, held = (
        run(NAME, batch.x, batch.y, alternative, effect="none", calibration=rule).pvalue for rule in ("none", "auto")
    )
    assert [(plain <= level).mean() for level in plain] == pytest.approx(plain)
    assert np.unique(plain).size > 50
    assert (held >= plain).all()


@settings(max_examples=15)
@given(seed=SEEDS, sizes=SIZES, unit=st.sampled_from([2.0**-600, 1 / 365.25, 1e150]))
def test_swaps_order_and_units(seed, sizes, unit):
    rng = np.random.default_rng(seed)
    pooled = draw(rng, sum(sizes))
    x, y = pooled[: sizes[0]], pooled[sizes[0] :]
    options = {"rng": 1, "effect": "none", "permutations": 199}
    plain = compare(x, y, NAME, **options)
    assert compare(y, x, NAME, **options).statistic == pytest.approx(-plain.statistic, rel=1e-6)
    shuffled = [arm[rng.permutation(arm.n)] for arm in (x, y)]
    converted = [Sample(arm.lower * unit, arm.upper * unit) for arm in (x, y)]
    for same in (compare(*shuffled, NAME, **options), compare(*converted, NAME, **options)):
        assert (same.statistic, same.pvalue) == pytest.approx((plain.statistic, plain.pvalue), rel=1e-5)


@settings(max_examples=5)
@given(seed=SEEDS, sizes=SIZES)
def test_a_row_does_not_depend_on_its_batch(seed, sizes):
    rng = np.random.default_rng(seed)
    rows = [draw(rng, sum(sizes)) for _ in range(4)]
    pooled = Sample(np.array([row.lower for row in rows]), np.array([row.upper for row in rows]))
    x, y = pooled[:, : sizes[0]], pooled[:, sizes[0] :]
    together = run(NAME, x, y)
    for row in range(4):
        alone = run(NAME, x[[row]], y[[row]])
        for column in ("statistic", "pvalue", "estimate", "lower", "upper", "status", "rule"):
            np.testing.assert_array_equal(getattr(together, column)[row], getattr(alone, column)[0])


@pytest.mark.parametrize("shift", [1.5, 100])
def test_the_sign_and_the_sides(shift):
    x, y = np.random.default_rng(1).normal([[0], [shift]], 1, (2, 60))
    less, greater = (compare(x, y, NAME, alternative=side, rng=1) for side in ("less", "greater"))
    assert less.statistic > 0
    assert less.pvalue < 0.001
    assert greater.pvalue > 0.999


def test_data_without_information():
    apart = intervals(*[(0, 6)] * 5, *[(6, np.inf)] * 5), intervals(*[(0, 12)] * 9, (12, np.inf))
    for x, y in (([0.1] * 3, [0.1] * 7), (times("2+ 5+"), times("3+ 7+")), apart):
        result = compare(x, y, NAME)
        assert (result.status, result.statistic, result.pvalue, result.estimate) == ("uninformative", 0, 1, None)


def test_refusals():
    with pytest.raises(InputError, match="a ratio needs positive values"):
        compare([0, 1, 2], [1, 2, 3], NAME, effect="ratio")
    with pytest.raises(InputError, match="cannot test a margin"):
        compare([0, 1, 2], [1, 2, 3], NAME, margin=1)


def test_strata_take_out_a_batch_effect():
    rng = np.random.default_rng(1)
    strata = np.repeat([0, 1, 0, 1], [60, 20, 20, 60])
    values = rng.exponential(size=160) + 5 * strata
    assert compare(values[:80], values[80:], NAME, rng=1).pvalue < 0.001
    assert compare(values[:80], values[80:], NAME, strata=strata, rng=1).pvalue > 0.05
    shifted = compare(values[:80], values[80:] + 0.4, NAME, strata=strata, rng=1)
    assert shifted.pvalue < 0.01
    assert shifted.interval[0] < 0.4 < shifted.interval[1] < 0.8


def rejection_rate(scenario, reps, name=NAME):
    options = {"effect": "none", "permutations": 199} if name == NAME else {}
    return np.mean(replicates(name, scenario, reps, **options).pvalue <= 0.05)


WIDER = {"n": 200, "x": {"family": "normal"}, "y": {"scale": 2}}


@pytest.mark.parametrize("scenario", [WIDER, null_design(128), spread_design(42)], ids=["wider", "rare", "small"])
def test_nulls_that_permutations_alone_would_reject(scenario):
    assert rejection_rate(scenario, 400) <= 0.075


@pytest.mark.parametrize(("n", "shift", "gain"), [(50, 0.256, 0.25), ({"x": 20, "y": 80}, 0.33, 0.05)])
def test_it_gains_on_a_sharp_edge(n, shift, gain):
    scenario = {"n": n, "x": {"family": "exponential"}, "y": {"shift": shift}}
    assert rejection_rate(scenario, 300) > rejection_rate(scenario, 300, "wilcoxon") + gain
