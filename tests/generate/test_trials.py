import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from efbench.generate.accrual import AccrualRates, Entry
from efbench.generate.cohort import Cohort
from tests.generate.laws import design, law

RAMP = {"rates": [10, 0, 20, 30], "breaks": [3, 4, 7]}
TIMES = law("exponential", rate=0.1)


def looks_of(count=40, n=(60, 90), **trial):
    return design(TIMES, {"type": "trial", **trial}, n, hazard_ratio=0.7).looks(1, 0, count)[0]


@pytest.mark.parametrize(
    ("patients", "dates", "entered"),
    [(150, [0, 3, 4, 7, 9], [0, 30, 30, 90, 150]), (50, [0, 3, 4, 5], [0, 30, 30, 50]), (30, [0, 3], [0, 30])],
)
def test_patients_enter_at_the_rates_until_all_have(patients, dates, entered):
    entry = Entry.of(AccrualRates(**RAMP), patients)
    drawn = entry.draw(np.random.default_rng(1), (200, 100)).ravel()
    assert entry.end == dates[-1]
    assert stats.kstest(drawn, lambda date: np.interp(date, dates, entered) / patients).pvalue > 0.001
    assert not ((drawn > 3) & (drawn < 4)).any()


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=9), st.integers(0, 12))
def test_what_is_known_on_a_date(patients, date):
    """Whole numbers make every kind of tie."""
    times, entry, dropout = np.array(patients, dtype=float).T.copy()[:, None]
    arm, events, enrolled = Cohort(times, entry, dropout).known_on(np.array([float(date)]))
    seen = [time <= min(leaves, date - start) for time, start, leaves in patients]
    assert arm.exact[0].tolist() == seen
    assert arm.lower[0].tolist() == [max(0, min(time, leaves, date - start)) for time, start, leaves in patients]
    assert (events, enrolled) == (sum(seen), sum(start <= date for _, start, _ in patients))


def test_looks_see_one_trial_at_shares_of_its_events():
    looks = looks_of(accrual=RAMP, events=0.6, looks=[0.2, 0.5, 1], dropout={"family": "exponential", "rate": 0.01})
    assert [set(look.events) for look in looks] == [{18}, {45}, {90}]
    final = looks[-1].arms
    for look in looks:
        cut = np.minimum(final.pooled.lower, np.maximum(look.date[:, None] - final.entry, 0))
        assert np.allclose(look.arms.pooled.lower, cut)
        assert (look.arms.pooled.exact.sum(axis=1) == look.events).all()


def test_a_patient_who_has_not_entered_is_not_in_the_data():
    first, _ = looks_of(accrual=RAMP, end=20, dates=[5])
    assert first.enrolled.mean() == pytest.approx(50, abs=4 * np.sqrt(150 * 2 / 9 / 40))
    for row in range(40):
        arms = first.data_set(row)
        assert arms.n == first.enrolled[row] == 150 - first.absent[row].sum()
        assert arms.pooled.lower.min() > 0


def test_no_look_comes_after_the_final_one():
    first, second, final = looks_of(accrual=10, events=140, end=14, looks=[0.2, 0.9])
    assert (first.date < 14).all()
    assert (second.date == 14).all()
    assert (final.date == 14).all()


def test_a_share_of_events_follows_the_patients():
    made = design(TIMES, {"type": "trial", "events": 0.65}, (10, 10)).resized(100, 300)
    assert set(made.looks(1, 0, 5)[0][0].events) == {260}
