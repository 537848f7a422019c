"""Wall time of whole commands: start-up, a first run, a large file and a large screen."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scaling import efbench

BMT = ["bmt", "--group", "group", "--x", "AML-high", "--y", "ALL", "--value", "t1", "--event", "d1"]


def show(label, *arguments, repeats=3):
    """The best of `repeats`, so a warm figure unless there is only one."""
    print(f"{label:<52} {min(efbench(*arguments)[0] for _ in range(repeats)):>7.2f} s", flush=True)


def write_data(folder, rng):
    trial = {"arm": np.tile(["a", "b"], 500_000), "time": rng.exponential(size=10**6).round(6)}
    pd.DataFrame(trial | {"event": rng.integers(2, size=10**6)}).to_csv(folder / "million.csv", index=False)
    levels = rng.lognormal(size=(100, 5000))
    levels[50:, :250] *= 2.5
    wide = pd.DataFrame(levels.round(5)).add_prefix("m").assign(arm=np.repeat(["a", "b"], 50))
    wide.to_csv(folder / "wide.csv", index=False)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder, np.random.default_rng(1))
        show("--help", "--help")
        show("compare, logrank", "compare", *BMT, "--method", "logrank")
        show("compare, the default panel", "compare", *BMT)
        million = [folder / "million.csv", "--group", "arm", "--value", "time", "--event", "event"]
        show("compare, logrank on a million rows", "compare", *million, "--method", "logrank", repeats=2)
        show("fit, sp-dpm with its report", "fit", *BMT, "--model", "sp-dpm", "--out", folder / "fit", repeats=2)
        show("samplesize, the quickstart", "samplesize", "quickstart", "--power", 0.8, "--precision", 0.05, repeats=1)
        wide = [folder / "wide.csv", "--group", "arm", "--out", folder / "screen.csv"]
        show("screen, 5,000 features of 50 and 50 with ef-dpm", "screen", *wide, repeats=1)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
        show("run, the quickstart from a cold cache", "run", "quickstart", "--out", folder / "cold", repeats=1)
        del os.environ["NUMBA_CACHE_DIR"]
