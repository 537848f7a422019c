"""CPU time of every method under every kind of censoring that it takes, on awkward data, and of the functionals."""

import time

import numpy as np

import efbench
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.methods.built_in import built_in_names
from efbench.methods.contract import Request, Sharing
from efbench.methods.dispatch import run_method_safely
from efbench.methods.registry import make_method

SIZES = (10, 100, 1000, 10_000)


def observed(kind, values, rng):
    limits = rng.lognormal(-1.2, 1, values.shape)
    if kind == "80% right-censored":
        return Sample.right_censored(np.minimum(values, limits), values <= limits)
    if kind == "left-censored":
        return Sample(np.where(values <= 0.8, -np.inf, values), np.maximum(values, 0.8))
    if kind == "irregular visits":
        lower = limits + np.floor(values - limits)
        return Sample(np.clip(lower, 0, 4 + limits), np.where(lower > 4 + limits, np.inf, lower + 1))
    if kind == "current status":
        return Sample(
            np.where(values <= 3 * limits, -np.inf, 3 * limits), np.where(values <= 3 * limits, 3 * limits, np.inf)
        )
    values = np.minimum(values, 5).round() if kind == "tied" else values
    return Sample(values, values)


def arms(kind, shape, rng):
    shift = 6 if kind == "separated" else 2 / np.sqrt(shape[-1])
    return [observed(kind, rng.lognormal(mean, 1, shape), rng) for mean in (0, shift)]


def seconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def in_a_study(method, kind, n, rng):
    """Per replicate. Quick tests are timed again on a batch."""
    for rows in (1, 100_000 // n):
        request = Request(
            "two-sided", np.arange(rows, dtype=np.uint64), sharing=Sharing.NONE if kind == "tied" else Sharing.ONE_EACH
        )
        each = seconds(run_method_safely, method, TwoArms(*arms(kind, (rows, n), rng)), request) / rows
        if each > 2e-3:
            break
    return each


def line(label, times):
    print(f"{label:<40}" + "".join(f"{'':>11}" if t is None else f"{t * 1e3:>11.3g}" for t in times), flush=True)


def tests(rng):
    print(f"{'Milliseconds in a study, then in compare':<40}" + "".join(f"{n:>11,}" for n in 2 * SIZES))
    kinds = ("skewed", "tied", "separated", "80% right-censored", "left-censored", "irregular visits", "current status")
    for name in built_in_names():
        if name.endswith("-aft"):  # Their time is that of lifelines, and some of these data have no fit.
            continue
        method = make_method(name)
        for kind in kinds:
            x, y = arms(kind, (100,), rng)
            if (x.censoring | y.censoring) not in method.takes:
                continue
            efbench.compare(x, y, name, permutations=1, **({"draws": 20} if "draws" in vars(method) else {}))
            # These refit once per permutation: such a time is the study's times up to 500, and too long to wait for.
            refits = method.permutation_only
            study = [None if refits and kind == "tied" and n > 100 else in_a_study(method, kind, n, rng) for n in SIZES]
            sizes = SIZES[: 2 * (kind == "skewed")] if refits else SIZES
            line(
                f"{name}, {kind}",
                study + [seconds(efbench.compare, *arms(kind, (n,), rng), name, rng=1) for n in sizes],
            )


def functionals(rng):
    print(f"\n{'Milliseconds for 4 x 1,000 draws':<40}" + "".join(f"{n:>11,}" for n in SIZES))
    grid = np.linspace(0.01, 0.99, 100)
    for model in ("ef-dp", "ef-dpm", "sp-dpm"):
        data = [arms("80% right-censored", (n,), rng) for n in SIZES]
        efbench.fit(*data[0], model, draws=4).roc(grid)
        fits = []
        line(
            f"{model}, fit",
            [seconds(lambda d=d, m=model, f=fits: f.append(efbench.fit(*d, m, draws=1000, rng=1))) for d in data],
        )
        for name, argument in (
            ("precedence", 0.5),
            ("survival", grid),
            ("hazard", grid),
            ("quantile", 0.1),
            ("roc", grid),
        ):
            line(f"{model}, {name}", [seconds(getattr(post, name), argument) for post in fits])


def main():
    rng = np.random.default_rng(1)
    tests(rng)
    functionals(rng)
