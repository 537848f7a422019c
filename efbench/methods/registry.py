"""Every test by name."""

from importlib import import_module
from typing import Any

from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.methods.contract import Method
from efbench.plugins import plugins_of

# A module is imported on first use, so that one test does not pay for the others' libraries.
BUILT_IN = {
    "ef-dp": "ferguson.FergusonDP",
    "ef-dpm": "ferguson.FergusonDPM",
    "sp-dpm": "kottas.StochasticPrecedence",
    "so-dpm": "kottas.StochasticOrder",
    "wilcoxon": "wilcoxon.Wilcoxon",
    "brunner-munzel": "studentised.BrunnerMunzel",
    "welch": "studentised.Welch",
    "logrank": "logrank.LogRank",
    "gehan": "logrank.Gehan",
    "peto": "logrank.Peto",
    "tarone-ware": "logrank.TaroneWare",
    "fleming-harrington": "logrank.FlemingHarrington",
    "maxcombo": "maxcombo.MaxCombo",
    "rmst": "curves.RestrictedMean",
    "km-precedence": "curves.KaplanMeierPrecedence",
    "cox": "cox.Cox",
    "logrank-sun": "interval.SunLogRank",
    "logrank-finkelstein": "interval.FinkelsteinLogRank",
    "wilcoxon-interval": "interval.IntervalWilcoxon",
}


def method_names() -> list[str]:
    return [*BUILT_IN, *plugins_of("method")]


def method_class(name: str) -> type[Method]:
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(".")
        found: type[Method] = getattr(import_module(f"efbench.methods.{module}"), attribute)
        return found
    if plugin := plugins_of("method").get(name):
        from efbench.methods.plugin import plugin_class

        return plugin_class(plugin)
    raise InputError(unknown("method", name, method_names()))


def make_method(name: str, /, **options: Any) -> Method:
    return method_class(name).parse(options, name)


def check_takes(method: Method, censoring: Censoring) -> None:
    if refused := censoring & ~method.takes:
        suitable = [name for name in method_names() if censoring in method_class(name).takes]
        raise InputError(f"{method.name} cannot take {refused.describe()} data; these can: {', '.join(suitable)}")
