"""Build reference.md from the docstrings of the public names: `make reference`."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from scipy._lib._docscrape import NumpyDocString, Parameter  # numpydoc's parser, without its need for Sphinx

import efbench

PAGE = Path(__file__).with_suffix(".md")
TOPICS = {
    "Studies": "run_study load_results sample_size StudyResults",
    "Your own tests and data": "method generator load_plugins",
    "Reading data": "read_arms read_features Sample LabelledArms Features",
    "Testing and describing": "compare describe screen learn_scores Comparison Description LearnedScores",
    "Fitting": "fit band Posterior MixturePosterior",
    "Figures": "plot",
    "Errors": "InputError",
}
_OPENING = """\
# Python reference

`help(efbench.compare)` shows the same text as this page. `make reference` builds the page from those docstrings.
"""
_LONGEST_LINE = 100


def parsed(documented: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(documented) or "")


def entries(name: str, documented: Any) -> Iterator[tuple[str, Any]]:
    """A function; a class and the methods that its docstring lists; or what a module exports."""
    if isinstance(documented, ModuleType):
        members = documented.__all__
    else:
        yield name, documented
        members = [method.name or method.type for method in parsed(documented)["Methods"]]
    for member in members:
        yield f"{name}.{member}", getattr(documented, member)


def topics() -> dict[str, dict[str, Any]]:
    """Under each heading, what is documented there by its name within efbench."""
    return {
        title: dict(entry for name in names.split() for entry in entries(name, getattr(efbench, name)))
        for title, names in TOPICS.items()
    }


def page() -> str:
    contents, parts = ["| Topic | Names |", "| --- | --- |"], []
    for title, documented in topics().items():
        listed = [name for name in documented if name.partition(".")[0] not in documented.keys() - {name}]
        links = [f"[`{name}`](#{name.lower().replace('.', '')})" for name in listed]
        contents.append(f"| {title} | {', '.join(links)} |")
        parts += [f"## {title}", *(part for entry in documented.items() for part in _entry(*entry) if part)]
    return "\n\n".join([_OPENING.strip(), "\n".join(contents), *parts]) + "\n"


def _entry(name: str, documented: Any) -> Iterator[str]:
    doc = parsed(documented)
    yield f"### `{name}`"
    if not inspect.isclass(documented):
        yield f"```text\n{_call(name, documented)}\n```"
    yield _text(doc["Summary"])
    yield _text(doc["Extended Summary"])
    yield _table("Parameter", doc["Parameters"])
    yield _table("Attribute", [_described(attribute, documented) for attribute in doc["Attributes"]])
    for section in ("Returns", "Raises"):
        for item in doc[section]:
            what = f"`{item.name}` ({item.type})" if item.name else f"`{item.type}`"
            yield f"**{section}** {what}. {_text(item.desc)}".strip()
    yield _text(doc["Notes"])
    yield "```pycon\n" + "\n".join(doc["Examples"]).strip() + "\n```"


def _call(name: str, function: Callable[..., Any]) -> str:
    """The signature without its annotations, since the table gives the types in words."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    start = name if name[0].isupper() else f"efbench.{name}"
    lines = [start]
    for piece in re.split(r"(?<=,) ", str(inspect.Signature(bare))):
        if len(lines[-1]) + len(piece) >= _LONGEST_LINE:
            lines.append(" " * len(start))
        lines[-1] += piece if piece.startswith("(") and lines == [start] else f" {piece}"
    return "\n".join(lines)


def _described(attribute: Parameter, owner: type) -> Parameter:
    """A property that the class lists without a description has its own docstring."""
    if attribute.desc:
        return attribute
    found = getattr(owner, attribute.name)
    if not isinstance(found, property | cached_property) or not found.__doc__:
        raise ValueError(f"{owner.__name__}.{attribute.name} has no description")
    return attribute._replace(desc=inspect.cleandoc(found.__doc__).splitlines())


def _table(heading: str, items: list[Parameter]) -> str:
    rows = [f"| `{item.name}` | {item.type} | {' '.join(_text(item.desc).split())} |" for item in items]
    return "\n".join([f"| {heading} | Type | Meaning |", "| --- | --- | --- |", *rows]) if rows else ""


def _text(lines: list[str]) -> str:
    return "\n".join(lines).replace("``", "`").strip()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
