"""The check of sizes must itself be able to fail."""

import pytest

from tests.validation.designs import null_design
from tests.validation.sizes import applies, chance_of_passing


@pytest.mark.parametrize("pooled", [False, True])
def test_a_size_of_a_tenth_fails_nineteen_times_in_twenty(pooled):
    assert chance_of_passing(0.10, pooled) <= 0.05


def test_the_search_draws_designs_that_a_study_takes():
    assert all(applies("ef-dpm", null_design(number)) for number in range(30))
