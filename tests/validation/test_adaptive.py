"""The power, safety and intervals of `adaptive-dpm`. Each check prints the figures that its manual page gives."""

import numpy as np
import pytest

from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method
from tests.validation.kept import run
from tests.validation.sizes import design_of, replicates
from tests.validation.test_bundled_studies import bundled

pytestmark = pytest.mark.validation
NAME = "adaptive-dpm"
SHAPES = {each["name"]: each for study in ("adaptive", "adaptive-censored") for each in bundled(study)["scenarios"]}
TARGETS = {
    "two-modes": 0.88, "unequal-modes": 0.88, "peak-and-shoulder": 0.82, "lognormal-shift": 0.88,
    "exponential-shift": 0.88, "two-modes-ratio": 0.83, "two-modes-right": 0.80, "two-modes-left": 0.82,
    "cauchy": 0.69, "uniform": 0.80, "gamma3": 0.60, "normal": 0.49, "t3": 0.49, "lognormal-ratio": 0.48,
    "exponential-ratio": 0.48,
}  # fmt: skip
HAZARD = {"y": {"hazard_ratio": 0.627}}
LITTLE_TO_LEARN = {
    **{name: SHAPES[name] for name in ("normal", "t3", "lognormal-ratio")},
    "lognormal-ratio-censored": SHAPES["lognormal-ratio"] | {"censoring": {"type": "right", "fraction": 0.4}},
    **{f"{name}-hazard": SHAPES[name] | HAZARD for name in ("normal", "two-modes", "cauchy")},
}
"""Where the learned scores are at best Wilcoxon's, or are those of the wrong effect."""
REPS = 4000


def error_of(values):
    return values.std() / np.sqrt(values.size)


def paired(label, scenario, reps):
    """Whether each replicate is rejected by the adaptive test, and by the Wilcoxon-type one."""
    rival = "wilcoxon-interval" if "censoring" in scenario else "wilcoxon"
    own = 1.0 * (replicates(NAME, scenario, reps, effect="none").pvalue <= 0.05)
    gain = own - (replicates(rival, scenario, reps).pvalue <= 0.05)
    print(f"\n{label}: power {own.mean():.3f} ± {error_of(own):.3f}, gain {gain.mean():+.3f} ± {error_of(gain):.3f}")
    return own, gain


def unmet(request, shape, figures):
    """A target that is known to be missed shows as an expected failure, with what was measured."""
    if shape in figures:
        request.applymarker(pytest.mark.xfail(reason=figures[shape], raises=AssertionError))


@pytest.mark.parametrize("shape", TARGETS)
def test_power_reaches_its_target(shape, request):
    unmet(request, shape, {"two-modes": "0.862", "lognormal-shift": "0.869", "gamma3": "0.590"})
    own, _ = paired(shape, SHAPES[shape] | {"n": 50}, REPS)
    assert own.mean() >= TARGETS[shape] - 2 * error_of(own)


