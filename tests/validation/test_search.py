"""A search for trouble: the sizes of the tests, over null designs drawn at random."""

import numpy as np
import pandas as pd
import pytest

from efbench.methods.contract import Request, Results
from efbench.methods.horizons import stated
from efbench.methods.rank_bound import hold_to_ranks
from efbench.methods.registry import make_method
from tests.validation.designs import margin_design, null_design, spread_design
from tests.validation.kept import run
from tests.validation.sizes import applies, assert_all_pass, design_of, sizes

pytestmark = pytest.mark.validation
NUMBERS = {"two-sided": range(200), "less": range(200, 300)}
each_side = pytest.mark.parametrize("alternative", NUMBERS)


def designs(alternative):
    return [null_design(number) for number in NUMBERS[alternative]]


@each_side
@pytest.mark.parametrize("name", ["km-precedence", "ef-dp", "ef-dpm"])
def test_every_design(name, alternative):
    assert_all_pass(sizes(name, designs(alternative), f"search-{name}-{alternative}", alternative))


@pytest.mark.parametrize("name", ["km-precedence", "ef-dp", "ef-dpm"])
def test_every_margin(name):
    drawn = [margin_design(number) for number in range(200)]
    found = [sizes(name, [own], f"margins-{name}/{own['name']}", stated=hypothesis) for own, hypothesis in drawn]
    assert_all_pass(pd.concat(found, ignore_index=True))


@each_side
def test_the_adaptive_test(alternative):
    """Its estimates take half of its time and have no part in its p-value, so they are only tried for failures."""
    chosen, folder = designs(alternative), f"search-adaptive-dpm-{alternative}"
    study = {"reps": 4, "alternative": alternative, "scenarios": chosen, "methods": ["adaptive-dpm"]}
    assert not run(study, folder).failed.any()
    assert_all_pass(sizes("adaptive-dpm", chosen, folder, alternative, effect="none"))


@pytest.mark.parametrize(("alternative", "numbers"), [("two-sided", range(50)), ("less", range(50, 75))])
def test_the_adaptive_test_on_symmetric_arms_that_differ_in_spread(alternative, numbers):
    chosen, folder = map(spread_design, numbers), f"search-spread-{alternative}"
    assert_all_pass(sizes("adaptive-dpm", chosen, folder, alternative, symmetric=True, effect="none"))


def size_of_the_bound(name, scenario, alternative, reps=4000):
    """The test rejects only where the ranks let it, so this is no less than its own size."""
    test, design, rejected = make_method(name), design_of(scenario), 0
    for start in range(0, reps, design.block):
        arms, _ = design.draw(1, start, min(start + design.block, reps))
        floors, horizons = map(stated, test.limits(arms))
        results = Results.of(arms.batch_size, pvalue=0, floor=floors, horizon=horizons)
        request = Request(alternative, np.zeros(arms.batch_size, np.uint64))
        hold_to_ranks(test, arms, request, results, test.rank_shares(arms))
        rejected += np.count_nonzero(results.pvalue <= 0.05)
    return rejected / reps


@each_side
@pytest.mark.parametrize("name", ["sp-dpm", "so-dpm"])
def test_kottass_tests_wherever_the_ranks_alone_do_not_vouch_for_them(name, alternative):
    """They refit for each permutation. Where the bound's size is at most 0.065, theirs is two errors below 0.075."""
    chosen = [scenario for scenario in designs(alternative) if applies(name, scenario)]
    folder = f"search-{name}-{alternative}"
    assert not run({"reps": 2, "alternative": alternative, "scenarios": chosen, "methods": [name]}, folder).failed.any()
    doubtful = [scenario for scenario in chosen if size_of_the_bound(name, scenario, alternative) > 0.065]
    assert_all_pass(sizes(name, doubtful, folder, alternative))
