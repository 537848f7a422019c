"""A list in place of a number, or of a whole part of a scenario, is an axis of the grid."""

from itertools import product
from math import prod
from typing import Any

from efbench.study.plan import Value
from efbench.words import in_words

LIST_KEYS = {
    *("rates", "breaks", "weights", "components", "visits", "missing", "not_missing", "where"),
    *("strata", "shares", "looks", "dates", "futility"),
}
"""These hold a list anyway, so their axis is a list of lists."""

Variant = tuple[Any, dict[str, Value]]
"""A value without axes, and where it lies on each axis."""


def _is_axis(value: Any, path: str) -> bool:
    if not isinstance(value, list):
        return False
    return path.rpartition(".")[2] not in LIST_KEYS or (bool(value) and all(isinstance(item, list) for item in value))


def _children(value: Any, path: str) -> dict[str, Any]:
    """By path. Items of a list are numbered from 1."""
    items = value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
    return {f"{path}.{key}": child for key, child in items}


def count(value: Any, path: str) -> int:
    """How many variants `expand` would give."""
    if _is_axis(value, path):
        return sum(count(option, path) for option in value)
    return prod(count(child, inner) for inner, child in _children(value, path).items())


def expand(value: Any, path: str) -> list[Variant]:
    if _is_axis(value, path):
        return [(v, {path: as_value(v)} | at) for option in value for v, at in expand(option, path)]
    if not isinstance(value, dict | list):
        return [(value, {})]
    variants = []
    for choice in product(*(expand(child, inner) for inner, child in _children(value, path).items())):
        parts = [part for part, _ in choice]
        whole = dict(zip(value, parts, strict=True)) if isinstance(value, dict) else parts
        variants.append((whole, {axis: level for _, at in choice for axis, level in at.items()}))
    return variants


def level_at(value: Any, path: str) -> Value | None:
    """What a value without axes has at `path`, if anything."""
    for key in path.split("."):
        children = _children(value, "")
        if f".{key}" not in children:
            return None
        value = children[f".{key}"]
    return as_value(value)


def as_path(heading: str) -> str:
    """A column's heading in any letter case, but for the parameters of a generator, which are the plug-in's own."""
    part, dot, rest = heading.partition(".")
    return part.lower() + dot + (rest if part.lower() == "generator" else rest.lower())


def with_level(value: Any, keys: list[str], level: Any) -> Any:
    """A copy of a value without axes, that has `level` at the end of these keys."""
    if not keys:
        return level
    key, *rest = keys
    if isinstance(value, list):
        if not (key.isdecimal() and 1 <= int(key) <= len(value)):
            raise ValueError(f"{in_words(value)} has no item {key}; they are numbered from 1")
        return [with_level(item, rest, level) if at == int(key) else item for at, item in enumerate(value, 1)]
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{in_words(value)} has no key {key!r} to set")
    return (value or {}) | {key: with_level((value or {}).get(key), rest, level)}


def as_value(value: Any) -> Value:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "none" if value is None else in_words(value)
