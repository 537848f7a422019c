"""The samplers against JAGS and NumPy, in effective draws of the precedence per CPU second.

efbench is charged for all of `efbench.fit(...).precedence()`, warm-up included. JAGS is charged for its sweeps alone.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

import efbench
from efbench.io.arms import read_arms

DATA_SETS = 3
KOTTAS = {"mu": (5, 4), "tau2": (2, 5), "sigma2": (2, 4), "alpha": (2, 2)}


def timed(sample):
    """Effective draws and CPU seconds."""
    start = time.process_time()
    draws = sample()
    seconds = time.process_time() - start
    return np.array([array_stats.ess(np.atleast_2d(draws)), seconds])


def ours(x, y, model, draws=10_000, **settings):
    efbench.fit(x, y, model, draws=10, **settings).precedence()
    return timed(lambda: efbench.fit(x, y, model, draws=draws, rng=1, **settings).precedence())


def jags(x, y, model, sweeps):
    rows = [
        f"{arm},{value},{int(event)}"
        for arm, own in (("x", x), ("y", y))
        for value, event in zip(own.lower, own.exact, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        data.write_text("\n".join(["arm,value,event", *rows, ""]))
        command = ["Rscript", Path(__file__).with_name("jags.R"), model, data, str(sweeps)]
        seconds, *draws = map(float, subprocess.check_output(command).split())
    return np.array([array_stats.ess(np.array([draws])), seconds])


def numpy_bootstrap(x, y, draws, rng):
    """Exponential weights, one cumulative sum and one gather, in blocks that fit the cache."""
    below, blocks = np.searchsorted(np.sort(x), y), []
    for _ in range(draws // 500):
        running = np.zeros((500, x.size + 1))
        np.cumsum(rng.standard_exponential((500, x.size)), axis=1, out=running[:, 1:])
        weights = rng.standard_exponential((500, y.size))
        blocks.append(np.einsum("ij,ij->i", running[:, below], weights) / (running[:, -1] * weights.sum(axis=1)))
    return np.concatenate(blocks)


def normal_arms(n, censored, seed):
    rng = np.random.default_rng([n, seed])
    for shift in (0, 0.5):
        values = rng.normal(shift, 2, n)
        limits = rng.normal(0.25, 2, n) if censored else np.inf
        yield efbench.Sample.right_censored(np.minimum(values, limits), values <= limits)


def show(label, own, peer, target):
    (own_draws, own_seconds), (peer_draws, peer_seconds) = np.sum(own, axis=0), np.sum(peer, axis=0)
    rate, peer_rate = own_draws / own_seconds, peer_draws / peer_seconds
    print(f"{label:<40} {rate:>11,.0f} {peer_rate:>10,.1f} {rate / peer_rate:>8,.1f} {target:>7,}", flush=True)


def main():
    print(f"{'Effective draws per CPU second':<40} {'efbench':>11} {'peer':>10} {'ratio':>8} {'target':>7}")
    own, peer, rng = [], [], np.random.Generator(np.random.SFC64(1))
    for seed in range(DATA_SETS):
        x, y = normal_arms(100, False, seed)
        own.append(ours(x, y, "ef-dp"))
        peer.append(timed(lambda x=x, y=y: numpy_bootstrap(x.lower, y.lower, 40_000, rng)))
    show("ef-dp, n = 100, against NumPy", own, peer, 5)
    if not shutil.which("Rscript"):
        print("The other peers need R and JAGS; on Debian, install r-cran-rjags.")
        return
    for n, censored, sweeps, target in [
        (25, 0, 3000, 400),
        (100, 0, 1500, 800),
        (500, 0, 500, 2000),
        (100, 1, 2000, 700),
    ]:
        own, peer = [], []
        for seed in range(DATA_SETS):
            x, y = normal_arms(n, censored, seed)
            own.append(ours(x, y, "ef-dpm"))
            peer.append(jags(x, y, "ef-dpm", sweeps))
        show(f"ef-dpm, n = {n}{', half censored' * censored}, against JAGS", own, peer, target)
    arms = read_arms("bmt", group="group", x="AML-high", y="ALL", value="t1", event="d1")
    logs = [efbench.Sample(np.log(arm.lower), np.log(arm.upper)) for arm in (arms.x, arms.y)]
    # The chains must cross between the posterior's two regimes so often that each side has over 1,000 effective draws.
    own = [ours(arms.x, arms.y, "sp-dpm", draws=50_000, prior=KOTTAS)]
    show("sp-dpm, bone marrow, against JAGS", own, [jags(*logs, "sp-dpm", 100_000)], 1000)
