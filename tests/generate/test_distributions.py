import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import stats

from efbench.generate.distributions import Distribution
from efbench.generate.effects import Effect
from efbench.generate.outline import outline
from efbench.study.spec.load import load_study
from tests.generate.laws import law

DRAWS = 40_000
COMPONENTS = [{"family": "exponential"}, {"family": "weibull", "shape": 6, "scale": 9}]
IN_SCIPY = [
    (law("normal", mean=1, sd=2), stats.norm(1, 2)),
    (law("t", df=3, loc=1, scale=2), stats.t(3, 1, 2)),
    (law("binomial", trials=16, p=0.3), stats.binom(16, 0.3)),
    (law("exponential", rate=4), stats.expon(scale=0.25)),
    (law("weibull", shape=1.5, scale=3), stats.weibull_min(1.5, scale=3)),
    (law("lognormal", meanlog=1, sdlog=0.5), stats.lognorm(0.5, scale=np.e)),
    (law("gamma", shape=0.4, scale=3), stats.gamma(0.4, scale=3)),
    (law("uniform", low=-1, high=3), stats.uniform(-1, 4)),
]
LAWS = [
    *(ours for ours, _ in IN_SCIPY),
    law("piecewise-exponential", rates=[1, 0, 3], breaks=[0.5, 1]),
    law("mixture", components=COMPONENTS, weights=[0.3, 0.7], cure=0.2),
    law("mixture", components=[{"family": "binomial", "trials": 1, "p": 0}, {"family": "lognormal"}]),
    law("weibull", shape=2, cure=0.4),
]
EFFECTS = [
    {},
    {"shift": 0.3, "scale": 1.7},
    {"hazard_ratio": 0.5},
    {"hazard_ratio": 0.15},
    {"hazard_ratio": 2, "delay": 0.8},
]


@pytest.mark.parametrize(("ours", "theirs"), IN_SCIPY)
def test_against_scipy(ours, theirs):
    points, levels = np.linspace(-5, 20, 101), np.linspace(0.01, 0.99, 50)
    assert ours.cdf(points) == pytest.approx(theirs.cdf(points), abs=1e-12)
    assert ours.quantile(levels) == pytest.approx(theirs.ppf(levels))


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("x", LAWS, ids=lambda x: x.describe())
def test_draws_follow_the_cdf(x, effect):
    y = Effect(**effect).applied_to(x)
    values = np.sort(y.draw(np.random.default_rng(1), (DRAWS,)))
    points = np.union1d(y.landmarks(), values[np.isfinite(values)][::50])
    observed = np.searchsorted(values, points, side="right") / DRAWS
    bound = np.sqrt(np.log(2 / 1e-5) / (2 * DRAWS))  # Dvoretzky, Kiefer and Wolfowitz
    assert np.abs(observed - y.cdf(points)).max() < bound


@pytest.mark.parametrize(
    ("ours", "theirs"), [pair for pair in IN_SCIPY if pair[0].family not in ("binomial", "uniform")]
)
def test_a_small_hazard_ratio_is_exact_far_in_the_tail_of_x(ours, theirs):
    levels = np.array([0.1, 0.5, 0.9, 0.99])
    y = Effect(hazard_ratio=0.05).applied_to(ours)
    assert y.quantile(levels) == pytest.approx(theirs.isf((1 - levels) ** 20), rel=1e-7)
    assert y.cdf(y.quantile(levels)) == pytest.approx(levels)


def test_piecewise_hazard_on_paper():
    x = law("piecewise-exponential", rates=[1, 0, 3], breaks=[0.5, 1])
    assert -np.log1p(-x.cdf(np.array([-1, 0.25, 0.75, 2]))) == pytest.approx([0, 0.25, 0.5, 3.5])


def test_a_delayed_ratio_of_an_exponential_is_piecewise():
    delayed = Effect(hazard_ratio=0.5, delay=2).applied_to(law("exponential", rate=0.3))
    points = np.linspace(0, 20, 41)
    assert delayed.cdf(points) == pytest.approx(law("piecewise-exponential", rates=[0.3, 0.15], breaks=[2]).cdf(points))


def test_a_hazard_ratio_raises_the_cured_share_to_its_power():
    y = Effect(hazard_ratio=0.5).applied_to(law("exponential", cure=0.25))
    assert y.cdf(np.array(1e9)) == pytest.approx(0.5)


def test_a_binomial_shift_moves_p():
    assert Effect(shift=1).applied_to(law("binomial", trials=16, p=0.5)).p == 9 / 16


def test_a_mixtures_atoms_come_out_exactly():
    counts = law("mixture", components=[{"family": "binomial", "trials": 4, "p": p} for p in (0.1, 0.8)])
    assert set(Effect(hazard_ratio=0.7).applied_to(counts).draw(np.random.default_rng(1), (20_000,))) == {0, 1, 2, 3, 4}


def test_a_pilot_is_resampled_and_known_by_its_content(tmp_path):
    (tmp_path / "a.csv").write_text("id,v\n1,0.1\n2,5\n3,0.1\n4,7\n")
    (tmp_path / "b.csv").write_text("w;id\n7;1\n0,1;2\n5;3\n0,1;4\n")
    first, second = (law("empirical", file=str(tmp_path / f), column=c) for f, c in (("a.csv", "v"), ("b.csv", "w")))
    assert first.model_dump() == second.model_dump()
    assert first.cdf(np.array([0, 0.1, 6, 7])) == pytest.approx([0, 0.5, 0.75, 1])
    assert set(first.draw(np.random.default_rng(1), (200,))) == {0.1, 5, 7}


def test_outlines():
    discrete, points, _, density = outline(law("normal"))
    assert not discrete
    assert density[1:-1] == pytest.approx(stats.norm.pdf(points[1:-1]), rel=2e-3)
    discrete, points, _, mass = outline(law("binomial", trials=4, p=0.5))
    assert discrete
    assert (points.tolist(), mass * 16) == ([0, 1, 2, 3, 4], pytest.approx([1, 4, 6, 4, 1]))


@pytest.mark.parametrize(
    "family",
    [
        {"family": "exponential"},
        {"family": "weibull", "shape": 0.7},
        {"family": "lognormal", "sdlog": 2},
        {"family": "gamma", "shape": 3},
    ],
)
def test_a_median_stands_in_for_the_location(family):
    adapter = TypeAdapter(Distribution)
    plain, given = (adapter.validate_python(family | more) for more in ({}, {"median": 12}))
    levels = np.array([0.1, 0.5, 0.9])
    expected = plain.quantile(levels) * 12 / plain.quantile(levels)[1]
    assert given.quantile(levels) == pytest.approx(expected)
    assert given.cdf(expected) == pytest.approx(levels)
    assert np.exp(given.log_survival(expected)) == pytest.approx(1 - levels)
    assert stats.kstest(given.draw(np.random.default_rng(1), (5000,)), given.cdf).pvalue > 0.001
    with pytest.raises(ValueError, match=f"either median or {plain.location}"):
        adapter.validate_python(family | {"median": 12, plain.location: 1})


def test_a_matched_null_moves_a_median():
    scenario = {
        "n": 9,
        "x": {"family": "exponential", "median": 12},
        "y": {"family": "exponential", "median": [15, 18]},
    }
    study = {"estimand": "hazard-ratio", "margin": 1.2, "scenarios": [scenario], "methods": ["cox"]}
    assert [cell.parameters["y.median"] for cell in load_study(study).plan.cells] == [10, 15, 18]
