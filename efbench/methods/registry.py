"""Every test by name."""

from typing import Any

from efbench.data.sample import Censoring
from efbench.errors import InputError, unknown
from efbench.methods.built_in import built_in_class, built_in_names
from efbench.methods.contract import Method
from efbench.methods.plugin import plugin_class
from efbench.plugins import plugins_of


def method_names() -> list[str]:
    return [*built_in_names(), *plugins_of("method")]


def method_class(name: str) -> type[Method]:
    if built_in := built_in_class(name):
        return built_in
    if plugin := plugins_of("method").get(name):
        return plugin_class(plugin)
    raise InputError(unknown("method", name, method_names()))


def make_method(name: str, /, **options: Any) -> Method:
    return method_class(name).parse(options, name)


def check_takes(method: Method, censoring: Censoring) -> None:
    if refused := censoring & ~method.takes:
        suitable = [name for name in method_names() if censoring in method_class(name).takes]
        raise InputError(f"{method.name} cannot take {refused.describe()} data; these can: {', '.join(suitable)}")
