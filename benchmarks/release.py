"""This checkout against the first release, in CPU time on one core, through the command line.

A command's start-up is measured on a trivial input and taken off, except for the published tables.
"""

import io
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

RELEASE = "b7e3d4d"
ROOT = Path(__file__).parents[1]
SIZES = (25, 100, 500)
TARGETS = {"ef-dpm": 8, "ef-dp": 8, "sp-dpm": 4, "so-dpm": 4, "cox": 200}
LEAST_SECONDS = 3
"""A study's replicates must take so long, or the noise of its start-up would show."""
STUDY = """
scenarios:
  - {{n: {n}, x: {{family: normal, mean: 10, sd: 2}}, y: {{shift: [0, {shift}]}}, censoring: {censoring}}}
methods: [{method}]
"""
CENSORING = {"complete": "none", "half censored": "{type: right, at: {family: normal, mean: 10, sd: 2}}"}
BMT = ["bmt", "--group", "group", "--x", "AML-high", "--y", "ALL", "--value", "t1", "--event", "d1"]


def seconds(source, *arguments):
    """Of one command, run in a folder of its own."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from efbench.cli import main; main()", *map(str, arguments)]
        subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}, check=True, capture_output=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def start_up(source, *arguments):
    """The first run may compile."""
    return min(seconds(source, *arguments) for _ in range(2))


def show(label, ours, theirs, target):
    print(f"{label:<40} {ours:>11.4g} {theirs:>11.4g} {theirs / ours:>7.1f} {target:>7}", flush=True)


def study(source, path, reps):
    return seconds(source, "run", path, "--no-report", "--jobs", 1, "--reps", reps)


def per_replicate(source, path, fixed, reps):
    """In milliseconds, from a study of two cells; and the replicates that it took."""
    while (net := study(source, path, reps) - fixed) < LEAST_SECONDS:
        reps = round(reps * min(1.4 * LEAST_SECONDS / max(net, 0.01), 15))
    return net / (2 * reps - 4) * 1e3, reps


def studies(release, folder):
    """A null and an alternative that has a power of about a half, where the most replicates lie near the level."""
    path = folder / "study.yaml"
    for method, target in TARGETS.items():
        for kind, censoring in CENSORING.items():
            fixed, reps = {}, dict.fromkeys((ROOT, release), 100)
            for n in reversed(SIZES):
                path.write_text(STUDY.format(n=n, shift=round(5.6 / n**0.5, 3), censoring=censoring, method=method))
                times = {}
                for source in reps:
                    if source not in fixed:
                        study(source, path, 20)
                        fixed[source] = min(study(source, path, 2) for _ in range(2))
                    times[source], reps[source] = per_replicate(source, path, fixed[source], reps[source])
                show(f"{method}, n = {n}, {kind}, ms", times[ROOT], times[release], target)


def tables(release, folder):
    for name in ("shang-reilly-table1", "shang-reilly-table2"):
        paths = [(source, source / "studies" / f"{name}.yaml") for source in (ROOT, release)]
        study(*paths[0], 50)
        study(*paths[1], 2)
        show(f"{name}, s", *(study(*own, 1000) for own in paths), 8)


def compare(release, folder):
    for label, data in (
        ("bone marrow", BMT),
        ("100 per arm", [features(folder, 1, 100), "--group", "arm", "--value", "f0"]),
    ):
        command = ["compare", *data, "--method", "sp-dpm"]
        trivial = [*command, "--set", "permutations=1", "--set", "draws=20"]
        times = [-start_up(source, *trivial) + seconds(source, *command) for source in (ROOT, release)]
        show(f"compare, sp-dpm, {label}, s", *times, 4)


def features(folder, count, n):
    """A file of lognormal features, of which the first tenth differ."""
    logs = np.random.default_rng(1).normal(size=(2 * n, count))
    logs[n:, : -(-count // 10)] += 0.6
    table = pd.DataFrame(np.exp(logs).round(5)).add_prefix("f")
    table.insert(0, "arm", np.repeat(["a", "b"], n))
    table.to_csv(path := folder / f"features-{count}.csv", index=False)
    return path


def screen(release, folder):
    options = ["--group", "arm", "--jobs", 1, "--out", "screen.csv"]
    few, many = (["screen", features(folder, count, 50), *options] for count in (10, 5000))
    show(
        "screen, 5,000 features, s",
        *(-start_up(source, *few) + seconds(source, *many) for source in (ROOT, release)),
        5,
    )


def main(parts=(studies, tables, compare, screen)):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release := Path(name, "release"), filter="data")
        print(f"{'Against the first release':<40} {'efbench':>11} {RELEASE:>11} {'ratio':>7} {'target':>7}")
        for part in parts:
            part(release, Path(name))
