"""Cells and published rates as rows, in the study file or in a file of their own."""

import re

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import efbench
from efbench.errors import InputError
from efbench.io.document import Document
from efbench.report.study.curves import power_figures
from efbench.report.study.findings import findings
from efbench.report.study.grid import Grid
from efbench.report.study.terminal import format_results
from efbench.study.execution.replay import Replay
from efbench.study.measures.agreement import compare_rates
from efbench.study.spec.load import load_study
from efbench.study.spec.schema import study_schema
from tests.study.studies import SHIFT, run, write

TRIAL = """
reps: 50
scenarios:
  - x: {family: exponential, median: 12}
    y: {hazard_ratio: [0.5, 0.7]}
    censoring: {type: trial, accrual: 6}
    cells: CELLS
methods: [logrank]
"""
INLINE = "{columns: [n, censoring.events], rows: [[20, 30], [40, 50]]}"


def cells_of(folder, cells, table=""):
    write(folder, table, "cells.csv")
    return load_study(write(folder, TRIAL.replace("CELLS", cells))).plan.cells


@given(st.lists(st.tuples(st.integers(5, 9), st.integers(1, 10)), min_size=1, max_size=3, unique=True))
def test_rows_give_the_cells_that_a_scenario_for_each_would(rows):
    def keys(scenarios):
        return [cell.key for cell in load_study({"scenarios": scenarios, "methods": ["logrank"]}).plan.cells]

    base = {"x": {"family": "exponential"}, "y": {"hazard_ratio": [0.5, 0.7]}, "censoring": {"type": "trial"}}
    apart = [base | {"n": n, "censoring": {"type": "trial", "events": events}} for n, events in rows]
    assert keys([base | {"cells": {"columns": ["n", "censoring.events"], "rows": rows}}]) == keys(apart)
    frame = pd.DataFrame(rows, columns=["n", "censoring.events"])
    assert keys([base | {"cells": {"file": frame}}]) == keys(apart)


@pytest.mark.parametrize(
    ("cells", "table"),
    [
        ("cells.csv", "n,censoring.events\n20,30\n40,50\n"),
        ("cells.csv", "Designs\n\nN;Censoring.Events;\n20,0;30;\n40;5E+01;\n"),
        ("cells.csv", "n_x,n_y,censoring.events\n20,20,30\n40,40,50\n"),
        ("{file: cells.csv, columns: [n, censoring.events]}", "note,n,censoring.events\na,20,30\nb,40,50\n"),
        ("{file: cells.csv, columns: {n: Per arm, censoring.events: d}}", "d,Per arm\n30,20\n50,40\n"),
    ],
)
def test_a_file_gives_what_the_rows_in_place_give(tmp_path, cells, table):
    assert cells_of(tmp_path, cells, table) == cells_of(tmp_path, INLINE)


def test_a_row_may_set_a_word_an_item_of_a_list_or_one_arms_size(tmp_path):
    write(
        tmp_path, "n_y,x.components.2.family,x.weights.1,x.weights.2,censoring\n9,uniform,0.3,0.7,none\n", "cells.csv"
    )
    x = "{family: mixture, components: [{family: normal}, {}], weights: [1, 0]}"
    study = f"scenarios: [{{n: 5, x: {x}, cells: cells.csv}}]\nmethods: [welch]"
    (design,) = load_study(write(tmp_path, study)).workload.designs.values()
    assert (design.n_x, design.n_y, design.x.weights, design.x.components[1].family) == (5, 9, (0.3, 0.7), "uniform")


@pytest.mark.parametrize(
    ("cells", "table", "message"),
    [
        ("no.csv", "", "line 7: cells: there is no file of rows"),
        ("cells.csv", "n,events\n20,30\n", "line 7: cells: unknown column 'events'"),
        ("cells.csv", "n,censoring.evnts\n20,30\n", r"did you mean 'events'.*cells\.csv, row 2"),
        ("cells.csv", "n,censoring.events\n20,30\n20,\n", "row 3 has no 'censoring.events'"),
        ("cells.csv", "n,censoring.events\n20,30\n20,41\n", r"cannot have 41 events.*cells\.csv, row 3"),
        ("cells.csv", "n,censoring.events\n20,<30\n", "should be a valid integer, not <30"),
        ("cells.csv", 'n,censoring.events\n"1,200",30\n', "row 2, column 'n'.*`decimal"),
        ("cells.csv", "n,censoring.events,\n20,30,7\n", "column 3 has no name"),
        ("cells.csv", "n,n,censoring.events\n20,20,30\n", "are all named 'n'"),
        ("cells.csv", "censoring.events\n30\n", "neither the scenario nor its cells give n"),
        ("cells.csv", "n,y.hazard_ratio\n30,0.8\n", "sets what another column or a list varies"),
        ("cells.csv", "n,n_x\n30,20\n", "sets what another column or a list varies"),
        ("cells.csv", "n,x.median.low\n30,2\n", "12 has no key 'low' to set"),
        ("{columns: [n, censoring.events], rows: [[20]]}", "", "2 columns need as many values, not 1"),
        ("{columns: [n, n], rows: [[20, 30]]}", "", "'n' is named twice"),
        ("{columns: [n], rows: []}", "", "without rows"),
        ("{rows: [[20]]}", "", "rows need columns"),
        ("{columns: [n]}", "", "either a file, or columns and rows"),
    ],
)
def test_refusals(tmp_path, cells, table, message):
    with pytest.raises(InputError, match=message):
        cells_of(tmp_path, cells, table)


