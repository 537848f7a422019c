"""What one test's result shows, in a sentence that claims no more than was tested."""

from efbench.analysis.comparison import Comparison
from efbench.estimands.contract import Estimand
from efbench.estimands.hypothesis import sought_side
from efbench.methods.registry import method_class

_LARGER_ON_BALANCE = "{larger} is larger than {smaller}, on balance over the values that this test stresses"
NO_VERDICT = {
    "uninformative": "These data cannot tell the arms apart.",
    "unresolved": "Cannot tell: the chain never mixed, as happens when the data cannot order the arms.",
}


def conclusion(result: Comparison, labels: tuple[str, str]) -> str:
    if result.status in NO_VERDICT:
        return NO_VERDICT[result.status]
    significant = result.pvalue <= round(1 - result.level, 12)
    if result.margin is not None:
        return _about_the_margin(result, result.aim, significant, labels)
    two_sided, claim = result.alternative == "two-sided", _claim(result)
    if two_sided and (not result.statistic or result.pvalue >= 1):
        return "The arms differ." if significant else "No clear difference."
    y_larger = (result.statistic or 0) > 0 if two_sided else result.alternative == "less"
    smaller, larger = labels if y_larger else labels[::-1]
    lean = f"the data lean towards {larger} being larger"
    if two_sided and not significant:
        return f"No clear difference; {lean}."
    if claim is None:
        side = f"; {lean}" if two_sided else f" in favour of {larger} being larger"
        return f"The test {'rejects' if significant else 'does not reject'} its null{side}."
    shown = claim.format(larger=larger, smaller=smaller, label=result.estimand) + _reach(result, result.aim)
    if not significant:
        return f"No clear evidence that {shown}."
    return f"{shown}." if claim.startswith("{") else f"{shown[0].upper()}{shown[1:]}."


def _claim(result: Comparison) -> str | None:
    kind = method_class(result.method)
    claim = kind.claim() if result.strata is None or kind.takes_strata else None
    if claim and result.turned:
        claim = result.aim.claim if result.aim else _LARGER_ON_BALANCE
    return claim and claim + ("" if result.strata is None else ", within strata")


def _reach(result: Comparison, estimand: Estimand | None) -> str:
    """Nothing is shown of what happens after a horizon."""
    reach = (estimand or Estimand()).up_to(result.finite_horizon).reach
    return reach and f",{reach}"


def _about_the_margin(result: Comparison, estimand: Estimand | None, significant: bool, labels: tuple[str, str]) -> str:
    assert result.margin is not None
    if estimand is None:
        return f"The test {'rejects' if significant else 'does not reject'} its null at the margin {result.margin:g}."
    side = sought_side(estimand, result.alternative)
    if not side and significant and result.estimate is not None:
        side = 1 if result.estimate > result.margin else -1
    relation = {1: "is above", -1: "is below", 0: "differs from"}[side]
    shown = f"{estimand.up_to(result.finite_horizon).in_words(*labels)} {relation} {result.margin:g}"
    shown += result.ties_in_words
    return f"{shown[0].upper()}{shown[1:]}." if significant else f"No clear evidence that {shown}."
