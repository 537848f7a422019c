"""True values against closed forms, numerical integration and very large samples."""

import numpy as np
import pytest
from scipy import integrate, optimize, special

import efbench
from efbench.data.resolution import Resolutions
from efbench.estimands.contract import ESTIMANDS
from efbench.study.spec.load import load_study

EXPONENTIAL = {"family": "exponential", "rate": 0.1}


def design(x, y, censoring=None, n=10):
    scenario = {"n": n, "x": x, "y": y, "censoring": censoring}
    study = load_study({"estimand": "distribution", "scenarios": [scenario], "methods": ["logrank"]})
    return study.workload.designs[study.plan.cells[-1].key]


def value(name, x, y, horizon=None, **scenario):
    return design(x, y, **scenario).value(ESTIMANDS[name](horizon))


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ({"family": "normal", "mean": 1e6}, {"shift": 0.5}, 0.5),
        ({"family": "normal", "mean": 3e-12, "sd": 1e-12}, {"scale": 2}, 3e-12),
        ({"family": "t", "df": 1.5, "loc": 2}, {"scale": 3}, 4),
        ({"family": "lognormal", "sdlog": 3}, {"scale": 2}, np.exp(4.5)),
        ({"family": "gamma", "shape": 0.2, "scale": 5}, {"family": "uniform", "high": 8}, 3),
        ({"family": "weibull", "shape": 0.5}, {"hazard_ratio": 0.1}, 2 * 100 - 2),
        ({"family": "binomial", "trials": 16, "p": 0.5}, {"shift": 1}, 1),
        ({"family": "mixture", "components": [EXPONENTIAL, {"family": "normal", "mean": -4}]}, {"scale": 2}, 3),
    ],
)
def test_the_mean_difference(x, y, expected):
    assert value("mean-difference", x, y) == pytest.approx(expected, rel=1e-6, abs=0)


def test_some_laws_have_no_mean_or_median():
    ended = {"type": "right", "at": 5}
    assert np.isnan(value("mean-difference", {"family": "t", "df": 1}, {"shift": 1}))
    assert np.isnan(value("mean-difference", EXPONENTIAL | {"cure": 0.1}, {"scale": 2}, censoring=ended))
    assert np.isnan(value("median-difference", EXPONENTIAL | {"cure": 0.6}, {"scale": 2}, censoring=ended))


def test_the_median_and_survival_differences():
    assert value("median-difference", EXPONENTIAL, {"hazard_ratio": 0.5}) == pytest.approx(10 * np.log(2))
    assert value("survival-difference", EXPONENTIAL, {"hazard_ratio": 0.5}, 10) == pytest.approx(
        np.exp(-0.5) - np.exp(-1)
    )


def test_restricted_means_at_each_replicates_own_horizon():
    horizons = np.array([-1, 0.01, 3, 12, 200])
    cured = design(EXPONENTIAL | {"cure": 0.2}, {"family": "exponential", "rate": 0.05}, {"type": "right", "at": 300})
    found = cured.truth(ESTIMANDS["rmst-difference"](), Resolutions(np.full(5, np.nan), horizons, {}))
    t = np.maximum(horizons, 0)
    np.testing.assert_allclose(found, -np.expm1(-t / 20) * 20 - 0.2 * t + 8 * np.expm1(-t / 10), atol=1e-8)


def test_a_restricted_mean_on_the_whole_line():
    def restricted(mean):
        z = -0.3 - mean
        return -0.3 - z * special.ndtr(z) - np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    assert value("rmst-difference", {"family": "normal"}, {"shift": 1}, -0.3) == pytest.approx(
        restricted(1) - restricted(0)
    )


def test_proportional_hazards_however_they_are_written():
    weibull, censoring = {"family": "weibull", "shape": 2, "scale": 3}, {"type": "right", "fraction": 0.6}
    assert value("hazard-ratio", weibull, {"hazard_ratio": 0.7}) == 0.7
    assert value("hazard-ratio", weibull, {"scale": 2}, censoring=censoring) == pytest.approx(0.25, rel=1e-9)


def test_the_average_hazard_ratio_solves_coxs_limiting_equation():
    def score(ratio):
        def at(t):
            hazard = 0.1 if t < 4 else 0.05
            risk_x, risk_y = np.exp(-0.1 * t), 2 * np.exp(-0.1 * min(t, 4) - 0.05 * max(t - 4, 0))
            return risk_x * risk_y / (risk_x + ratio * risk_y) * (hazard - ratio * 0.1)

        return integrate.quad(at, 0, 15, points=[4])[0]

    delayed, n = {"hazard_ratio": 0.5, "delay": 4}, {"x": 10, "y": 20}
    expected = pytest.approx(optimize.brentq(score, 0.5, 1), rel=1e-5)
    assert value("hazard-ratio", EXPONENTIAL, delayed, censoring={"type": "right", "at": 15}, n=n) == expected
    assert value("hazard-ratio", EXPONENTIAL, delayed, horizon=15, n=n) == expected


@pytest.mark.parametrize(
    "censoring",
    [
        {"type": "right", "fraction": 0.6},
        {"x": {"type": "right", "at": {"family": "uniform", "high": 20}}, "y": "none"},
        {"type": "trial", "accrual": 12, "events": 120_000, "dropout": {"family": "exponential", "rate": 0.03}},
        {"type": "trial", "accrual": 12, "end": 14, "dropout": 9},
    ],
)
def test_cox_tends_to_the_average_hazard_ratio(censoring):
    large = design(EXPONENTIAL, {"hazard_ratio": 0.3, "delay": 4}, censoring, n={"x": 100_000, "y": 200_000})
    arms = large.draw(1, 0, 1)[0][0]
    low, high = efbench.compare(arms.x, arms.y, "cox", level=0.999).interval
    assert high / low < 1.06
    assert low < large.value(ESTIMANDS["hazard-ratio"]()) < high
