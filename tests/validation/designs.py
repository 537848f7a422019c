"""Null designs drawn at random from what a study file can say."""

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from efbench.estimands.precedence import PRECEDENCE
from efbench.generate.effects import Effect
from tests.generate.laws import law

TIMES = ("exponential", "weibull", "gamma", "lognormal", "piecewise-exponential", "bimodal times")
OTHERS = ("normal", "t", "uniform", "bimodal", "binomial", "bernoulli", "zero-inflated")
ALTERNATIVES = ("two-sided", "less", "greater")


def between(rng, low, high):
    """Uniform on the log scale."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.3g}")


def pick(rng, options):
    return options[rng.integers(len(options))]


def sizes(rng):
    small = round(between(rng, 3, 150))
    large = min(400, round(small * (1 if rng.random() < 0.35 else between(rng, 1.2, 12))))
    return dict(zip("xy", rng.permutation([small, large]).tolist(), strict=True))


def mixture(rng, *components):
    share = round(rng.uniform(0.1, 0.9), 2)
    return {"family": "mixture", "components": list(components), "weights": [share, round(1 - share, 2)]}


def family(rng, kind):
    match kind:
        case "weibull" | "gamma":
            return {"family": kind, "shape": between(rng, 0.4, 5)}
        case "lognormal":
            return {"family": kind, "sdlog": between(rng, 0.3, 2.5)}
        case "piecewise-exponential":
            return {"family": kind, "rates": [between(rng, 0.1, 3), between(rng, 0.1, 3)], "breaks": [0.7]}
        case "t":
            return {"family": kind, "df": between(rng, 1, 8)}
        case "bimodal":
            return mixture(rng, {"family": "normal"}, {"family": "normal", "mean": 6, "sd": between(rng, 0.2, 3)})
        case "bimodal times":
            return mixture(rng, {"family": "exponential"}, {"family": "weibull", "shape": 6, "scale": 8})
        case "binomial":
            return {"family": kind, "trials": round(between(rng, 2, 40)), "p": between(rng, 0.05, 0.8)}
        case "bernoulli":
            return {"family": "binomial", "trials": 1, "p": between(rng, 0.02, 0.6)}
        case "zero-inflated":
            return mixture(rng, {"family": "binomial", "trials": 1, "p": 0}, {"family": "lognormal"})
    return {"family": kind}


def scheme(rng, x, kind):
    def quantiles(count, low=0.05, high=0.95):
        levels = rng.uniform(low, high, count) * (1 - x.cure)
        return sorted({float(f"{value:.4g}") for value in x.quantile(levels)})

    start, end = float(x.quantile(np.array([0.01]))[0]), quantiles(1, 0.3, 0.99)[0]
    anywhere = {"family": "uniform", "low": round(start, 4), "high": round(max(end, start + 0.1), 4)}
    limit = pick(rng, [quantiles(1)[0], anywhere])
    match kind:
        case "right" | "left":
            share = round(x.cure + (1 - x.cure) * rng.uniform(0.05, 0.9), 2)
            return {"type": kind, **pick(rng, [{"at": limit}, {"fraction": share}])}
        case "interval":
            visits = quantiles(rng.integers(1, 9))
            jitter = round((anywhere["high"] - anywhere["low"]) * pick(rng, [0, 0.05, 0.2]), 4)
            return {"type": kind, "visits": visits, "miss": pick(rng, [0, 0.1, 0.4]), "jitter": jitter}
        case "current-status":
            return {"type": kind, "at": limit}
        case "trial":
            dropout = {"family": "exponential", "rate": between(rng, 0.02, 2) / end}
            return {"type": kind, "accrual": round(end * rng.random(), 4), "end": end, "dropout": dropout}
    return "none"


def censoring(rng, x):
    """The same in both arms, of one kind but at other times, or of two kinds."""
    kinds = ["right"] * 3 + ["interval"] * 2 + ["current-status"]
    kinds += ["trial"] if x.is_time else []
    kinds += [] if x.cure else ["left", "left", "none"]
    first, likeness = pick(rng, kinds), rng.random()
    if likeness < 0.2:
        return scheme(rng, x, first)
    return {"x": scheme(rng, x, first), "y": scheme(rng, x, first if likeness < 0.7 else pick(rng, kinds))}


def other_spread(rng, x):
    """A change of scale, with the shift that brings the precedence back to ½."""
    scale = between(rng, 1 / 8, 8)

    def excess(shift):
        return PRECEDENCE.value(x, Effect(scale=scale, shift=shift).applied_to(x)) - PRECEDENCE.null

    return {"scale": scale, "shift": round(optimize.brentq(excess, -200, 200, xtol=1e-10), 9) + 0.0}


def null_design(number):
    """A scenario in which the precedence is ½ at every resolution that a test may use."""
    rng = np.random.default_rng([12, number])
    written = family(rng, pick(rng, TIMES if rng.random() < 0.45 else OTHERS))
    scenario, x, shape = {"name": f"design-{number}", "n": sizes(rng), "x": written}, law(**written), rng.random()
    if shape < 0.25 and not x.has_atoms:
        return scenario | {"y": other_spread(rng, x)}
    if shape < 0.35:
        return scenario
    if x.is_time and rng.random() < 0.25:
        scenario["x"] = written | {"cure": round(rng.uniform(0.1, 0.7), 2)}
    return scenario | {"censoring": censoring(rng, law(**scenario["x"]))}


def symmetric(kind, centre, width, shape):
    match kind:
        case "t":
            return {"family": kind, "df": shape, "loc": centre, "scale": width}
        case "uniform":
            return {"family": kind, "low": centre - width, "high": centre + width}
        case "bimodal":
            modes = [{"family": "normal", "mean": centre + side * shape * width / 2, "sd": width} for side in (-1, 1)]
            return {"family": "mixture", "components": modes}
    return {"family": kind, "mean": centre, "sd": width}


def spread_design(number):
    """Symmetric arms that differ only in spread. About half are positive, so that a ratio can be sought too."""
    rng = np.random.default_rng([15, number])
    kind, shape, scale = pick(rng, ["normal", "t", "uniform", "bimodal"]), between(rng, 1, 8), between(rng, 1.1, 8)
    centre = pick(rng, [0, round(8 * scale, 2)])
    x, y = (symmetric(kind, centre, width, shape) for width in (1, scale))
    return {"name": f"spread-{number}", "n": sizes(rng), "x": x, "y": y}


def margin_design(number):
    """A study of one scenario in which the arms differ, and the precedence is just at the margin."""
    rng = np.random.default_rng([13, number])
    written = family(rng, pick(rng, TIMES if rng.random() < 0.6 else OTHERS))
    x, horizon = law(**written), None
    scenario = {"name": f"margin-{number}", "n": sizes(rng), "x": written}
    if x.is_time:
        effect = {"hazard_ratio": between(rng, 0.15, 6)}
        # Often early, so that few events are seen.
        horizon = float(f"{x.quantile(np.array([between(rng, 0.03, 0.9)]))[0]:.4g}")
        ends = [{"family": "uniform", "low": 0, "high": horizon * between(rng, 1.5, 10)} for _ in "xy"]
        scenario["censoring"] = {arm: {"type": "right", "at": end} for arm, end in zip("xy", ends, strict=True)}
    elif written["family"] == "binomial":
        effect = written | {"p": round(float(expit(logit(written["p"]) + rng.uniform(-2, 2))), 4)}
    else:
        effect = {"scale": between(rng, 1 / 3, 3), "shift": 0 if x.has_atoms else round(rng.uniform(-2, 2), 2)}
    y = law(**effect) if "family" in effect else Effect(**effect).applied_to(x)
    hypothesis = {"margin": PRECEDENCE.up_to(horizon).value(x, y), "alternative": pick(rng, ALTERNATIVES)}
    return scenario | {"y": effect}, hypothesis | ({"horizon": horizon} if horizon else {})
