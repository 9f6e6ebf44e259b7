"""Any JSON Schema as one that OpenAI's strict mode takes, and a reply to that as the value it stands for.

Only types, properties, items and enums are sent as keywords, since every server that constrains its
output takes those. Other keywords become part of the description. A part that cannot be said that way,
such as an object with free keys, is asked for as JSON inside a string.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from command_agent.core.frozen import frozen
from command_agent.core.values import Json

# The tightest limits that a provider documents: Azure's on levels and properties, OpenAI's on enums.
_MAX_LEVELS = 5
_MAX_PROPERTIES = 100
_MAX_ENUM_VALUES = 250

_SCALARS: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_STRUCTURAL = ("type", "properties", "required", "additionalProperties", "items", "description", "title")
_COMBINING = ("allOf", "anyOf", "oneOf", "$ref", "patternProperties", "prefixItems")


@frozen
class Strict:
    schema: Json
    restore: Callable[[Any], Any] = lambda value: value


def to_strict(schema: Json) -> Strict | None:
    """The schema for strict mode. None if it is too large for that, or nothing in it would be constrained."""
    converter = _Converter(schema)
    strict = converter.convert(schema, 1)
    fits = converter.properties <= _MAX_PROPERTIES and strict.schema.get("type") == "object"
    return strict if fits else None


class _Converter:
    def __init__(self, root: Json) -> None:
        self.root, self.properties, self.enum_values = root, 0, 0

    def convert(self, schema: Any, level: int) -> Strict:
        schema, nullable = self._simplified(schema)
        stated = schema.get("type") or _types_of_values(schema.get("enum", ()))
        types = [stated] if isinstance(stated, str) else list(stated)
        nullable, types = nullable or "null" in types, [name for name in types if name != "null"]
        too_much = level > _MAX_LEVELS or self.properties > _MAX_PROPERTIES
        if any(key in schema for key in _COMBINING):
            strict = _as_json_text(schema)
        elif types and set(types) <= set(_SCALARS):
            strict = self._scalar(schema, types)
        elif types == ["object"] and _has_fixed_keys(schema) and not too_much:
            strict = self._object(schema, level)
        elif types == ["array"] and schema.get("items") and not too_much:
            strict = self._array(schema, level)
        else:
            strict = _as_json_text(schema)
        return _or_null(strict) if nullable else strict

    def _simplified(self, schema: Any) -> tuple[Json, bool]:
        """The schema with a local reference followed and "X or null" opened, and whether it took null."""
        schema = self._followed(schema)
        for key in ("anyOf", "oneOf", "allOf"):
            choices = [choice for choice in schema.get(key, ()) if choice != {"type": "null"}]
            if len(choices) == 1:
                rest = {name: part for name, part in schema.items() if name != key}
                return self._followed(choices[0]) | rest, len(schema[key]) > 1
        return schema, False

    def _followed(self, schema: Any) -> Json:
        if not isinstance(schema, dict):
            return {}
        if not str(schema.get("$ref")).startswith("#"):
            return schema
        target: Any = self.root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        rest = {key: part for key, part in schema.items() if key != "$ref"}
        return target | rest if isinstance(target, dict) else schema

    def _scalar(self, schema: Json, types: list[str]) -> Strict:
        classes = [kind for name in types for kind in _SCALARS[name]]
        values = [value for value in schema.get("enum", ()) if type(value) in classes]
        kept: Json = {"type": types[0] if len(types) == 1 else types}
        if values and self.enum_values + len(values) <= _MAX_ENUM_VALUES and _are_plain(values):
            self.enum_values += len(values)
            kept["enum"] = values
        return Strict(_described(kept, schema))

    def _array(self, schema: Json, level: int) -> Strict:
        item = self.convert(schema["items"], level + 1)
        return Strict(
            _described({"type": "array", "items": item.schema}, schema),
            lambda value: [item.restore(part) for part in value] if isinstance(value, list) else value,
        )

    def _object(self, schema: Json, level: int) -> Strict:
        self.properties += len(schema["properties"])
        parts = {name: self.convert(part, level + 1) for name, part in schema["properties"].items()}
        optional = set(parts) - set(schema.get("required", ()))
        sent = {name: (_or_null(part) if name in optional else part).schema for name, part in parts.items()}

        def restore(value: Any) -> Any:
            if not isinstance(value, dict):
                return value
            given = {name: part for name, part in value.items() if part is not None or name not in optional}
            return {
                name: parts[name].restore(part) if name in parts else part for name, part in given.items()
            }

        kept = {"type": "object", "properties": sent, "required": list(sent), "additionalProperties": False}
        return Strict(_described(kept, schema), restore)


def _types_of_values(values: list[Any]) -> list[str]:
    kinds = {type(value) for value in values}
    return [name for name, classes in _SCALARS.items() if classes[-1] in kinds] + ["null"] * (None in values)


def _has_fixed_keys(schema: Json) -> bool:
    names = set(schema.get("properties", ()))
    is_closed = names >= set(schema.get("required", ())) and not schema.get("additionalProperties")
    return bool(names) and is_closed and _are_plain(names)


def _are_plain(literals: Iterable[Any]) -> bool:
    """Strict mode refuses a key or an enum value that JSON must escape, such as `27" monitor`."""
    return not any("\\" in json.dumps(literal, ensure_ascii=False) for literal in literals)


def _described(kept: Json, original: Json) -> Json:
    others = {k: v for k, v in original.items() if k not in (*kept, *_STRUCTURAL) and not k.startswith("$")}
    text = f"{original.get('description', '')} {json.dumps(others, ensure_ascii=False) if others else ''}"
    return kept | ({"description": text.strip()} if text.strip() else {})


def _as_json_text(schema: Json) -> Strict:
    def restore(value: Any) -> Any:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return value

    description = f"JSON, written inside a string, that fits: {json.dumps(schema, ensure_ascii=False)}"
    return Strict({"type": "string", "description": description}, restore)


def _or_null(strict: Strict) -> Strict:
    if "anyOf" in strict.schema:
        return strict
    return Strict({"anyOf": [strict.schema, {"type": "null"}]}, strict.restore)
