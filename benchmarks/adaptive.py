"""`adaptive-dpm`: its CPU time beside `ef-dpm`'s, its sample sizes, and its power on subsamples of public data.

    python -m benchmarks.adaptive [speed] [sizes] [data]

The data come from R's packages, so that part needs Rscript with MASS, mlbench and survival.
"""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import efbench
from benchmarks.methods import arms, seconds
from efbench.data.arms import TwoArms
from efbench.data.sample import Sample
from efbench.methods.contract import Request
from efbench.methods.dispatch import run_method
from efbench.methods.registry import make_method
from efbench.study.spec.bundled import find_study

NAME = "adaptive-dpm"
PUBLIC = {
    "Pima (MASS)": 'd <- rbind(MASS::Pima.tr, MASS::Pima.te); d$arm <- d$type == "Yes"; d$type <- NULL',
    "Sonar (mlbench)": 'data(Sonar, package = "mlbench"); d <- Sonar[seq(1, 60, 4)]; d$arm <- Sonar$Class == "M"',
    "Vehicle (mlbench)": 'data(Vehicle, package = "mlbench"); v <- subset(Vehicle, Class %in% c("bus", "saab")); '
    'd <- v[1:18]; d$arm <- v$Class == "bus"',
    "pbc (survival)": "v <- survival::pbc; d <- v[11:19]; d$arm <- v$status == 2",
    "crabs (MASS)": 'd <- MASS::crabs[4:8]; d$arm <- MASS::crabs$sp == "O"',
}
"""R code that leaves a data frame `d` of features, with the group in `arm`."""
SUBSAMPLES, SUBSAMPLE_SIZES = 200, (12, 25, 50, 90)


def pvalues(name, batch, **options):
    test = make_method(name, **options)
    # As in a study, which estimates one effect.
    request = Request("two-sided", np.arange(batch.batch_size, dtype=np.uint64), effect=next(iter(test.effects), None))
    return run_method(test, batch, request).pvalue


def speed():
    rng, sizes = np.random.default_rng(1), (25, 100, 500, 2500)
    print(f"{'Milliseconds in a study':<45}" + "".join(f"{n:>8,}" for n in sizes) + "   compare, 1,000")
    for kind in ("skewed", "80% right-censored", "irregular visits"):
        for name, options in ((NAME, {}), (NAME, {"effect": "none"}), ("ef-dpm", {})):
            efbench.compare(*arms(kind, (30,), rng), name, **options)
            batches = [TwoArms(*arms(kind, (min(50, 10_000 // n), n), rng)) for n in sizes]
            times = [min(seconds(pvalues, name, own, **options) for _ in range(3)) / own.batch_size for own in batches]
            once = seconds(efbench.compare, *arms(kind, (1000,), rng), name, rng=1, **options)
            label = f"{name}{', no effect' if options else ''}, {kind}"
            print(f"{label:<45}" + "".join(f"{1e3 * t:>8.2f}" for t in times) + f"{1e3 * once:>17.0f}", flush=True)


def sizes():
    study = YAML(typ="safe").load(find_study("adaptive"))
    study |= {"methods": [{"method": NAME, "effect": "none"}, "wilcoxon"]}
    print(pd.DataFrame(efbench.sample_size(study, 0.8, precision=0.06, jobs=1, progress=False)).to_string())


def subsamples(x, y, n, rng):
    drawn = [rng.permuted(np.tile(arm, (SUBSAMPLES, 1)), axis=1)[:, :n] for arm in (x, y)]
    return TwoArms(*(Sample(arm, arm) for arm in drawn))


def gain(x, y, rng):
    """At the size where Wilcoxon's power comes nearest to ½: that power, and each subsample's paired difference."""
    sizes = [n for n in SUBSAMPLE_SIZES if n <= min(x.size, y.size)]
    n = min(sizes, key=lambda n: abs(np.mean(pvalues("wilcoxon", subsamples(x, y, n, rng)) <= 0.05) - 0.5))
    batch = subsamples(x, y, n, rng)
    ranks = pvalues("wilcoxon", batch) <= 0.05
    return ranks.mean(), 1.0 * (pvalues(NAME, batch, effect="none") <= 0.05) - ranks


def data():
    rng = np.random.default_rng(1)
    print(f"{'Power on subsamples':<20}{'features':>9}{'Wilcoxon':>10}{'gain':>8}{'error':>7}{'least':>7}{'most':>7}")
    for name, code in PUBLIC.items():
        command = ["Rscript", "-e", f"{code}; write.csv(d, row.names = FALSE)"]
        table = pd.read_csv(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
        in_y = table.pop("arm")
        features = [[table[column][in_y == side].dropna().to_numpy(float) for side in (0, 1)] for column in table]
        powers, gains = map(np.array, zip(*(gain(x, y, rng) for x, y in features), strict=True))
        error, each = np.sqrt(gains.var(axis=1).mean() / gains.size), gains.mean(axis=1)
        shown = f"{powers.mean():>10.2f}{each.mean():>+8.3f}{error:>7.3f}{each.min():>+7.2f}{each.max():>+7.2f}"
        print(f"{name:<20}{len(features):>9}{shown}", flush=True)


def main():
    for part in sys.argv[1:] or ("speed",):
        {"speed": speed, "sizes": sizes, "data": data}[part]()


if __name__ == "__main__":
    main()
