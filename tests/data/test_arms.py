from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from efbench import Sample
from efbench.data.arms import TwoArms


def numbered(n_x, n_y, strata=None):
    """Each subject's value is its number, and it entered at ten times that."""
    values = np.arange(n_x + n_y, dtype=float)
    pooled = Sample(values, values + 0.5)
    return TwoArms(pooled[:n_x], pooled[n_x:], strata, 10 * values)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=20), st.integers(0, 99))
def test_a_subject_moves_with_all_that_is_known_of_it_and_within_its_stratum(strata, seed):
    rng, strata = np.random.default_rng(seed), np.array(strata)
    n_x = int(rng.integers(1, strata.size))
    arms = numbered(n_x, strata.size - n_x, strata)
    orders = arms.random_orders(rng, 4)
    batch = arms.relabelled(orders)
    assert (np.sort(orders) == np.arange(strata.size)).all()
    assert (batch.x.n, batch.batch_size) == (n_x, 4)
    assert (batch.pooled.lower == orders).all()
    assert (batch.pooled.upper == orders + 0.5).all()
    assert (batch.entry == 10 * orders).all()
    assert (batch.strata == strata).all()
    assert (batch[2].entry == batch.entry[2]).all()


def test_each_relabelling_within_strata_is_as_likely():
    orders = numbered(3, 3, np.array([0, 0, 1, 0, 1, 1])).random_orders(np.random.default_rng(1), 9000)
    _, counts = np.unique(np.sort(orders[:, :3]), axis=0, return_counts=True)
    assert counts.size == 9
    assert stats.chisquare(counts).pvalue > 1e-4


def test_every_relabelling_is_listed_if_they_are_few():
    orders = numbered(2, 3).all_orders(most=10)
    assert list(map(tuple, orders[:, :2])) == list(combinations(range(5), 2))
    assert numbered(2, 3).all_orders(most=9) is None
    assert numbered(10**5, 10**5).all_orders(most=10**6) is None
