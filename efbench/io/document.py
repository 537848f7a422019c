"""A YAML file as plain values that know their lines. Nothing in it is ever run or constructed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from efbench.errors import InputError, unknown
from efbench.words import in_words

MAX_BYTES = 1_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 30
_TEXT_KEYS = frozenset(
    {"name", "description", "baseline", "source", "file", "column", "event", "event_code", "group", "arm"}
)
"""Their values are read as written, even if they look like numbers."""
_PLUGIN_TEXT_KEYS = {"generator": frozenset({"name"}), "methods": frozenset({"label"})}
"""Under these keys the other names are a plug-in's own, and may hold anything."""
_FLAGS = dict.fromkeys(("true", "yes", "y", "on"), True) | dict.fromkeys(("false", "no", "n", "off"), False)
_TAG = "tag:yaml.org,2002:"
_KINDS = {"str", "int", "float", "bool", "null", "timestamp", "value", "merge", "map", "seq"}

Place = tuple[str | int, ...]
T = TypeVar("T")
_FRAME_NAME = "<DataFrame {}>"


@dataclass(frozen=True, eq=False)
class GivenFrame:
    """A DataFrame in place of a file. Unlike the DataFrame, it can be a key of a cache."""

    data: Any


@dataclass(frozen=True)
class Files:
    """Where the files are that a document names."""

    folder: Path = Path()
    frames: dict[str, GivenFrame] = field(default_factory=dict)

    def find(self, name: str, kind: str) -> Path | GivenFrame:
        if name in self.frames:
            return self.frames[name]
        if re.fullmatch(_FRAME_NAME.format(r"\d+"), name):
            raise InputError(
                f"the {kind} was a DataFrame, and results keep no copy of one; give the study a saved file"
            )
        if not (path := self.folder / name).is_file():
            raise InputError(f"there is no {kind} {path}")
        return path


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return data.decode(json.detect_encoding(data))  # YAML's encodings are JSON's.
    except UnicodeError as error:
        raise InputError(f"{path} is not Unicode text ({error}); save it as UTF-8") from None


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    root: Node
    value: Any
    frames: dict[str, GivenFrame] = field(default_factory=dict)
    """By the name that stands for each in the text."""
    written: bool = True
    """The user wrote the text. If it was made from a dict, its lines would mean nothing to them."""

    @classmethod
    def of(cls, path: Path, values: Mapping[str, Any]) -> "Document":
        """From Python's values, through JSON, which is YAML."""
        from pandas import DataFrame

        frames: dict[str, GivenFrame] = {}

        def as_json(value: Any) -> Any:
            if isinstance(value, DataFrame):
                frames[name := _FRAME_NAME.format(len(frames) + 1)] = GivenFrame(value)
                return name
            return np.asarray(value).tolist() if isinstance(value, np.ndarray | np.generic | range) else str(value)

        text = json.dumps(dict(values), indent=1, ensure_ascii=False, default=as_json)
        return replace(cls.parse(path, text, written=False), frames=frames)

    @property
    def files(self) -> Files:
        return Files(self.path.parent, self.frames)

    @classmethod
    def parse(cls, path: Path, text: str, written: bool = True) -> "Document":
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MAX_DEPTH
        try:
            root = yaml.compose(text)
        except MaxDepthExceededError:
            raise InputError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels") from None
        except AssertionError:  # ruamel's answer to a version that it does not know
            raise InputError(f"{path}: its %YAML line must give the version 1.1 or 1.2") from None
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = ", ".join(filter(None, [getattr(error, name, "") for name in ("context", "problem", "reason")]))
            where = f"{path}, line {mark.line + 1}" if mark and written else path
            raise InputError(f"{where}: not valid YAML: {cause}") from None
        if not isinstance(root, MappingNode):
            raise InputError(f"{path}, line 1: expected keys with values, such as `name: my-study`")
        value = _Converter(path, octals=yaml.version == (1, 1), written=written).convert(root)
        return cls(path, text, root, value, written=written)

    def where(self, place: Place, culprit: Any = None) -> str:
        found, line = self._find(place, culprit)
        return f"{self.path}, line {line}" if self.written else at_key(self.path, found)

    def error(self, place: Place, cause: str, culprit: Any = None) -> InputError:
        named = ("scenarios", "methods") if self.written else self._find(place, culprit)[0]
        keys = ".".join(part for part in place if isinstance(part, str) and part not in named)
        where = self.where(place, culprit)
        return InputError(f"{where}: {keys}: {cause}" if keys else f"{where}: {cause}")

    @contextmanager
    def blame(self, place: Place) -> Iterator[None]:
        """Turn a ValueError into a refusal that points at `place`."""
        try:
            yield
        except ValueError as error:
            raise self.error(place, str(error)) from None

    def validate(self, adapter: TypeAdapter[T], value: Any, place: Place = ()) -> T:
        try:
            return adapter.validate_python(value, context={"files": self.files})
        except ValidationError as invalid:
            error = invalid.errors()[0]
        inner, context = _written_part(value, error["loc"]), error.get("ctx", {})
        cause = error["msg"].removeprefix("Value error, ")
        tag_key = context.get("discriminator", "").strip("'")
        if error["type"] == "unknown_key":
            inner = (*inner, context["key"])
        elif error["type"] == "union_tag_invalid":
            cause = unknown(tag_key, context["tag"], context["expected_tags"].replace("'", "").split(", "))
            inner = (*inner, tag_key)
        elif error["type"] in ("missing", "union_tag_not_found"):
            cause = f"the key {tag_key or error['loc'][-1]!r} is missing"
        elif error["type"] in ("model_type", "model_attributes_type", "dict_type"):
            cause = f"expected keys with values, not {in_words(error['input']):.60}"
        elif cause.startswith("Input should"):
            cause = f"{cause.removeprefix('Input ').partition(', unable')[0]}, not {in_words(error['input']):.60}"
        raise self.error((*place, *inner), cause.replace("a valid tuple", "a list"), error["input"])

    def _find(self, place: Place, culprit: Any) -> tuple[Place, int]:
        """As much of `place` as the document has, and its line. In a grid's axis, it leads to the culprit."""
        node, line = self.root, self.root.start_mark.line
        found: list[str | int] = []
        for part in place:
            if isinstance(part, str) and not isinstance(node, MappingNode | ScalarNode):
                if (number := self._option_holding(node, culprit)) is not None:
                    node = node.value[number]
                    found.append(number)
                line = node.start_mark.line
            if isinstance(node, MappingNode):
                for key, child in node.value:
                    if key.value == part:
                        node, line = child, key.start_mark.line
                        found.append(part)
            elif isinstance(part, int) and not isinstance(node, ScalarNode) and part < len(node.value):
                node = node.value[part]
                line = node.start_mark.line
                found.append(part)
        return tuple(found), int(line) + 1

    def _option_holding(self, axis: Node, culprit: Any) -> int | None:
        options = map(_Converter(self.path).convert, axis.value)
        return next((number for number, option in enumerate(options) if _holds(option, culprit)), None)


