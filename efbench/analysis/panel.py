"""Several tests on one data set, and what each says in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from efbench.analysis.comparison import Comparison, compare
from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.estimands.precedence import PRECEDENCE
from efbench.io.arms import LabelledArms
from efbench.methods.contract import Alternative
from efbench.methods.registry import check_takes, make_method, method_class

BAYESIAN_UP_TO = 20_000
"""Observations beyond which the default panel keeps to the classical tests, to stay quick."""


@dataclass(frozen=True)
class Verdict:
    result: Comparison
    conclusion: str
    warning: str | None


def default_panel(arms: LabelledArms) -> list[str]:
    censoring = arms.censoring
    if censoring == Censoring.NONE:
        classical = ["wilcoxon", "brunner-munzel"] if min(arms.x.n, arms.y.n) > 1 else ["wilcoxon"]
    elif censoring == Censoring.RIGHT:
        classical = ["logrank", "km-precedence"]
    else:
        classical = ["logrank-sun", "wilcoxon-interval"]
    return classical if arms.n > BAYESIAN_UP_TO else ["ef-dp", "ef-dpm", *classical]


def share_out(settings: Mapping[str, Any], methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each method's options. The key OPTION goes to every method that has it, and METHOD.OPTION to that one."""
    fields = {method: method_class(method).model_fields for method in methods}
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
        check_takes(make_method(method, **options), arms.censoring)
    verdicts = []
    for method, options in methods.items():
        result = compare(arms.x, arms.y, method, alternative=alternative, rng=seed, **options)
        verdicts.append(Verdict(result, _conclusion(result, arms.labels), _warning(result, arms, seed)))
    return verdicts


def _conclusion(result: Comparison, labels: tuple[str, str]) -> str:
    if result.status == "uninformative":
        return "These data cannot tell the arms apart."
    two_sided = result.alternative == "two-sided"
    significant = result.pvalue <= round(1 - result.level, 12)
    if two_sided and not result.statistic:
        return "The arms differ." if significant else "No clear difference."
    y_larger = (result.statistic or 0) > 0 if two_sided else result.alternative == "less"
    smaller, larger = labels if y_larger else labels[::-1]
    if significant:
        return f"{larger} tends to be larger than {smaller}."
    if two_sided:
        return f"No clear difference; the data lean towards {larger} being larger."
    return f"No clear evidence that {larger} tends to be larger than {smaller}."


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