def test_what_goes_with_n_is_shown_with_it(tmp_path):
    results = run(tmp_path, text := TRIAL.replace("CELLS", INLINE))
    assert "n = 40, events 50" in format_results(results)
    assert next(power_figures(Grid(results))).figure.axes[-1].get_xlabel() == "hazard ratio"
    jsonschema.validate(Document.parse(tmp_path, text).value, study_schema())
    (look,), _ = Replay(tmp_path / "out", []).draw(results.plan.cells[-1], 0)
    assert look.arms.pooled.exact.sum() == 50


def verdicts(results):
    return [(found.lead, found.warning) for found in findings(Grid(results)) if "ublished" in found.lead]


def test_the_report_says_whether_we_agree(tmp_path):
    # Wilcoxon's power at this shift is about 0.35 with 10 per arm, and 0.67 with 20.
    write(tmp_path, "n;y.shift;Wilcoxon;LR;Other\n10;0,8;0,35;0,8;0,1\n20;0,8;0,67;0,9;\n", "rates.csv")
    study = SHIFT + "published: {source: A paper, file: rates.csv, reps: 1000, methods: {LR: logrank}}"
    results = run(tmp_path, study)
    assert verdicts(results) == [
        ("wilcoxon agrees with the published Wilcoxon.", False),
        ("logrank differs from the published LR.", True),
        ("Published, but not compared:", False),
    ]
    assert "logrank differs from the published LR" in format_results(results)
    assert verdicts(efbench.load_results(tmp_path / "out", alpha=0.01)) == [
        ("Not compared with the published rates,", False)
    ]


def test_a_rate_that_names_no_effect_is_not_that_of_an_added_null(tmp_path):
    study = SHIFT.replace("[0, 0.8]", "0.8") + "published: {source: s, columns: [n, W], rows: [[10, 0.4]]}"
    assert [cell.published for cell in load_study(write(tmp_path, study)).plan.cells] == [{}, {"W": 0.4}, {}, {}]


@pytest.mark.parametrize(
    ("keys", "table", "message"),
    [
        ("", "n,W\n10,35\n", r"rates\.csv, row 2, column 'W': 35 is not a rate"),
        ("", "n,W\n10,0.3\n11,0.4\n", "row 3: no cell has n 11"),
        ("", "n,W\n10,0.3\n10,0.4\n", "row 3: an earlier row has another 'W'"),
        ("", "n,W\n,0.3\n", "row 2 has no 'n'"),
        ("", "y.shfit,W\n0,0.3\n", "did you mean 'y.shift'"),
        ("methods: {W: wilcox}", "n,W\n10,0.3\n", "did you mean 'wilcoxon'"),
        ("methods: {V: wilcoxon}", "n,W\n10,0.3\n", "unknown column of rates 'V'"),
    ],
)
def test_refusals_of_published_rates(tmp_path, keys, table, message):
    write(tmp_path, table, "rates.csv")
    with pytest.raises(InputError, match=message):
        load_study(write(tmp_path, SHIFT + f"published: {{source: s, file: rates.csv, {keys}}}"))


def alarms(rates, their_reps, gaps, count):
    rng, reps = np.random.default_rng(1), np.full(rates.size, 1000.0)
    theirs = rng.binomial(their_reps, rates, (count, rates.size)) / their_reps if their_reps else [rates] * count
    ours = rng.binomial(1000, rates + gaps, (count, rates.size)) / 1000
    pairs = zip(ours, np.round(theirs, 3), strict=True)
    return np.mean([compare_rates(own, reps, other, their_reps).pvalue <= 0.05 for own, other in pairs])


@pytest.mark.parametrize("their_reps", [None, 200])
@pytest.mark.parametrize("rates", [[0.3], [0.001, 0.004, 0.999], np.linspace(0.02, 0.99, 12)])
def test_a_true_replication_is_seldom_said_to_differ(rates, their_reps):
    assert alarms(np.array(rates), their_reps, 0, 600) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / 600)


@pytest.mark.parametrize("gaps", [np.full(20, 0.025), np.eye(20)[0] * 0.12, np.tile([0.04, -0.04], 10)])
def test_a_shift_a_stray_cell_and_scatter_are_each_found(gaps):
    assert alarms(np.full(20, 0.5), 1000, gaps, 40) > 0.8


def test_a_file_can_pair_each_size_with_its_looks(tmp_path):
    table = 'n,censoring.events,censoring.looks\n20,30,"[0.5, 1]"\n40,50,"[0.4, 0.8, 1]"\n'
    shares = {(cell.n_x, cell.trial.shares) for cell in cells_of(tmp_path, "cells.csv", table)}
    assert shares == {(20, (0.5, 1)), (40, (0.4, 0.8, 1))}
    with pytest.raises(InputError, match=r"cells.csv, row 3: cannot read"):
        cells_of(tmp_path, "cells.csv", table.replace("0.8, 1]", "0.8, 1"))


def test_agreement_says_what_it_could_have_missed(tmp_path):
    results = run(
        tmp_path, SHIFT + "published: {source: A paper, columns: [n, y.shift, Wilcoxon], rows: [[10, 0.8, 0.35]]}"
    )
    gap = 2.394 * np.sqrt(0.35 * 0.65 / results.plan.cells[0].reps)  # Three tests share a two-sided 0.05.
    said = re.search(r"gap below about ([\d.]+) would usually go unseen", format_results(results))
    assert float(said[1]) == pytest.approx(gap, abs=0.002)
