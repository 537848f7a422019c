"""The `methods` of a study file."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from efbench.errors import InputError
from efbench.estimands.hypothesis import Hypothesis
from efbench.io.document import Document, Place
from efbench.methods.contract import Method
from efbench.methods.registry import make_method, method_class
from efbench.study.spec.fields import MAX_METHODS
from efbench.study.spec.hypothesis import supplied_options
from efbench.words import in_words


@dataclass(frozen=True)
class ListedMethod:
    method: Method
    label: str
    options: dict[str, Any]
    place: Place


def read_methods(study: Document, hypothesis: Hypothesis) -> list[ListedMethod]:
    entries: list[ListedMethod] = []
    for index, written in enumerate(study.value["methods"]):
        entries += _variants(study, written, ("methods", index), hypothesis, room=MAX_METHODS - len(entries))
    uses = Counter(entry.label for entry in entries)
    entries = [_told_apart(entry) if uses[entry.label] > 1 else entry for entry in entries]
    seen = set()
    for entry in entries:
        if entry.label in seen:
            raise study.error(entry.place, f"the label {entry.label!r} is used twice; give each method its own")
        seen.add(entry.label)
    return entries


def _told_apart(entry: ListedMethod) -> ListedMethod:
    unlabelled = entry.label == entry.method.name and entry.options
    return replace(entry, label=f"{entry.label} ({in_words(entry.options)})") if unlabelled else entry


def _variants(study: Document, written: Any, place: Place, hypothesis: Hypothesis, room: int) -> list[ListedMethod]:
    options = dict(written) if isinstance(written, dict) else {"method": written}
    name, label = options.pop("method", None), options.pop("label", None)
    if not isinstance(name, str) or not isinstance(label, str | None) or label == "":
        raise study.error(place, "expected a method's name, or {method: NAME, label: TEXT, OPTION: VALUE}")
    with study.blame(place):
        supplied = supplied_options(method_class(name), hypothesis)
    axes = {key: values for key, values in options.items() if _is_axis(name, options, key)}
    if prod(map(len, axes.values())) > room:
        raise study.error(place, f"a study may have {MAX_METHODS} methods")
    entries = []
    for levels in product(*axes.values()):
        varied = dict(zip(axes, levels, strict=True))
        try:
            method = make_method(name, **supplied | options | varied)
        except InputError as error:
            named = [key for key in options if f"{key}:" in str(error) or f"option {key!r}" in str(error)]
            raise study.error((*place, *named[:1]), str(error)) from None
        suffix = f" ({in_words(varied)})" if varied else ""
        entries.append(ListedMethod(method, f"{label or name}{suffix}", options | varied, place))
    return entries


def _is_axis(name: str, options: dict[str, Any], key: str) -> bool:
    """A list is an axis, unless the option takes a list."""
    field = method_class(name).model_fields.get(key)
    if field is None or not isinstance(options[key], list) or not options[key]:
        return False
    if field.annotation is Any:  # a plug-in's option, which only its default describes
        return isinstance(field.default, int)
    return not any(word in str(field.annotation) for word in ("list[", "tuple["))
