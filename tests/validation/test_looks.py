"""The overall size over three looks, one-sided at 0.025, in a trial of 480 patients who enter at rising rates."""

import pytest
from scipy import stats

from tests.study.trials import RPACT, trial_study
from tests.validation.kept import run

ALPHA = 0.025
QUICK, BAYESIAN = (200_000, 1.1 * ALPHA), (10_000, 1.2 * ALPHA)
"""Replicates, and the most that the size may be, with no further allowance for Monte Carlo error."""
CHECKS = {"logrank": QUICK, "maxcombo": QUICK, "rmst": QUICK, "ef-dp": BAYESIAN, "ef-dpm": BAYESIAN}


@pytest.mark.parametrize(("check", "size"), [(QUICK, 0.029), (BAYESIAN, 0.035)])
def test_the_check_fails_a_size_that_is_too_high(check, size):
    reps, most = check
    assert stats.binom.cdf(reps * most, reps, size) < 0.01


@pytest.mark.validation
@pytest.mark.parametrize("spending", ["obrien-fleming", "pocock"])
@pytest.mark.parametrize("method", CHECKS)
def test_the_size_holds_over_three_looks(method, spending):
    reps, most = CHECKS[method]
    study = trial_study(RPACT | {"spending": spending}, 240, {}, [method], reps=reps)
    (null,) = run(study, f"looks-{method}-{spending}").itertuples()
    print(f"{method}, {spending}: {null.rejection_rate:.4f} ({null.rejection_mcse:.4f})")
    assert null.failed == 0
    assert ALPHA / 2 < null.rejection_rate <= most
