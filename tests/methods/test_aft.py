import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import efbench
from efbench import InputError, Sample, compare
from efbench.data.blend import InStrata
from efbench.data.law import Affine, ScaledHazard
from efbench.estimands.time_ratio import TimeRatio
from efbench.generate.families.times import LogNormal, Weibull
from efbench.methods.classical import aft
from tests.cli.test_files_as_held import FILES
from tests.methods.arms import bone_marrow, cosmesis, intervals, times
from tests.methods.test_strata_and_limits import marrow

ERRORS = {"weibull-aft": stats.gumbel_l, "lognormal-aft": stats.norm}
each_model = pytest.mark.parametrize("name", ERRORS)
needs_lifelines = pytest.mark.skipif(aft.find_spec("lifelines") is None, reason="lifelines is not installed")

# survreg's coefficient of the arm and its error: right-censored, with + factor(s), interval- and left-censored
SURVREG = {
    "weibull-aft": [
        (0.4049805759, 0.3984838266),
        (0.3899986429, 0.3966138706),
        (0.5664019216, 0.1677914808),
        (-0.8901782852, 0.2900492734),
    ],
    "lognormal-aft": [
        (0.5666313751, 0.4274518047),
        (0.5543503837, 0.4199749576),
        (0.4157675392, 0.1967720446),
        (-1.001599739, 0.348644502),
    ],
}


@needs_lifelines
@each_model
def test_against_r(name):
    split = marrow(value="t1", event="d1")
    lead = efbench.read_arms(FILES / "nondetect-flag.csv", group="site", value="lead", nondetect="LeadCen")
    cases = [(bone_marrow(), None), ((split.x, split.y), split.strata), (cosmesis(), None), ((lead.x, lead.y), None)]
    for (arms, strata), (coefficient, error) in zip(cases, SURVREG[name], strict=True):
        result = compare(*arms, name, strata=strata, margin=1.2, alternative="less")
        expected = np.exp([coefficient, *stats.norm.interval(0.95, coefficient, error)])
        assert (result.estimate, *result.interval) == pytest.approx(expected, rel=1e-5)
        assert result.pvalue == pytest.approx(stats.norm.sf(coefficient - np.log(1.2), scale=error), rel=1e-4)


def plain_ratio(law, x, y):
    def loss(parameters):
        total = 0
        for arm, location in zip((x, y), parameters, strict=False):
            own = law(location, np.exp(parameters[2]))
            with np.errstate(divide="ignore"):
                lower, upper = np.log(np.maximum(arm.lower, 0)), np.log(arm.upper)
                total -= np.where(arm.exact, own.logpdf(lower), np.log(own.sf(lower) - own.sf(upper))).sum()
        return total

    start = np.log(np.median(x.upper[x.upper < np.inf]))
    with np.errstate(invalid="ignore"):
        best = optimize.minimize(loss, [start, start, 1], method="Nelder-Mead", options={"xatol": 1e-6}).x
    return np.exp(best[1] - best[0])


@needs_lifelines
@each_model
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32), unit=st.sampled_from([1e-6, 1, 1e6]), shape=st.sampled_from([0.4, 1.5, 20]))
def test_any_censoring_in_any_units_against_a_plain_likelihood(name, seed, unit, shape):
    rng = np.random.default_rng(seed)
    time, kind = unit * rng.weibull(shape, (2, 30)), rng.integers(4, size=(2, 30))
    early, late = time * rng.random((2, 30)) ** (1 / shape), time / rng.random((2, 30)) ** (0.3 / shape)
    both = Sample(np.choose(kind, [time, early, early, -np.inf]), np.choose(kind, [time, late, np.inf, late]))
    assert compare(both[0], both[1], name).estimate == pytest.approx(
        plain_ratio(ERRORS[name], *(both[0], both[1])), rel=1e-4
    )


@needs_lifelines
@each_model
def test_swaps_order_and_a_stratum_of_one_arm(name):
    x, y = bone_marrow()
    plain = compare(x, y, name, alternative="less")
    longer = Sample(np.append(y.lower[::-1], 7), np.append(y.upper[::-1], 7))
    swapped = compare(longer, x, name, alternative="greater", strata=(np.arange(longer.n) == y.n, [False] * x.n))
    assert (-swapped.statistic, swapped.pvalue, 1 / swapped.estimate) == pytest.approx(
        (plain.statistic, plain.pvalue, plain.estimate), rel=1e-5
    )


