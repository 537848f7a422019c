import json
from pathlib import Path

import numpy as np
import pandas as pd

COMPARE = "compare data.csv --group arm --x a --y b --value shifted"


def write_data():
    values, in_y = np.random.default_rng(1).lognormal(size=(2, 160)), np.repeat([0, 1], 80)
    columns = {"arm": np.where(in_y, "b", "a"), "shifted": values[0] + in_y, "scaled": values[1] * 4.0**in_y}
    pd.DataFrame(columns).to_csv("data.csv", index=False)


def test_compare_gives_both_effects_and_draws_the_scores(efbench):
    write_data()
    assert "or ratio" in efbench(f"{COMPARE} --method adaptive-dpm --plot scores.svg")
    assert "If the effect is a ratio" in Path("scores.svg").read_text(encoding="utf-8")
    (record,) = json.loads(efbench(f"{COMPARE} --method adaptive-dpm --json"))
    assert record["effects"][0] == {name: record[name] for name in ("estimand", "estimate", "interval")}
    assert "add --method adaptive-dpm" in efbench(f"{COMPARE} --plot scores.svg", status=2)
    assert "ends in .svg" in efbench(f"{COMPARE} --method adaptive-dpm --plot scores.txt", status=2)


def test_a_screen_puts_only_one_kind_of_effect_on_an_axis(efbench):
    write_data()
    command = "screen data.csv --group arm --x a --y b --method adaptive-dpm --jobs 1 --set permutations=2000"
    efbench(f"{command} --out both.csv")
    assert pd.read_csv("both.csv", index_col="feature").estimand.to_dict() == {"shifted": "shift", "scaled": "ratio"}
    assert "Statistic, b against a" in Path("both.svg").read_text(encoding="utf-8")
    efbench(f"{command} --set effect=ratio --out ratios.csv")
    assert "Ratio, b against a" in Path("ratios.svg").read_text(encoding="utf-8")
