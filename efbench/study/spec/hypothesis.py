"""A study's hypothesis, and what it asks of each method."""

from dataclasses import replace
from math import isnan

from efbench.data.sample import Censoring
from efbench.errors import InputError
from efbench.estimands.contract import ESTIMANDS, Estimand
from efbench.estimands.hypothesis import Hypothesis, checked_margin
from efbench.generate.design import Design
from efbench.io.document import Document
from efbench.methods.contract import Method
from efbench.methods.plugin import PluginMethod
from efbench.methods.registry import check_margin
from efbench.study.spec.fields import StudySpec


def read_hypothesis(study: Document, spec: StudySpec) -> Hypothesis:
    with study.blame(("estimand",)):
        estimand = ESTIMANDS[spec.estimand]()
    with study.blame(("margin",)):
        margin = checked_margin(estimand, spec.margin)
    if spec.horizon is not None and not estimand.takes_horizon:
        raise study.error(("horizon",), f"the estimand {estimand.name} has no horizon")
    return Hypothesis(estimand.name, margin, spec.horizon)


def supplied_options(kind: type[Method], hypothesis: Hypothesis) -> dict[str, float]:
    """The options that a method gets from the hypothesis, unless the study gives it its own."""
    fields, supplied = kind.model_fields, {}
    follows_study = hypothesis.name in kind.estimand_names() if kind.estimand else issubclass(kind, PluginMethod)
    horizon = fields.get(kind.horizon_option)
    # One that would choose a horizon by itself takes the study's, whatever it estimates.
    if horizon and hypothesis.horizon is not None and (follows_study or horizon.default == "auto"):
        supplied[kind.horizon_option] = hypothesis.horizon
    if follows_study and "margin" in fields and (hypothesis.margin is not None or fields["margin"].is_required()):
        supplied["margin"] = hypothesis.null_value
    return supplied


def with_horizon_of(methods: list[Method], hypothesis: Hypothesis) -> Hypothesis:
    """An estimand that needs a horizon takes the one that its methods share, if the study names none."""
    if hypothesis.horizon is not None or not hypothesis.estimand.needs_horizon:
        return hypothesis
    horizons = {method.stated_horizon for method in methods if _estimates(method, hypothesis)} - {None}
    if len(horizons) == 1:
        return replace(hypothesis, horizon=horizons.pop())
    if horizons or hypothesis.margin is not None:
        raise InputError(f"the {hypothesis.estimand.label} depends on a time; give it with the study's key `horizon`")
    return hypothesis


def check_tests(method: Method, hypothesis: Hypothesis) -> None:
    """Under a margin, refuse a method that would test something else.

    A plug-in without a `margin` parameter is taken to have the margin built in. Its size will show if it does not.
    """
    if hypothesis.margin is None:
        return
    check_margin(method, hypothesis.estimand, built_into=isinstance(method, PluginMethod))
    if method.number("margin") not in (None, hypothesis.margin):
        raise InputError(f"{method.name} has a margin of its own, and the study's is {hypothesis.margin:g}")
    own = method.stated_horizon
    if own != hypothesis.horizon and not (own is None and isinstance(method, PluginMethod)):
        raise InputError(
            f"the margin is for {hypothesis.estimand.in_words()}, and {method.name} would test it "
            f"{'with no fixed horizon' if own is None else f'up to {own:g}'}; let the study's key `horizon` set both"
        )


def check_margin_is_seen(method: Method, kinds: Censoring, hypothesis: Hypothesis) -> None:
    """Ties draw the precedence towards ½, and so away from the margin. A plug-in's model may see past them."""
    if hypothesis.margin is not None and hypothesis.is_hidden_by(kinds) and not isinstance(method, PluginMethod):
        remedy = "a margin for the precedence needs complete or right-censored data"
        if kinds == Censoring.RIGHT:
            remedy = "give the study a `horizon`, and a margin for the precedence up to that time"
        raise InputError(
            f"{method.name} ties the values that censoring leaves unordered, so it would not test the study's margin; "
            + remedy
        )


def estimand_among(method: Method, kinds: set[Censoring], hypothesis: Hypothesis) -> Estimand | None:
    """What the method estimates in a study whose cells have these kinds of censoring. It must be one thing."""
    estimand, *others = {method.estimand_on(own) for own in kinds}
    if others and method.estimand and method.turned_estimand:
        raise InputError(
            f"{method.name} would estimate the {method.turned_estimand.label} in the left-censored cells and the "
            f"{method.estimand.label} in the others; run them as two studies"
        )
    if hypothesis.margin is not None and estimand and estimand.name != hypothesis.name:
        raise InputError(
            f"on these data {method.name} estimates the {estimand.label}, so it cannot test a margin for the "
            f"{hypothesis.estimand.label}; give `estimand: {estimand.name}`"
        )
    return estimand


def aim_of(method: Method, hypothesis: Hypothesis, censoring: Censoring | None = None) -> Estimand | None:
    """What the method's estimates are judged against. A plug-in's results do not state their horizon, so this does."""
    estimand = method.estimand_on(censoring)
    if estimand is None or not (isinstance(method, PluginMethod) and estimand.takes_horizon):
        return estimand
    own = method.stated_horizon
    from_study = own is None and estimand.needs_horizon and _estimates(method, hypothesis)
    return estimand.up_to(hypothesis.horizon if from_study else own)


def effect_in(design: Design, method: Method) -> Estimand | None:
    """Of a method's several effects, the first that has a true value in a cell. A column must not mix their units."""
    true = (effect for effect in method.effects if not isnan(design.value(effect)))
    return next(true, method.effects[0]) if method.effects else None


def _estimates(method: Method, hypothesis: Hypothesis) -> bool:
    return method.estimand is not None and method.estimand.name == hypothesis.name
