"""Several tests on one data set, and what each says in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from efbench.analysis.comparison import Comparison, compare, method_with_margin
from efbench.analysis.conclusion import conclusion
from efbench.analysis.description import Description, described
from efbench.data.rounding import tie_rounded
from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.estimands.precedence import PRECEDENCE
from efbench.io.arms import LabelledArms
from efbench.methods.contract import Alternative
from efbench.methods.registry import check_takes, method_class
from efbench.methods.within_strata import for_strata
from efbench.words import joined

BAYESIAN_UP_TO = 20_000
"""Observations beyond which the default panel keeps to the classical tests, to stay quick."""
_WITHIN_STRATA = {Censoring.NONE: ["wilcoxon"], Censoring.RIGHT: ["logrank", "cox"], Censoring.LEFT: ["peto"]}


@dataclass(frozen=True)
class Verdict:
    result: Comparison
    conclusion: str
    warning: str | None


def default_panel(arms: LabelledArms, margin: bool = False) -> list[str]:
    """With a `margin`, which is then a precedence, only the methods that can test one."""
    panel = _usual_panel(arms)
    able = [name for name in panel if method_class(name).takes_margin]
    return able if margin and able else panel


def _usual_panel(arms: LabelledArms) -> list[str]:
    censoring = arms.censoring
    if arms.strata is not None:
        return _WITHIN_STRATA.get(censoring, ["logrank-sun", "wilcoxon-interval"])
    if censoring == Censoring.NONE:
        classical = ["wilcoxon", "brunner-munzel"] if min(arms.x.n, arms.y.n) > 1 else ["wilcoxon"]
    elif censoring == Censoring.RIGHT:
        classical = ["logrank", "km-precedence"]
    else:
        classical = ["logrank-sun", "wilcoxon-interval", *(["peto"] if censoring == Censoring.LEFT else [])]
    return classical if arms.n > BAYESIAN_UP_TO else ["ef-dp", "ef-dpm", *classical]


def share_out(settings: Mapping[str, Any], methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each method's options. The key OPTION goes to every method that has it, and METHOD.OPTION to that one.

    A margin counts as an option of every method, so that one which cannot test it is refused and not passed over.
    """
    fields = {method: {*method_class(method).model_fields, "margin"} for method in methods}
    estimands = {estimand.label for method in methods if (estimand := method_class(method).estimand)}
    if "margin" in settings and len(estimands) > 1:
        raise InputError(
            f"one margin cannot serve the {joined(sorted(estimands))}; give each method its own, as in "
            f"--set {methods[0]}.margin=VALUE"
        )
    options: dict[str, dict[str, Any]] = {method: {} for method in methods}
    for key in sorted(settings, key=lambda key: "." in key):
        owner, _, option = key.rpartition(".")
        if owner and owner not in fields:
            raise InputError(f"{key}: {owner!r} is not among the methods in use ({', '.join(methods)})")
        candidates = [owner] if owner else methods
        takers = [method for method in candidates if option in fields[method]]
        if not takers:
            known = {name for method in candidates for name in fields[method]}
            raise InputError(f"{', '.join(candidates)}: {unknown('option', option, known)}")
        for method in takers:
            options[method][option] = settings[key]
    return options


def run_panel(
    arms: LabelledArms, methods: Mapping[str, dict[str, Any]], alternative: Alternative, seed: int
) -> list[Verdict]:
    """Run each method with its options. All are checked first, so that a mistake costs no wait."""
    for method, options in methods.items():
        own = {option: value for option, value in options.items() if option != "margin"}
        test = method_with_margin(method, options.get("margin"), own)[0]
        check_takes(test, arms.censoring)
        if arms.strata is not None:
            for_strata(test)
    verdicts = []
    for method, options in methods.items():
        result = compare(arms.x, arms.y, method, alternative=alternative, strata=arms.strata, rng=seed, **options)
        verdicts.append(Verdict(result, conclusion(result, arms.labels), _warning(result, arms, seed)))
    return verdicts


def describe_arms(arms: LabelledArms, verdicts: Sequence[Verdict]) -> tuple[Description, Description]:
    """Means are restricted as `rmst` restricted them, or else where the first arm's follow-up or detection ends."""
    tied, censoring = tie_rounded(arms), arms.censoring
    if rmst := next((verdict.result for verdict in verdicts if verdict.result.method == "rmst"), None):
        limit = rmst.floor if rmst.turned else rmst.finite_horizon
    elif censoring == Censoring.LEFT:
        limit = float(max(tied.x.upper.min(), tied.y.upper.min()))
    else:
        limit = float(min(tied.x.lower.max(), tied.y.lower.max())) if censoring else None
    level = min(verdict.result.level for verdict in verdicts)
    return described(tied.x, censoring, limit, level), described(tied.y, censoring, limit, level)


def _warning(result: Comparison, arms: LabelledArms, seed: int) -> str | None:
    if result.alternative == "two-sided" or not method_class(result.method).assumes_direction:
        return None
    against = contradiction(arms, seed, y_larger=result.alternative == "less")
    return against and f"{against} The constraint keeps the estimate of {result.method} on the other side of 0.5."


def contradiction(arms: LabelledArms, seed: int, y_larger: bool = True) -> str | None:
    """A constrained model cannot show that its constraint is false, so the unconstrained test is asked."""
    free = compare(arms.x, arms.y, "ef-dp", alternative="greater" if y_larger else "less", rng=seed, draws=2000)
    if free.estimate is None or (free.estimate >= PRECEDENCE.null if y_larger else free.estimate <= PRECEDENCE.null):
        return None
    return (
        f"The data {'contradict' if free.pvalue <= 0.05 else 'lean against'} the assumption that "
        f"{arms.labels[y_larger]} tends to be larger: without it, ef-dp puts the precedence at {free.estimate:.3f}."
    )
