"""Each method's results on fixed inputs. After raising a revision, run `python -m tests.release.pins`."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import efbench
from efbench import Sample
from efbench.data.sample import Censoring
from efbench.methods.built_in import built_in_names
from efbench.methods.registry import method_class

FOLDER = Path(__file__).with_name("pins")
TIMES = {"n": 14, "x": {"family": "exponential"}, "y": {"hazard_ratio": 0.4}}
SCENARIOS = {
    Censoring.NONE: TIMES,
    Censoring.RIGHT: TIMES | {"censoring": {"type": "right", "fraction": 0.3}},
    Censoring.ANY: TIMES | {"censoring": {"type": "interval", "visits": [0.4, 1, 2], "jitter": 0.2}},
}
COLUMNS = ["statistic", "pvalue", "estimate", "lower", "upper", "floor", "horizon"]


def spread(n, step):
    """Skewed positive values in no order, from no random generator."""
    shares = (np.arange(1, n + 1) * step) % 1
    return (0.01 + shares / (1.05 - shares)).round(6)


def followed(values, ends):
    return Sample.right_censored(np.minimum(values, ends), values <= ends)


def detected(values, limit):
    return Sample(np.where(values <= limit, -np.inf, values), np.maximum(values, limit))


def visited(values, gap):
    before = np.floor(values / gap) * gap
    return Sample(np.minimum(before, 4), np.where(values > 4, np.inf, before + gap))


def inputs():
    x, y = spread(55, 0.618034), 1.7 * spread(64, 0.414214)
    return {
        "large": (Censoring.NONE, x, y),
        "small": (Censoring.NONE, x[:12], y[:17]),
        "tiny": (Censoring.NONE, x[:4], y[:5]),
        "tied": (Censoring.NONE, x[:30].round(), y[:25].round()),
        "right": (Censoring.RIGHT, followed(x, 2 * spread(55, 0.732051)), followed(y, 2 * spread(64, 0.236068))),
        "unequal follow-up": (Censoring.RIGHT, followed(x[:20], spread(20, 0.732051) / 3), followed(y, 9)),
        "left": (Censoring.LEFT, detected(x[:30], 0.4), detected(y[:30], 0.6)),
        "visits": (Censoring.ANY, visited(x[:40], 0.5), visited(y[:40], 1)),
    }


def results_of(name):
    """By case, a list of numbers and words: from `compare`, and from the first replicates of a study."""
    method, found = method_class(name), {}
    options = {"permutations": 19} if method.permutation_only else {}
    for case, (censoring, x, y) in inputs().items():
        for alternative in ("two-sided", "less") if censoring in method.takes else ():
            try:
                result = efbench.compare(x, y, name, alternative=alternative, rng=1, **options)
            except efbench.InputError:
                found[f"{case}, {alternative}"] = ["refused"]
                continue
            numbers = [result.statistic, result.pvalue, result.estimate, *(result.interval or (None, None))]
            found[f"{case}, {alternative}"] = [*numbers, result.floor, result.horizon, result.rule, result.status]
    scenarios = [scenario for censoring, scenario in SCENARIOS.items() if censoring in method.takes]
    study = {"reps": 2, "scenarios": scenarios, "methods": [name]}
    with TemporaryDirectory() as folder:
        rows = efbench.run_study(study, folder, jobs=1, report=False, progress=False).replicates
    for row in rows.to_dict("records"):
        numbers = [None if np.isnan(row[column]) else row[column] for column in COLUMNS]
        found[f"{row['cell']}, {row['replicate']}"] = [*numbers, row["rule"], row["status"]]
    return found


def pinned(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"revision": None, "results": {}}


def changed_cases(old, new):
    def same(first, second):
        if isinstance(first, float) and isinstance(second, float):
            return np.isclose(first, second, rtol=1e-6, atol=1e-9)
        return first == second

    return [case for case in old if case not in new or not all(map(same, old[case], new[case]))]


def write(name):
    """Refuses to put other results under the same revision."""
    old, revision, new = pinned(name), method_class(name).revision, results_of(name)
    if old["revision"] == revision and (changed := changed_cases(old["results"], new)):
        sys.exit(f"{name} gives other results for {'; '.join(changed)}. Raise its revision first.")
    lines = [f"  {json.dumps(case)}: {json.dumps(rounded(values))}" for case, values in new.items()]
    body = ",\n".join(lines)
    (FOLDER / f"{name}.json").write_text(f'{{"revision": "{revision}", "results": {{\n{body}\n}}}}\n', encoding="utf-8")


def rounded(values):
    return [float(f"{value:.9g}") if isinstance(value, float) else value for value in values]


if __name__ == "__main__":
    for chosen in sys.argv[1:] or built_in_names():
        write(chosen)
