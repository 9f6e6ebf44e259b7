"""Accepting a plainly valid value without jsonschema, whose import is a tenth of a short run.

It only ever says "surely valid". Every other case, and every error message, is left to jsonschema.
"""

import re
from typing import Any

from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
_ANNOTATIONS = {"title", "description", "default", "examples", "format", "writeOnly", "$defs", "$comment"}
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# Patterns that cannot take long, whatever the text: the names in a command file.
_SAFE_PATTERN = lazy_compile(r"\^(?:x-|\[[\w-]+\]\[[\w-]+\](?:\*|\{0,\d+\})\$)")
_MAX_DEPTH = 40


def is_surely_valid(value: Any, schema: Any, root: Json | None = None, depth: int = 0) -> bool:
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return schema is True
    root = schema if root is None else root
    try:
        return all(_holds(keyword, rule, value, schema, root, depth + 1) for keyword, rule in schema.items())
    except (TypeError, KeyError, AttributeError):  # The schema is faulty, which jsonschema will say.
        return False


def _holds(keyword: str, rule: Any, value: Any, schema: Json, root: Json, depth: int) -> bool:
    def fits(part: Any, own: Any) -> bool:
        return is_surely_valid(part, own, root, depth)

    match keyword, value:
        case "type", _:
            kinds = tuple(
                kind for name in ([rule] if isinstance(rule, str) else rule) for kind in _TYPES[name]
            )
            return bool in kinds if isinstance(value, bool) else isinstance(value, kinds)
        case "enum", str() | int():
            return any(type(choice) is type(value) and choice == value for choice in rule)
        case "anyOf", _:
            return any(fits(value, choice) for choice in rule)
        case "$ref", _:
            return bool(re.fullmatch(r"#/\$defs/\w+", rule)) and fits(value, root["$defs"][rule[8:]])
        case "items", list():
            return all(fits(item, rule) for item in value)
        case "properties", dict():
            return all(fits(part, rule[key]) for key, part in value.items() if key in rule)
        case "additionalProperties", dict():
            others = (key for key in value if key not in schema.get("properties", ()))
            patterns = schema.get("patternProperties", ())
            return all(any(_matches(p, key) for p in patterns) or fits(value[key], rule) for key in others)
        case "propertyNames", dict():
            return all(fits(key, rule) for key in value)
    return _is_within(keyword, rule, value)


def _is_within(keyword: str, rule: Any, value: Any) -> bool:
    """The keywords that hold no schema to check a part against."""
    match keyword, value:
        case "required", dict():
            return all(key in value for key in rule)
        case "patternProperties", dict():
            return all(own == {} and _SAFE_PATTERN.fullmatch(pattern) for pattern, own in rule.items())
        case "pattern", str():
            return _matches(rule, value)
        case ("minLength", str()) | ("minItems", list()):
            return bool(len(value) >= rule)
        case "minimum", int() | float():
            return bool(value >= rule)
        case "maximum", int() | float():
            return bool(value <= rule)
        case "items" | "properties" | "additionalProperties" | "required" | "minimum" | "minLength", _:
            return value is None or isinstance(value, str | list | dict)  # They are for another type.
    return keyword in _ANNOTATIONS or keyword.startswith("x-") or (keyword, rule) == ("$schema", _DIALECT)


def _matches(pattern: str, text: str) -> bool:
    return bool(_SAFE_PATTERN.fullmatch(pattern) and re.search(pattern, text))
