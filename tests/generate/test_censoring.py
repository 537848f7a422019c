import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from efbench.generate.observation import Observation
from tests.generate.laws import block, design, law

TIMES = law("weibull", shape=1.5, scale=10)
UNIFORM = {"family": "uniform", "low": 0, "high": 20}
SCHEMES = [
    None,
    {"type": "right", "at": 8},
    {"type": "right", "at": UNIFORM},
    {"type": "left", "at": UNIFORM},
    {"type": "left", "fraction": 0.2},
    {"type": "interval", "visits": [3, 6, 9], "miss": 0.3, "jitter": 2},
    {"type": "current-status", "at": UNIFORM},
    {"type": "trial", "accrual": 30, "dropout": UNIFORM, "events": 20},
    {"type": "trial", "accrual": 10, "end": 15},
]


def near(share, flags):
    return flags.mean() == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / flags.size))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_interval_holds_its_value_and_is_of_a_declared_kind(scheme):
    rng, observation = np.random.default_rng(1), Observation(x=scheme, y=scheme)
    values = TIMES.draw(rng, (200, 40)), TIMES.draw(rng, (200, 30))
    arms = observation.observe(*map(np.copy, values), rng, TIMES)[-1].arms
    for true, seen in zip(values, (arms.x, arms.y), strict=True):
        assert np.where(seen.exact, seen.lower == true, (seen.lower < true) & (true <= seen.upper)).all()
        assert seen.censoring == observation.x.kinds


@given(st.sampled_from(SCHEMES), st.integers(0, 30), st.integers(1, 30))
def test_a_replicate_does_not_depend_on_its_batch(scheme, start, count):
    made = design(TIMES, scheme, n=(1000, 1000), scale=2)
    part, whole = made.draw(7, start, start + count)[0], made.draw(7, 0, 60)[0]
    assert np.array_equal(part.y.upper, whole.y.upper[start : start + count])


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.8])
@pytest.mark.parametrize("x", [law("normal", mean=1e6, sd=3), law("t", df=1), TIMES, law("binomial", trials=6, p=0.5)])
def test_a_fraction_is_reached(x, fraction, side):
    assert near(fraction, ~block(design(x, {"type": side, "fraction": fraction})).x.exact)


def test_a_fraction_counts_the_cured():
    assert near(0.5, ~block(design(law("exponential", cure=0.3), {"type": "right", "fraction": 0.5})).x.exact)


def test_the_censoring_times_of_x_serve_y():
    # Exponential censoring at rate 1/3 censors a quarter of X, and 0.4 of an arm with half X's hazard.
    batch = block(design(law("exponential"), {"type": "right", "fraction": 0.25}, hazard_ratio=0.5))
    assert near(0.4, ~batch.y.exact)


def test_missed_visits_and_jitter():
    late = law("uniform", low=4, high=5)
    seen = block(design(late, {"type": "interval", "visits": [3, 6], "miss": 0.25, "jitter": 0.5})).x
    assert near(0.25, seen.upper == np.inf)
    assert near(0.25**2, (seen.upper == np.inf) & (seen.lower == -np.inf))
    assert np.abs(seen.upper[seen.upper < np.inf] - 6).max() == pytest.approx(0.5, abs=1e-3)


def test_a_trial_stops_at_its_events():
    batch = block(design(TIMES, {"type": "trial", "accrual": 60, "events": 25}, hazard_ratio=0.5))
    assert (batch.x.exact.sum(axis=1) + batch.y.exact.sum(axis=1) == 25).all()
    assert batch.x.lower.min() == 0  # not yet accrued
    exits, seen = batch.entry + batch.pooled.lower, batch.pooled.exact
    date = np.where(seen, exits, 0).max(axis=1, keepdims=True)
    assert np.allclose(np.where(seen, date, exits), np.maximum(date, batch.entry))


def test_a_trial_that_cannot_reach_its_events_sees_all_there_are():
    batch = block(design(law("exponential", cure=0.8), {"type": "trial", "accrual": 1, "events": 90}))
    assert near(0.2, batch.x.exact)
    assert np.isfinite(batch.x.lower).all()


def test_a_trial_that_ends_at_a_date():
    # Follow-up is uniform on (1, 3), so P(censored) = (exp(-1) - exp(-3)) / 2.
    batch = block(design(law("exponential"), {"type": "trial", "accrual": 2, "end": 3}))
    assert near((np.exp(-1) - np.exp(-3)) / 2, ~batch.x.exact)


def test_arms_may_differ():
    batch = block(design(TIMES, {"type": "right", "at": 1}, y_censoring={"type": "right", "at": 6}))
    assert (batch.x.lower.max(), batch.y.lower.max()) == (1, 6)
