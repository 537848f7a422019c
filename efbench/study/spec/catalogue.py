"""Everything that a study can name, each with a sentence about it."""

import re

from efbench.data.sample import Censoring
from efbench.io.document import Document, read_text
from efbench.methods.registry import method_class, method_names
from efbench.models.contract import MODELS, Model
from efbench.plugins import load_plugins, plugins_of
from efbench.study.spec.bundled import Kind, bundled
from efbench.study.spec.load import Paths, first_line


def catalogue(plugins: Paths = ()) -> dict[str, dict[str, str]]:
    load_plugins(plugins)
    sections = {
        "Studies": _described("studies"),
        "Scenarios": _described("scenarios"),
        "Methods": {name: _about_method(name) for name in method_names()},
        "Models, for fit": {name: _about_model(model) for name, model in MODELS.all().items()},
        "Generators": {name: first_line(plugin.function) for name, plugin in plugins_of("generator").items()},
    }
    return {heading: entries for heading, entries in sections.items() if entries}


def _described(kind: Kind) -> dict[str, str]:
    documents = {name: Document.parse(path, read_text(path)) for name, path in bundled(kind).items()}
    return {name: re.split(r"(?<=[.?]) ", file.value.get("description", ""))[0] for name, file in documents.items()}


def _about_model(model: type[Model]) -> str:
    about = f"Fits {model.description}."
    return f"{about} It assumes that X precedes Y, and {model.constraint}." if model.constraint else about


def _about_method(name: str) -> str:
    method = method_class(name)
    data = f"complete or {method.takes.describe()} data" if method.takes else "complete data"
    takes = "any censoring" if method.takes == Censoring.ANY else data
    takes = "complete, right-censored or left-censored data" if method.turns else takes
    return f"{first_line(method)} Takes {takes}."