@needs_lifelines
@each_model
@pytest.mark.parametrize(
    ("x", "y", "strata", "message"),
    [
        ([0, 1, 2], [3, 4], None, "needs positive times, and the data hold 0"),
        (times("1 2 3"), times("4+ 5+"), None, "all of Y is right-censored"),
        ([1, 1], [2, 2], None, "no spread to estimate"),
        (intervals((0, 1), (1, np.inf)), intervals((0, 1), (1, np.inf), (0, 1)), None, None),
        (times("1+ 2+"), times("0+ 5+"), None, None),
        ([1, 2, 3, 4], [2, 4, 5, 7], [0, 0, 1, 1] * 2, "10 events a stratum, and 2 strata have 8"),
    ],
)
def test_data_that_have_no_fit(name, x, y, strata, message):
    if message is None:
        assert compare(x, y, name).status == "uninformative"
        return
    with pytest.raises(InputError, match=message):
        compare(x, y, name, strata=strata)


@needs_lifelines
def test_an_interval_that_lifelines_would_ignore_is_refused():
    values = np.random.default_rng(1).lognormal(0, 0.1, 300)
    x = Sample(np.append(values, -np.inf), np.append(values, 0.01))
    with pytest.raises(InputError, match="too far from the rest"):
        compare(x, values, "lognormal-aft")


@each_model
def test_a_missing_library_is_named(name, monkeypatch):
    monkeypatch.setattr(aft, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"{name}: this method needs lifelines: pip install 'efbench\[lifelines\]'"):
        compare([1, 2], [3, 4], name)


def test_the_true_ratio_is_known_where_it_is_constant():
    weibull, lognormal = Weibull(family="weibull", shape=2), LogNormal(family="lognormal")
    assert TimeRatio().value(lognormal, Affine(lognormal, 1.5)) == pytest.approx(1.5)
    assert TimeRatio().value(weibull, ScaledHazard(weibull, 0.25, -np.inf)) == pytest.approx(2)
    assert np.isnan(TimeRatio().value(lognormal, ScaledHazard(lognormal, 0.25, -np.inf)))
    x = InStrata((0.5, 0.5), (weibull, lognormal))
    alike, unlike = (InStrata(x.shares, (Affine(weibull, 2), Affine(lognormal, scale))) for scale in (2, 3))
    assert TimeRatio().value_within_strata(x, alike) == pytest.approx(2)
    assert np.isnan(TimeRatio().value_within_strata(x, unlike))


def simulated(folder, name, censoring, reps):
    x = {"family": "weibull", "shape": 1.5} if name == "weibull-aft" else {"family": "lognormal"}
    scenario = {"n": 60, "x": x, "y": {"scale": 1.3}, "censoring": censoring}
    study = {"reps": reps, "estimand": "time-ratio", "margin": 1.3, "scenarios": [scenario], "methods": [name]}
    return efbench.run_study(study, folder, jobs=1, report=False, progress=False).summary.iloc[0]


@needs_lifelines
def test_a_study_knows_the_truth(tmp_path):
    row = simulated(tmp_path, "weibull-aft", {"type": "trial", "accrual": 2, "events": 40}, reps=3)
    assert (row.is_null, row.failed, row.truth) == (True, 0, pytest.approx(1.3))


@pytest.mark.validation
@needs_lifelines
@pytest.mark.parametrize(
    ("name", "censoring"),
    [
        ("weibull-aft", {"type": "interval", "visits": [0.5, 1, 2], "jitter": 0.2}),
        ("lognormal-aft", {"type": "right", "fraction": 0.3}),
    ],
)
def test_size_at_a_margin(tmp_path, name, censoring):
    row = simulated(tmp_path, name, censoring, reps=1000)
    print(row.rejection_rate, row.coverage, row.failed)
    assert row.failed == 0
    assert row.rejection_rate == pytest.approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / 1000))
