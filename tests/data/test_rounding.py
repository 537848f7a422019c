from pathlib import Path

import numpy as np
import pytest

import efbench
from efbench.data.rounding import snapped
from efbench.generate.pilot import read_pilot
from efbench.generate.plugin import Generated


def subtracted(column):
    return efbench.read_arms(Path(__file__).with_name("subtracted-times.csv"), group="g", value=column, event="e")


@pytest.mark.parametrize("column", ["t", "u"])
def test_one_age_less_another_ties_as_in_r(column):
    arms = subtracted(column)  # survdiff(Surv(u, e) ~ g)
    assert efbench.compare(arms.x, arms.y, "logrank").pvalue == pytest.approx(0.26429, abs=5e-6)


@pytest.mark.parametrize("method", ["peto", "cox", "rmst", "km-precedence", "logrank-sun", "ef-dp"])
def test_every_method_sees_those_ties(method):
    whole, tenths = (efbench.compare(arms.x, arms.y, method, rng=1) for arms in map(subtracted, "tu"))
    assert tenths.pvalue == pytest.approx(whole.pvalue, rel=1e-6)


def test_generators_and_pilots_are_tied_too(tmp_path):
    @efbench.generator
    def ages(rng, n_x, n_y):
        return [(60 + 0.1) - 60, 2], [(3 + 0.1) - 3, 5]

    (tmp_path / "pilot.csv").write_text(f"t\n{(60 + 0.1) - 60!r}\n{(3 + 0.1) - 3!r}\n2\n5\n")
    assert read_pilot(tmp_path / "pilot.csv", column="t").atoms[1].tolist() == [0.5, 0.75, 1]
    arms, _ = Generated.of(2, 2, "ages").draw(1, 0, 1)
    assert arms.x.lower[0, 0] == arms.y.lower[0, 0]


def test_a_time_at_the_horizon_is_within_it():
    x, y = np.array([1, 2, 3, 12]), np.array([4, 12, 15, 20])
    assert (61.2 - 60) > 1.2
    late = efbench.compare((60 + x / 10) - 60, (60 + y / 10) - 60, "logrank", horizon=1.2)
    assert late.pvalue == pytest.approx(efbench.compare(x, y, "logrank", horizon=12).pvalue)


@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + np.arange(20) / 1000,
        np.append(1.7e9 + np.arange(20) / 1000, 0),
        np.array([1e-30, 1e-20, 2e-20, 0.3, 0.5, 0.9]),
        np.array([-1.7e308, 0, 1.7e308, np.inf]),
    ],
    ids=["timestamps", "timestamps and an outlier", "many powers of ten", "the largest numbers"],
)
def test_real_differences_stay(values):
    np.testing.assert_array_equal(snapped(values), values)
