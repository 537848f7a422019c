"""Draw a mixture from its prior and rows from the mixture. A valid move leaves their joint law as it was."""

import numpy as np
import pytest

from efbench.kernels.allocation import Atoms, room_for
from efbench.kernels.random import new_stream
from efbench.kernels.split_merge import Base, split_or_merge
from efbench.kernels.sticks import ROOM
from tests.reference.monte_carlo import assert_mean

ATOMS, MOVES = 40, 12


def draw_from_the_model(rng, base, rows, mixture):
    sticks = rng.beta(1, base.alpha, ATOMS)
    weight = np.maximum(sticks * np.r_[1, np.cumprod(1 - sticks[:-1])], 1e-20)
    sd = np.sqrt(base.scale / rng.gamma(base.shape, size=ATOMS))
    mean = rng.normal(base.centre, sd / base.kappa**0.5)
    mixture["size"] = ATOMS
    mixture["weight"][:ATOMS], mixture["mean"][:ATOMS], mixture["sd"][:ATOMS] = weight, mean, sd
    own = rng.choice(ATOMS, rows.n, p=weight / weight.sum())
    rows.label[:] = -1
    rows.label[: rows.n], rows.value[: rows.n] = own, rng.normal(mean[own], sd[own])


def summaries(base, rows, mixture, labels):
    weight, mean, sd = (mixture[name][: mixture["size"]].astype(float) for name in ("weight", "mean", "sd"))
    own = [labels[: weight.size].tolist().index(label) for label in rows.label[: rows.n]]
    residuals = (rows.value[: rows.n] - mean[own]) / sd[own]
    of_atoms = [weight @ each for each in (weight, np.log(sd), sd**-2, np.abs(mean - base.centre) / sd)]
    return np.array([*of_atoms, np.abs(residuals).sum(), weight[own].sum(), len(set(own))])


@pytest.mark.parametrize(("base", "n"), [(Base(1.0, 0.0, 0.5, 2.0, 0.5), 3), (Base(2.0, 1.0, 3.0, 4.5, 3.0), 20)])
def test_the_joint_law_is_kept(base, n):
    rng, stream, rows, mixture, changes = np.random.default_rng(0), new_stream(0), room_for(n), Atoms.new(), []
    for _ in range(5000):
        draw_from_the_model(rng, base, rows, mixture)
        labels = np.arange(ATOMS + MOVES, dtype=np.float32)
        before = summaries(base, rows, mixture, labels)
        for move in range(MOVES):
            split_or_merge(stream, rows, mixture, labels, ROOM + move, base)
        changes.append(summaries(base, rows, mixture, labels) - before)
    assert np.mean(np.any(changes, axis=1)) > 0.3
    for change in np.transpose(changes):
        assert_mean(change, 0)
