"""Every test by name."""

from importlib import import_module
from typing import Any

from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.methods.contract import Method

# A module is imported on first use, so that one test does not pay for the others' libraries.
_BUILT_IN = {
    "ef-dp": "ferguson.FergusonDP",
    "ef-dpm": "ferguson.FergusonDPM",
    "sp-dpm": "kottas.StochasticPrecedence",
    "so-dpm": "kottas.StochasticOrder",
    "wilcoxon": "wilcoxon.Wilcoxon",
    "logrank": "logrank.LogRank",
    "gehan": "logrank.Gehan",
    "peto": "logrank.Peto",
    "tarone-ware": "logrank.TaroneWare",
    "fleming-harrington": "logrank.FlemingHarrington",
}


def method_names() -> list[str]:
    return list(_BUILT_IN)


def method_class(name: str) -> type[Method]:
    if name not in _BUILT_IN:
        raise InputError(unknown("method", name, method_names()))
    module, _, attribute = _BUILT_IN[name].partition(".")
    found: type[Method] = getattr(import_module(f"efbench.methods.{module}"), attribute)
    return found


def make_method(name: str, /, **options: Any) -> Method:
    return method_class(name).parse(options, name)


def check_takes(method: Method, censoring: Censoring) -> None:
    if refused := censoring & ~method.takes:
        suitable = [name for name in method_names() if censoring in method_class(name).takes]
        raise InputError(f"{method.name} cannot take {refused.describe()} data; these can: {', '.join(suitable)}")
