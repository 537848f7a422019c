"""Data for the tests of the frequentist methods."""

from importlib.resources import files

import numpy as np
import pandas as pd

from efbench import Sample
from efbench.data.arms import TwoArms
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method

PARAMETRIC = ("weibull-aft", "lognormal-aft")
"""They need positive times and lifelines, and take a tenth of a second."""


def times(text, shift=0.0):
    """Right-censored values written as "2 4 7+"."""
    words = text.split()
    time = np.array([float(word.rstrip("+")) for word in words]) + shift
    return Sample.right_censored(time, np.array([not word.endswith("+") for word in words]))


def complete(values):
    return Sample(values, values)


def intervals(*pairs):
    return Sample(*np.array(pairs, dtype=float).T)


def bone_marrow():
    data = pd.read_csv(files("efbench") / "examples/bmt.csv")
    arms = [data[data.group == label] for label in ("AML-high", "ALL")]
    return [Sample.right_censored(arm.t1.to_numpy(float), arm.d1.to_numpy() == 1) for arm in arms]


def cosmesis():
    data = pd.read_csv(files("efbench") / "examples/bcdeter.csv")
    return [intervals(*data.loc[data.group == label, ["left", "right"]].to_numpy()) for label in ("RadChem", "Rad")]


def tied_times(rng, size, scale=1.0):
    """Right-censored times on a grid, so that events tie with events and with censorings."""
    time, end = np.ceil(8 * rng.exponential(scale, size)), np.ceil(8 * rng.exponential(2, size))
    return Sample.right_censored(np.minimum(time, end), time <= end)


def mixed_rows(rng, size, exact=0.25):
    """Exact, left-, right- and interval-censored rows."""
    time = np.ceil(20 * rng.weibull(1.5, size))
    lower, upper = time - rng.integers(1, 9, size), time + rng.integers(0, 9, size)
    lower[rng.random(size) < 0.15], upper[rng.random(size) < 0.2] = -np.inf, np.inf
    known = rng.random(size) < exact
    return Sample(np.where(known, time, lower), np.where(known, time, upper))


def run(name, x, y, alternative="two-sided", **options):
    """Test two batches, with the same seed for every row."""
    return run_method(
        make_method(name, **options), TwoArms(x, y), Request(alternative, np.ones(len(x.lower), np.uint64))
    )