@pytest.mark.parametrize("n", [25, 50, 200])
@pytest.mark.parametrize("shape", LITTLE_TO_LEARN)
def test_it_is_never_far_below_wilcoxons_test(shape, n, request):
    """The effect is rescaled to keep the power near ½, where two tests differ most."""
    unmet(request, shape, {"cauchy-hazard": "0.040 to 0.052 below"})
    ((kind, size),), factor = LITTLE_TO_LEARN[shape]["y"].items(), np.sqrt(50 / n).item()
    scenario = LITTLE_TO_LEARN[shape] | {"n": n, "y": {kind: size * factor if kind == "shift" else size**factor}}
    _, gain = paired(f"{shape}, {n}", scenario, REPS // 2)
    assert gain.mean() >= -0.03 - 2 * error_of(gain)


COIN = {"family": "binomial", "trials": 1, "p": 0.3}
AWKWARD = {
    "unequal arms, ratio": SHAPES["lognormal-ratio"] | {"n": {"x": 20, "y": 80}, "y": {"scale": 1.65}},
    "unequal arms, edge": SHAPES["exponential-shift"] | {"n": {"x": 20, "y": 80}, "y": {"shift": 0.33}},
    "binary": {"n": 50, "x": COIN, "y": COIN | {"p": 0.5}},
}


@pytest.mark.parametrize("design", AWKWARD)
def test_awkward_designs_cost_it_no_more_than_the_ferguson_tests_may_lose(design):
    _, gain = paired(design, AWKWARD[design], REPS // 2)
    assert gain.mean() >= -0.10


@pytest.mark.parametrize("shape", ["two-modes", "unequal-modes", "peak-and-shoulder"])
def test_a_bimodal_shift_is_closer_than_hodges_and_lehmanns(shape):
    scenario, reps = SHAPES[shape] | {"n": 50}, REPS // 2
    found, shift = replicates(NAME, scenario, reps, permutations=1), scenario["y"]["shift"]
    design, rng = design_of(scenario), np.random.default_rng(1)
    medians = [np.median(design.y.draw(rng, (50, 1)) - design.x.draw(rng, (50,))) for _ in range(10 * reps)]
    squares = (found.estimate - shift) ** 2 / np.mean((np.array(medians) - shift) ** 2)
    ratio = np.sqrt(squares.mean())
    print(f"\n{shape}: root mean squared error {ratio:.3f} ± {error_of(squares) / (2 * ratio):.3f} of theirs")
    assert ratio <= 0.75


@pytest.mark.parametrize("shape", ["lognormal-shift", "lognormal-ratio", "two-modes-ratio", "gamma3"])
def test_the_true_effect_mostly_stands_first_and_covers_there(shape):
    scenario = SHAPES[shape] | {"n": 50}
    design, ((kind, truth),) = design_of(scenario), scenario["y"].items()
    x, y = (law.draw(np.random.default_rng(seed), (500, 50)) for seed, law in enumerate((design.x, design.y)))
    arms, request = TwoArms(Sample(x, x), Sample(y, y)), Request("two-sided", np.arange(500, dtype=np.uint64))
    firsts = [effects[0] for effects in run_method(make_method(NAME, permutations=1), arms, request).effects.values()]
    right = [first for first in firsts if first.estimand == {"shift": "shift", "scale": "ratio"}[kind]]
    covered = 1.0 * np.array([first.lower <= truth <= first.upper for first in right])
    print(
        f"\n{shape}: first in {len(right) / 500:.2f}, and covers {covered.mean():.3f} ± {error_of(covered):.3f} there"
    )
    assert len(right) > 250
    assert covered.mean() >= 0.95 - 3 * np.sqrt(0.05 * 0.95 / covered.size)


@pytest.mark.parametrize("n", [25, 50])
def test_intervals_cover(n):
    """Also a shift of nothing on a narrow, censored mode, where scores learned at one shift covered 91%."""
    scenarios = {name: each | {"n": n} for name, each in SHAPES.items() if "hazard_ratio" not in each["y"]}
    scenarios["no effect"] = scenarios["two-modes-left"] | {"y": {"shift": 0}}
    coverage, reps = {}, REPS // 4
    for name, scenario in scenarios.items():
        found, (truth,) = replicates(NAME, scenario, reps, permutations=1), scenario["y"].values()
        coverage[name] = np.mean((found.lower <= truth) & (truth <= found.upper)).item()
    print(f"\n{n}: mean {np.mean(list(coverage.values())):.4f}", sorted(coverage.items(), key=lambda pair: pair[1]))
    assert np.mean(list(coverage.values())) >= 0.95 - 3 * np.sqrt(0.05 * 0.95 / (reps * len(coverage)))
    assert min(coverage.values()) >= 0.95 - 4 * np.sqrt(0.05 * 0.95 / reps)


def test_its_size_within_strata_that_differ_in_shape_censoring_and_allocation():
    rng, reps, strata = np.random.default_rng(1), 2000, np.repeat([0, 1, 2, 0, 1, 2], [30, 10, 15, 10, 30, 15])
    values = rng.weibull(np.array([0.7, 3, 1.5])[strata], (reps, 110)) * (1 + 2 * strata)
    ends = rng.exponential(np.repeat([2, 12], 55), (reps, 110))
    pooled = Sample.right_censored(np.minimum(values, ends), values <= ends)
    arms = TwoArms(pooled[:, :55], pooled[:, 55:], np.tile(strata, (reps, 1)))
    request = Request("two-sided", np.arange(reps, dtype=np.uint64))
    size = np.mean(run_method(make_method(NAME, effect="none"), arms, request).pvalue <= 0.05)
    print(f"\nsize {size:.3f}")
    assert size <= 0.075


@pytest.mark.parametrize("study", ["adaptive", "adaptive-censored"])
def test_the_bundled_studies(study):
    summary = run(study, study).query("method == @NAME")
    assert not summary.failed.any()
    nulls, effects = summary[summary.is_null], summary[~summary.is_null]
    print(f"\nsize {nulls.rejection_rate.mean():.4f}, at most {nulls.rejection_rate.max():.3f}")
    assert nulls.rejection_rate.mean() <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / nulls.reps.sum())
    assert (nulls.rejection_rate <= 0.075).all()
    assert (effects.difference >= -0.03 - 2 * effects.difference_mcse).all()
    judged = effects.dropna(subset="coverage")
    print(f"coverage {judged.coverage.mean():.4f}, from {judged.coverage.min():.3f} to {judged.coverage.max():.3f}")
    assert judged.coverage.mean() >= 0.95 - 3 * np.sqrt(0.05 * 0.95 / judged.reps.sum())
    assert (judged.coverage >= 0.95 - 4 * np.sqrt(0.05 * 0.95 / judged.reps)).all()
