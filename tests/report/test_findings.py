import numpy as np
import pytest
from scipy import stats

from efbench.report.study.findings import FALSE_CLAIMS, findings
from efbench.report.study.grid import Grid
from efbench.report.study.tables import study_tables
from tests.report.studies import run, shifts


def leads(results):
    return [finding.lead for finding in findings(Grid(results))]


@pytest.fixture(scope="module")
def liberal(tmp_path_factory):
    return run(tmp_path_factory.mktemp("liberal"), ["exact-z", "scaled-z"], [shifts(0, 0.5, 1)])


def test_power_bought_with_size_is_the_first_finding_and_no_lead(liberal):
    first = findings(Grid(liberal))[0]
    power = liberal.summary.query("method == 'scaled-z' and not is_null")
    assert (first.lead, first.warning) == ("scaled-z does not hold its size.", True)
    assert f"{power.rejection_rate.mean():.3f}, and {power.adjusted_power.mean():.3f} once" in first.text
    assert "No excess size shows for exact-z." in leads(liberal)
    assert "At equal size, no method leads beyond noise on average." in leads(liberal)


@pytest.mark.parametrize("name", ["size", "power", "adjusted-power", "difference", "adjusted-difference"])
def test_the_mark_follows_the_method_into_every_table_of_power(liberal, name):
    table = next(table for table in study_tables(Grid(liberal)) if table.name == name)
    marked = {heading for row in table.rows for heading, entry in zip(table.header, row, strict=True) if entry.marks}
    assert marked == {"scaled-z"}
    assert all(row[-1].marks == "†" for row in table.rows)
    assert table.data["scaled-z size_inflated"].all()


def test_a_table_holds_the_summary(liberal):
    tables = {table.name: table for table in study_tables(Grid(liberal))}
    expected = liberal.summary.query("method == 'exact-z' and not is_null")
    assert [str(row[-2]) for row in tables["adjusted-power"].rows] == [
        f"{row.adjusted_power:.3f} ({row.adjusted_mcse:.3f})" for row in expected.itertuples()
    ]
    assert tables["power"].data["exact-z"].tolist() == expected.rejection_rate.tolist()
    assert tables["failures"].data["failed"].tolist() == [0, 0]
    assert tables["overview"].data["size_inflated"].tolist() == [False, True]


def test_a_real_lead_a_failure_and_short_intervals_are_reported(tmp_path):
    results = run(tmp_path, ["part-z", "exact-z", "broken", "cocksure"], [shifts(0, 1, 1.5)])
    found = {finding.lead: finding.text for finding in findings(Grid(results))}
    assert "ahead of part-z by" in found["At equal size, exact-z is highest, but within noise of cocksure."]
    assert found["Against part-z at equal size, cell by cell."].startswith("Ahead: exact-z in 2 and cocksure in 2")
    assert found["Some tests failed:"].startswith("broken, 1,200 failed of 1,200")
    assert found["Some intervals cover the truth too rarely:"].startswith("cocksure in 3 of 3 cells")
    assert not any("broken" in lead for lead in found)


def test_a_small_excess_shows_over_many_nulls(tmp_path):
    results = run(tmp_path, [{"method": "scaled-z", "factor": 0.75}], [shifts(0, n=list(range(2, 62)))], reps=100)
    assert any(lead.startswith(("Slightly liberal", "scaled-z does not hold")) for lead in leads(results))
    assert study_tables(Grid(results))[0].rows[0][1].marks == "†"


def test_too_few_replicates_rank_nothing(tmp_path):
    assert "Too few replicates to rank the methods." in leads(
        run(tmp_path, ["part-z", "exact-z"], [shifts(2)], reps=50)
    )


def test_an_alternative_without_a_null_is_owned_up_to(tmp_path):
    scenarios = [shifts(1), {"n": 5, "generator": {"name": "without-null"}}]
    assert leads(run(tmp_path, ["exact-z"], scenarios, reps=20))[0] == "Size is partly unknown."


def test_scenarios_that_share_cells_count_them_once(tmp_path):
    results = run(tmp_path, ["exact-z"], [shifts(1, name="a"), shifts(1, 2, name="b")], reps=20)
    assert findings(Grid(results))[-1].text == "of the 60 that were run."


@pytest.mark.validation
def test_equally_good_methods_are_seldom_told_apart(tmp_path):
    """Four exact tests on disjoint parts of the data have the same size and power, so every claim is false."""
    methods = [{"method": "part-z", "skip": [0, 3, 6, 9]}]
    claims = []
    for seed in range(200):
        (folder := tmp_path / str(seed)).mkdir()
        found = " ".join(leads(run(folder, methods, [shifts(0, 0.5, 1.5, 2.5, n=[12, 13])], seed=seed, reps=200)))
        claims.append(["no method leads" not in found, "cell by cell" in found, "Slightly liberal" in found])
    print(np.mean(claims, axis=0))
    assert np.sum(claims, axis=0).max() <= stats.binom.ppf(0.999, len(claims), FALSE_CLAIMS)
