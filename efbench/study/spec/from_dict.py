"""A study given as a dict, in which a decorated function may stand for its name."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from efbench.errors import InputError
from efbench.io.document import MAX_DEPTH, Document, Place, at_key
from efbench.plugins import plugin_name

DICT_PATH = Path("study")
"""What such a study has in place of a file."""

_KIND_AT: dict[Place, str] = {
    ("methods",): "method",
    ("methods", "method"): "method",
    ("baseline",): "method",
    ("scenarios", "generator"): "generator",
    ("scenarios", "generator", "name"): "generator",
}


def document_of(study: Mapping[str, Any]) -> Document:
    return Document.of(DICT_PATH, _with_names(study, ()))


def _with_names(value: Any, place: Place) -> Any:
    if len(place) > MAX_DEPTH:
        raise InputError(f"{at_key(DICT_PATH, place[:1])}: nested deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        return {key: _with_names(part, (*place, str(key))) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_names(part, (*place, number)) for number, part in enumerate(value)]
    return _name(value, place) if callable(value) else value


def _name(function: Callable[..., Any], place: Place) -> str:
    where = at_key(DICT_PATH, place)
    if (kind := _KIND_AT.get(tuple(part for part in place if isinstance(part, str)))) is None:
        raise InputError(f"{where}: a function can stand only for a method or a generator")
    try:
        return plugin_name(kind, function)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
