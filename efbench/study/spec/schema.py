"""A JSON Schema of study files, for editors. It is derived from the classes that validate them."""

from typing import Any

from pydantic import TypeAdapter

from efbench.estimands.contract import ESTIMANDS
from efbench.methods.built_in import built_in_names
from efbench.methods.registry import method_class
from efbench.study.spec.bundled import bundled
from efbench.study.spec.fields import ScenarioSpec, StudySpec
from efbench.study.spec.grid import LIST_KEYS
from efbench.study.spec.scenarios import PARTS

Schema = dict[str, Any]


def study_schema() -> Schema:
    definitions: Schema = {}

    def schema_of(kind: Any, axes: bool) -> Schema:
        schema = _any_of(TypeAdapter(kind).json_schema())
        for name, inner in schema.pop("$defs", {}).items():
            definitions[name] = _with_axes(inner) if axes else inner
        return _with_axes(schema) if axes else schema

    study, scenario = schema_of(StudySpec, axes=False), schema_of(ScenarioSpec, axes=False)
    scenario["required"] = ["n"]
    # Its rows fill in what the parts lack, so those cannot be checked alone.
    with_cells = schema_of(ScenarioSpec, axes=False) | {"required": ["cells"]}
    for part, kind in PARTS.items():
        scenario["properties"][part] |= _or_list(schema_of(kind, axes=True))
    uncensored = [{"const": "none"}, {"type": "null"}]
    for arm in definitions["Observation"]["properties"].values():
        arm["anyOf"][0]["anyOf"] += uncensored
    scenario["properties"]["censoring"]["anyOf"][0]["anyOf"] += uncensored
    methods = [_method(name, schema_of(method_class(name), axes=True)) for name in built_in_names()]
    plugin = {"type": "object", "required": ["method"], "properties": {"method": {"not": {"enum": built_in_names()}}}}
    study["properties"]["scenarios"]["items"] = {"anyOf": [scenario, with_cells, *_names(list(bundled("scenarios")))]}
    study["properties"]["methods"]["items"] = {"anyOf": [*methods, plugin, *_names(built_in_names())]}
    study["properties"]["estimand"]["enum"] = list(ESTIMANDS.all())
    study["properties"]["precision"]["anyOf"].append(definitions["Precision"]["properties"]["mcse"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **study,
        "title": "efbench study",
        "$defs": definitions,
    }


def _names(known: list[str]) -> list[Schema]:
    """An editor offers the known names, and accepts others: a user's scenario file, or a plug-in."""
    return [{"enum": known}, {"type": "string"}]


def _method(name: str, schema: Schema) -> Schema:
    naming = {"method": {"const": name}, "label": {"type": "string"}}
    return schema | {"properties": naming | schema["properties"], "required": ["method"]}


def _or_list(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _with_axes(schema: Schema) -> Schema:
    for key, inner in schema.get("properties", {}).items():
        about = {word: inner.pop(word) for word in ("description", "default") if word in inner}
        for option in inner.get("anyOf", [inner]) if key in LIST_KEYS else ():
            if "items" in option:
                option["items"] = _or_list(option["items"])
        schema["properties"][key] = about | (inner if "const" in inner else _or_list(inner))
    return schema


def _any_of(schema: Any) -> Any:
    """Without OpenAPI's discriminators, and with anyOf for oneOf, since an axis may fit several forms."""
    if isinstance(schema, list):
        return [_any_of(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {"anyOf" if key == "oneOf" else key: _any_of(part) for key, part in schema.items() if key != "discriminator"}
