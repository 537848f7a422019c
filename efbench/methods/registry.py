"""Every test by name."""

from typing import Any

from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.estimands.contract import Estimand
from efbench.methods.built_in import RESERVED, built_in_class, built_in_names
from efbench.methods.contract import Method
from efbench.methods.plugin import plugin_class
from efbench.plugins import plugins_of


def method_names() -> list[str]:
    return list(dict.fromkeys([*built_in_names(), *plugins_of("method")]))


def method_class(name: str) -> type[Method]:
    if name not in RESERVED and (plugin := plugins_of("method").get(name)):
        return plugin_class(plugin)
    if built_in := built_in_class(name):
        return built_in
    raise InputError(unknown("method", name, method_names()))


def make_method(name: str, /, **options: Any) -> Method:
    return method_class(name).parse(options, name)


def check_margin(method: Method, estimand: Estimand | None, built_into: bool = False) -> None:
    """Refuse a method that cannot test a margin for `estimand`, unless the margin is `built_into` it."""
    other = method.estimand if estimand and estimand.name not in method.estimand_names() else None
    if other or not (method.takes_margin or built_into):
        cause = f"it estimates the {other.label}" if other else "it tests only for no difference"
        classes = {name: method_class(name) for name in method_names()}
        able = [
            name
            for name, kind in classes.items()
            if kind.takes_margin and kind.estimand and (estimand is None or estimand.name in kind.estimand_names())
        ]
        others = f"these can: {', '.join(able)}" if able else "a plug-in with a `margin` parameter can"
        what = f" for the {estimand.label}" if estimand else ""
        raise InputError(f"{method.name} cannot test a margin{what}, since {cause}; {others}")
    if method.permutes:
        raise InputError(
            f"{method.name} cannot test a margin by permutation, which assumes that the arms do not differ"
        )


def check_takes(method: Method, censoring: Censoring) -> None:
    if not method.can_take(censoring):
        refused = censoring if method.turns and Censoring.INTERVAL not in censoring else censoring & ~method.takes
        suitable = [name for name in method_names() if method_class(name).can_take(censoring)]
        raise InputError(f"{method.name} cannot take {refused.describe()} data; these can: {', '.join(suitable)}")
    for option in method.options_on_axis if method.turns and censoring == Censoring.LEFT else ():
        if method.number(option) is not None:
            raise InputError(
                f"{method.name} turns left-censored data round, so it cannot take a number as their {option}"
            )
