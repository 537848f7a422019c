import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from efbench.study.measures.boundaries import Boundaries, canonical, chain_below
from efbench.study.measures.correlation import measured_correlations
from efbench.study.measures.critical import ranks
from efbench.study.plan import TrialPlan

OBF, POCOCK, HSD = "obrien-fleming", "pocock", "hwang-shih-decani"
TENTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.95, 1)


def rule(spending, shares, alpha=0.025, sides=1, gamma=-4):
    trial = TrialPlan(tuple(shares), spending, gamma, (None,) * (len(shares) - 1))
    return Boundaries(trial, canonical(trial), alpha, sides)


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ((OBF, (1 / 3, 2 / 3, 1)), [3.710303, 2.511427, 1.993047]),
        ((OBF, (0.4, 0.75, 1)), [3.356869, 2.344907, 2.012494]),
        ((OBF, (0.25, 0.5, 0.7, 0.85, 1)), [4.332634, 2.963132, 2.462314, 2.233682, 2.051835]),
        ((POCOCK, (0.5, 0.75, 1)), [2.156999, 2.312423, 2.326932]),
        ((HSD, (0.5, 0.75, 1)), [2.749966, 2.431782, 2.011558]),
        ((OBF, (0.3, 0.6, 1), 0.05, 2), [3.928573, 2.669972, 1.981025]),
        ((POCOCK, (0.3, 0.6, 1), 0.2, 2), [1.732711, 1.683163, 1.586186]),
        (
            (HSD, TENTHS, 0.1, 1, 1),
            [2.168654, 2.079526, 2.005530, 1.948312, 1.904112, 1.869978, 1.843818, 1.824123, 1.769918, 1.824208],
        ),
    ],
)
def test_against_rpact(design, expected):
    # rpact 3.3.4: getDesignGroupSequential(informationRates, typeOfDesign, alpha, sided, gammaA)$criticalValues
    assert rule(*design).z == pytest.approx(expected, abs=1e-5)


shares = st.lists(st.integers(1, 99), min_size=1, max_size=3, unique=True).map(
    lambda percents: (*(percent / 100 for percent in sorted(percents)), 1)
)
designs = st.tuples(
    st.sampled_from([OBF, POCOCK, HSD]), shares, st.floats(0.005, 0.3), st.integers(1, 2), st.integers(-6, 3)
)


@settings(max_examples=15)
@given(designs)
def test_the_chance_of_crossing_is_alpha(design):
    made = rule(*design)
    normal = stats.multivariate_normal(cov=made.correlations, abseps=1e-6, seed=1)
    within = normal.cdf(made.z, lower_limit=-made.z if made.sides == 2 else None)
    assert 1 - within == pytest.approx(made.alpha, abs=2e-5)


@settings(max_examples=15)
@given(designs, st.floats(0.001, 0.5))
def test_a_p_value_is_the_level_whose_boundary_is_just_reached(design, level):
    made, other = rule(*design), rule(*design[:2], level, *design[3:])
    for look, z in enumerate(other.z):
        if z < 30:  # Beyond that, the part spent is too small for a float.
            assert made.pvalues(look, np.array([z])) == pytest.approx(level, rel=0.01)
        below, at = made.pvalues(look, made.z[look] - np.array([1e-12, 0]))
        assert at <= made.alpha < below


def test_a_look_without_new_events_spends_nothing():
    assert rule(POCOCK, (0, 0.5, 0.5, 1)).z.tolist() == [np.inf, *np.insert(rule(POCOCK, (0.5, 1)).z, 1, np.inf)]


@given(st.integers(2, 6), st.integers(0, 1000))
def test_no_two_looks_of_the_chain_are_more_alike_than_was_measured(looks, seed):
    measured = np.maximum(np.corrcoef(np.random.default_rng(seed).normal(size=(looks, 8)).cumsum(axis=0)), 0)
    links = chain_below(measured)
    assert all(np.prod(links[a:b]) <= measured[a, b] + 1e-12 for b in range(looks) for a in range(b))


@pytest.mark.parametrize("alternative", ["less", "two-sided"])
def test_correlations_are_measured_from_the_order_alone_and_err_low(alternative):
    true = np.array([[1, 0.8, 0.6], [0.8, 1, 0.9], [0.6, 0.9, 1]])
    rng, pairs, two_sided = np.random.default_rng(1), np.triu_indices(3, 1), alternative == "two-sided"

    def measured(trials):
        z = 1.3 * rng.multivariate_normal(np.zeros(3), true, trials).T  # too liberal
        pvalues = 2 * stats.norm.sf(np.abs(z)) if two_sided else stats.norm.sf(z)
        return np.array(measured_correlations(ranks(pvalues, z, alternative), two_sided))[pairs]

    assert measured(60_000) == pytest.approx(true[pairs], abs=0.02)
    assert (np.mean([measured(300) < true[pairs] for _ in range(200)], axis=0) > 0.75).all()
    assert not measured(3).any()
