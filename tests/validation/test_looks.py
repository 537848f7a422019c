"""The overall size over three looks, one-sided at 0.025, in a trial of 480 patients who enter at rising rates."""

import pytest
from scipy import stats

from tests.study.trials import RPACT, trial_study
from tests.validation.kept import run

ALPHA = 0.025
MOST = 1.1 * ALPHA
"""With no further allowance for Monte Carlo error."""
REPS = {"logrank": 200_000, "maxcombo": 200_000, "rmst": 200_000, "ef-dp": 50_000, "ef-dpm": 50_000}


def test_the_check_fails_a_size_of_three_in_a_hundred():
    assert all(stats.binom.cdf(reps * MOST, reps, 0.03) < 0.001 for reps in REPS.values())


@pytest.mark.validation
@pytest.mark.parametrize("spending", ["obrien-fleming", "pocock"])
@pytest.mark.parametrize("method", REPS)
def test_the_size_holds_over_three_looks(method, spending):
    study = trial_study(RPACT | {"spending": spending}, 240, {}, [method], reps=REPS[method])
    (null,) = run(study, f"looks-{method}-{spending}").itertuples()
    print(f"{method}, {spending}: {null.rejection_rate:.4f} ({null.rejection_mcse:.4f})")
    assert null.failed == 0
    assert ALPHA / 2 < null.rejection_rate <= MOST
