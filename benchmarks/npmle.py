"""The NPMLE against lifelines', on intervals between irregular visits."""

import time
import warnings

import numpy as np

from efbench import Sample
from efbench.models.npmle import npmle

TARGET = 100


def visit_intervals(n, rng):
    event = rng.weibull(1.5, (n, 1))
    visits = np.c_[np.zeros(n), rng.uniform(0.1, 0.5, (n, 6)).cumsum(axis=1), np.full(n, np.inf)]
    after = (visits < event).sum(axis=1)
    return Sample(visits[np.arange(n), after - 1], visits[np.arange(n), after])


def cpu_seconds(work, repeats):
    start = time.process_time()
    for _ in range(repeats):
        result = work()
    return (time.process_time() - start) / repeats, result


def measure(sample):
    from lifelines.fitters.npmle import npmle as peer

    npmle(sample)
    ours, fit = cpu_seconds(lambda: npmle(sample), 200)
    with warnings.catch_warnings(action="ignore"):
        theirs, (mass, cells) = cpu_seconds(lambda: peer(sample.lower, sample.upper), 1)
    left, right = np.array(cells).T
    chances = ((sample.lower[:, None] <= left) & (right <= sample.upper[:, None])) @ mass
    return ours, theirs, fit.log_likelihood - np.log(chances).sum()


def main():
    print(f"NPMLE against lifelines (target {TARGET} x)")
    print(f"{'n':>6} {'efbench ms':>11} {'lifelines ms':>13} {'ratio':>8} {'log-likelihood gained':>22}")
    for n in (200, 1000):
        ours, theirs, gained = measure(visit_intervals(n, np.random.default_rng(n)))
        print(f"{n:>6} {ours * 1e3:>11.2f} {theirs * 1e3:>13.0f} {theirs / ours:>8.0f} {gained:>22.4f}")


if __name__ == "__main__":
    main()