def at_key(path: Path, place: Place) -> str:
    """A place in a dict, as in `study, scenarios[0].y.shift`."""
    keys = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return f"{path.name}, {keys[1:]}" if place else path.name


def _holds(value: Any, culprit: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == culprit or any(_holds(part, culprit) for part in parts)


def _written_part(value: Any, location: Place) -> Place:
    """A pydantic location without the names of union members, which the user did not write."""
    place = []
    for part in location:
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and isinstance(part, int)):
            place.append(part)
            value = value[part]  # type: ignore[index]
    return tuple(place)


class _Converter:
    """Nodes to values. It counts what it makes, since aliases can multiply a small file's size."""

    def __init__(self, path: Path, octals: bool = False, written: bool = True) -> None:
        self.path, self.octals, self.written, self.count = path, octals, written, 0
        self._made: dict[tuple[Node, int, bool, frozenset[str]], tuple[Any, int]] = {}

    def refuse(self, node: Node, cause: str) -> InputError:
        where = f"{self.path}, line {node.start_mark.line + 1}" if self.written else self.path
        return InputError(f"{where}: {cause}")

    def convert(self, node: Node, depth: int = 0, as_text: bool = False, texts: frozenset[str] = _TEXT_KEYS) -> Any:
        before, use = self.count, (node, depth, as_text, texts)
        if use not in self._made:
            self._made[use] = self._make(*use), self.count - before
        value, size = self._made[use]
        self.count = before + size
        if self.count > MAX_VALUES:
            raise self.refuse(node, f"with its aliases expanded, the file passes the limit of {MAX_VALUES:,} values")
        return value

    def _make(self, node: Node, depth: int, as_text: bool, texts: frozenset[str]) -> Any:
        self.count += 1 + (len(node.value) // 16 if isinstance(node, ScalarNode) else 0)
        kind = str(node.tag).removeprefix(_TAG)
        if depth > MAX_DEPTH:
            raise self.refuse(node, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if kind not in _KINDS:
            raise self.refuse(node, f"the tag {kind!r} is not allowed: a study file is plain data")
        if isinstance(node, ScalarNode):
            return node.value if as_text else self.scalar(node, kind)
        if isinstance(node, MappingNode):
            return self.mapping(node, depth, texts)
        return [self.convert(item, depth + 1, as_text, texts) for item in node.value]

    def mapping(self, node: MappingNode, depth: int, texts: frozenset[str]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, ScalarNode):
                raise self.refuse(key, "a key must be a word")
            if key.value in own:
                raise self.refuse(key, f"the key {key.value!r} is given twice")
            inner = _PLUGIN_TEXT_KEYS.get(key.value, texts) if texts is _TEXT_KEYS else frozenset()
            own[key.value] = self.convert(child, depth + 1, key.value in texts, texts if key.value == "<<" else inner)
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.refuse(node, "<< takes a mapping, or a list of them")
            own = defaults | own
        return own

    def scalar(self, node: ScalarNode, kind: str) -> Any:
        text = node.value.lower()
        if kind == "int" and self.octals and re.fullmatch(r"[-+]?0[0-9_]+", text):
            raise self.refuse(node, f"{node.value:.40} is octal in YAML 1.1; write it without the leading 0")
        try:
            if kind == "int":
                return int(text, 0 if text.lstrip("+-")[:2] in ("0x", "0o", "0b") else 10)
            if kind == "float":
                return float(text.replace(".inf", "inf").replace(".nan", "nan"))
        except ValueError:
            raise self.refuse(node, f"{node.value:.40} is not a number that efbench can hold") from None
        if kind == "bool" and text not in _FLAGS:
            raise self.refuse(node, f"{node.value:.40} is neither true nor false")
        return {"bool": _FLAGS.get(text), "null": None}.get(kind, node.value)
