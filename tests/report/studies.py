"""Small studies for the report's tests."""

import json

import efbench

PLUGINS = """
import efbench
from scipy.special import ndtr

def z_test(x, y):
    return 2 * ndtr(-abs(y.mean() - x.mean()) / (1 / len(x) + 1 / len(y)) ** 0.5)

@efbench.method
def exact_z(x, y):
    return z_test(x, y)

@efbench.method
def scaled_z(x, y, factor=0.25):
    return min(1, z_test(x, y) * factor)

@efbench.method
def part_z(x, y, skip=0, keep=3):
    return z_test(x[skip : skip + keep], y[skip : skip + keep])

@efbench.method
def broken(x, y):
    return float("nan")

@efbench.generator
def without_null(rng, n_x, n_y):
    return rng.normal(size=n_x), rng.normal(1, size=n_y)

@efbench.method(estimand="precedence")
def cocksure(x, y):
    estimate = (x[:, None] < y).mean()
    return {"pvalue": z_test(x, y), "estimate": estimate, "interval": (estimate - 0.05, estimate + 0.05)}
"""


def shifts(*shift, n=12, name="shift"):
    return {"name": name, "n": n, "x": {"family": "normal", "mean": 0, "sd": 1}, "y": {"shift": list(shift)}}


def run(folder, methods, scenarios, report=False, **keys):
    study = {"name": "study", "seed": 1, "reps": 400, "scenarios": scenarios, "methods": methods} | keys
    (folder / "study.yaml").write_text(json.dumps(study, ensure_ascii=False), encoding="utf-8")
    (folder / "plugins.py").write_text(PLUGINS)
    options = {"jobs": 1, "plugins": [folder / "plugins.py"], "report": report, "progress": False}
    return efbench.run_study(folder / "study.yaml", folder / "out", **options)
