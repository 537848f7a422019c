"""Draw a truth from the prior with plain code, and data from it: the truth's rank among posterior draws is uniform."""

import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import efbench
from tests.reference.mixtures import dpm_prior_draw, kottas_prior_draw
from tests.reference.monte_carlo import ERRORS

DPM = {"alpha": (2, 1.5), "centre": 1, "kappa": (3, 8), "shape": 3, "scale": (4, 3)}
KOTTAS = {"alpha": (2, 1.5), "mu": (1, 1.5), "tau2": (3, 4), "sigma2": (3, 1.2)}
BETA = (0.3, 0.5)
DRAWS = 9
CASES = {
    "ef-dpm": ("ef-dpm", False, 0),
    "ef-dpm-censored": ("ef-dpm", True, 0),
    "sp-dpm": ("sp-dpm", False, 0),
    "sp-dpm-censored-regression": ("sp-dpm", True, 2),
    "so-dpm": ("so-dpm", False, 0),
    "so-dpm-censored-regression": ("so-dpm", True, 2),
}


def censor(rng, values):
    """A quarter each: exact, under a right limit, under a left limit, and between two visits."""
    kind, limit = np.arange(values.size) % 4, rng.normal(1, 2, values.size)
    right, left = (kind == 1) & (values > limit), (kind == 2) & (values <= limit)
    lower = np.select([right, left, kind == 3], [limit, -np.inf, limit + np.floor(values - limit)], values)
    return efbench.Sample(lower, np.select([right, left, kind == 3], [np.inf, limit, lower + 1], values))


def one_replicate(rng, model, censored, p):
    """Each quantity's true value and posterior draws."""
    if model == "ef-dpm":
        (law_x, of_x), (law_y, of_y) = dpm_prior_draw(rng, DPM), dpm_prior_draw(rng, DPM)
        truth = {f"{name}_{arm}": value for arm, own in (("x", of_x), ("y", of_y)) for name, value in own.items()}
    else:
        law_x, law_y, truth = kottas_prior_draw(rng, KOTTAS, one_variance=model == "so-dpm")
    z, beta = rng.normal(size=(21, p)) + (np.arange(21) >= 9)[:, None], rng.normal(BETA[0], BETA[1] ** 0.5, p)
    truth |= {f"beta[z{i + 1}]": beta[i] for i in range(p)}
    values = np.r_[law_x.sample(rng, 9), law_y.sample(rng, 12)] + (z - z.mean(axis=0)) @ beta
    data = censor(rng, values) if censored else efbench.Sample(values, values)
    post = efbench.fit(
        data[:9], data[9:], model, transform="none", chains=1, draws=DRAWS, thin=25, warmup=150, rng=rng,
        prior=DPM if model == "ef-dpm" else KOTTAS | ({"beta": BETA} if p else {}),
        covariates=(z[:9], z[9:]) if p else None,
    )  # fmt: skip
    found = {name: (value, post.parameters[name][0]) for name, value in truth.items()}
    found["precedence"] = (round(law_x.precedes(law_y), 2), post.precedence()[0].round(2))
    # The fit to the data, which catches a sampler that ignores them.
    seen = np.where(np.isfinite(data.lower), data.lower, data.upper)
    for arm, (law, rows) in enumerate([(law_x, seen[:9]), (law_y, seen[9:])]):
        found[f"cdf {arm}"] = (law.cdf(1.5).round(2), post.cdf(1.5)[arm][0].round(2))
        found[f"fit {arm}"] = (np.sqrt(law.density(rows)).sum(), np.sqrt(post.density(rows)[arm][0]).sum(axis=1))
    return found


def largest_departure(case, replicates):
    """The quantity whose ranks are least uniform in mean or variance, and by how many standard errors."""
    rng, ranks = np.random.default_rng(1), defaultdict(list)
    for _ in range(replicates):
        for name, (truth, draws) in one_replicate(rng, *CASES[case]).items():
            ranks[name].append((np.sum(draws < truth) + rng.random() * (1 + np.sum(draws == truth))) / (DRAWS + 1))
    scores = {}
    for name, uniform in ranks.items():
        centred = np.array(uniform) - 0.5
        scores[name] = (
            max(abs(centred.mean()) * 12**0.5, abs((centred**2).mean() - 1 / 12) * 180**0.5) * replicates**0.5
        )
    return max(scores.items(), key=lambda item: item[1])


@pytest.mark.parametrize("replicates", [300, pytest.param(4000, marks=pytest.mark.validation)])
@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case, replicates):
    name, errors = largest_departure(case, replicates)
    assert errors < ERRORS, name


@pytest.mark.validation
@pytest.mark.parametrize(
    ("case", "module", "right", "wrong"),
    [
        ("ef-dpm", "sticks", "shape += occupied -", "shape += occupied + 1 -"),
        ("ef-dpm", "dpm", "minimum(sd * sqrt(inverse),", "minimum(sd * inverse,"),
        ("ef-dpm", "split_merge", "factors = base.alpha *", "factors = 3 * base.alpha *"),
        ("ef-dpm-censored", "allocation", "mean + sd * z", "mean + sd * z * 0.5"),
        ("sp-dpm", "maxima", "own.alpha * below", "own.alpha"),
        ("so-dpm", "kottas", "log_likelihood > -exponential", "log_likelihood < exponential"),
        ("sp-dpm-censored-regression", "regression", "+= normal(rng)", "+= normal(rng) / 2"),
    ],
)
def test_a_broken_update_is_caught(case, module, right, wrong, tmp_path):
    shutil.copytree(Path(efbench.__file__).parent, tmp_path / "efbench")
    source = tmp_path / "efbench" / "kernels" / f"{module}.py"
    assert source.read_text(encoding="utf-8").count(right) == 1
    source.write_text(source.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8")
    script = f"from tests.models.{Path(__file__).stem} import largest_departure as d; print(d({case!r}, 4000)[1])"
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
    }
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert float(printed) > ERRORS
