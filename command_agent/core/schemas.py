"""Converting and validating values by JSON Schema."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any

from command_agent.core.dates import parse_date
from command_agent.core.errors import Invalid, suggest
from command_agent.core.formats import EXAMPLES, READERS, choices_named, is_converted, readings
from command_agent.core.quick_check import is_surely_valid
from command_agent.core.values import Json, abridge, as_decimal, as_json_number, as_text

if TYPE_CHECKING:
    from jsonschema import ValidationError

PATTERN_SECONDS = 1

# Reads text of a format that a pack has added, given its schema.
Reader = Callable[[str, Json], Any]
# Formats whose text is passed on as it is, so that no pack is loaded to ask.
_LEFT_ALONE = ("path", "uri", "column", "cell", "sheet", "table", "lines")

_BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def first_error(value: Any, schema: Json) -> "ValidationError | None":
    if is_surely_valid(value, schema):
        return None
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry, or jsonschema would download whatever a `$ref` names.
    validator = _with_timed_patterns(validators.validator_for(schema, Draft202012Validator))(
        schema, registry=Registry()
    )
    try:
        error: ValidationError | None = exceptions.best_match(validator.iter_errors(value))
    except (
        Unresolvable,
        exceptions.UnknownType,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        re.error,
    ) as fault:
        raise Invalid(f"The schema itself is faulty: {str(fault).splitlines()[0]}") from None
    return error


@cache
def _with_timed_patterns(validator: Any) -> Any:
    from jsonschema import ValidationError, validators

    def matches(_: Any, pattern: str, value: Any, __: Json) -> Iterator[ValidationError]:
        import regex

        try:
            if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
                yield ValidationError(f"{value!r} does not match {pattern!r}")
        except (regex.error, TimeoutError) as fault:
            raise Invalid(f"The pattern {pattern[:100]!r} cannot be used: {fault}.") from None

    return validators.extend(validator, {"pattern": matches})  # type: ignore[no-untyped-call]


def check_names(names: set[str], schema: Json) -> None:
    """Report unknown arguments, or all the missing ones at once."""
    known = schema.get("properties", {})
    if schema.get("additionalProperties") is False and (unknown := sorted(names - set(known))):
        takes = f"It takes: {', '.join(known)}." if known else "It takes none."
        raise Invalid(f"There is no input {unknown[0]!r}.{suggest(unknown[0], known)} {takes}")
    if missing := [name for name in schema.get("required", ()) if name not in names]:
        raise Invalid(f"Missing input{'s' * (len(missing) > 1)}: {', '.join(missing)}.")


def conform(
    arguments: Json, schema: Json, today: date, *, partial: bool = False, other: Reader | None = None
) -> Json:
    """The arguments converted by their schemas, or `Invalid`. A null for an optional one leaves it out."""
    properties, required = schema.get("properties", {}), schema.get("required", ())
    if partial:
        schema = schema | {"required": []}
    converted = {}
    for name, value in arguments.items():
        own = properties.get(name)
        if value is None and isinstance(own, dict) and name not in required and "null" not in types_of(own):
            continue
        try:
            converted[name] = convert(value, own, today, other)
        except Invalid as error:
            raise Invalid(f"{name}: {error}") from None
    check_names(set(converted), schema)
    if fault := first_error(converted, schema):
        message = fault.message.replace(repr(fault.instance), as_text(abridge([fault.instance], 80, 3))[1:-1])
        where = ".".join(map(str, fault.absolute_path))
        raise Invalid(f"{where}: {message}." if where else f"{message}.")
    return converted


def convert(value: Any, schema: Any, today: date, other: Reader | None = None) -> Any:
    """Read text as the type and format that the schema wants. A wrong type is left for validation to name."""
    if not isinstance(schema, dict):
        return value
    types = types_of(schema)
    match [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]:
        case [dict(only)]:  # An optional argument keeps its format one level down.
            schema = only | schema
    if isinstance(value, str):
        if (read := _read_words(value, schema, today, other)) is not value:
            return read
        if not types or "string" in types:
            return value
        value = value.splitlines() if schema.get("format") == "lines" else _read_text(value, types)
        if isinstance(value, str) and "array" in types and schema.get("format") != "table":
            value = [value]
    elif as_decimal(value) is not None and "string" in types and not types & {"number", "integer"}:
        return as_text(value)
    if isinstance(value, list) and schema.get("items"):
        return [convert(item, schema["items"], today, other) for item in value]
    if isinstance(value, dict) and schema.get("properties"):
        return {
            key: convert(part, schema["properties"].get(key), today, other) for key, part in value.items()
        }
    return value


def split_lists(inputs: Json, schema: Json) -> Json:
    """Read `a, b` as a list where one is wanted. Only for what a person typed: data is never split."""

    def split(value: Any, own: Any) -> Any:
        if not isinstance(value, str) or not isinstance(own, dict) or value.lstrip().startswith("["):
            return value
        if (
            "array" not in types_of(own)
            or types_of(own) & {"string", "object"}
            or own.get("format") in ("lines", "table")
        ):
            return value
        parts = value.splitlines() if "\n" in value else value.split(",")
        return [part.strip() for part in parts if part.strip()]

    return {name: split(value, schema.get("properties", {}).get(name)) for name, value in inputs.items()}


def types_of(schema: Json) -> set[str]:
    """The JSON types that a schema names; empty when it takes any."""
    stated = schema.get("type", "object" if "$ref" in schema else ())
    choices = [
        choice for key in ("anyOf", "oneOf") for choice in schema.get(key, ()) if isinstance(choice, dict)
    ]
    return {stated} if isinstance(stated, str) else set(stated).union(*map(types_of, choices))


def with_format(value: Any, schema: Any, formats: tuple[str, ...]) -> Iterator[str]:
    """The texts within a value whose schema has one of these formats."""
    if not isinstance(schema, dict):
        return
    if isinstance(value, str) and schema.get("format") in formats:
        yield value
    elif isinstance(value, list) and "items" in schema:
        for item in value:
            yield from with_format(item, schema["items"], formats)
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from with_format(part, schema.get("properties", {}).get(key), formats)
    for choice in schema.get("anyOf", ()):
        yield from with_format(value, choice, formats)


def _read_words(text: str, schema: Json, today: date, other: Reader | None) -> Any:
    """The value of a choice's words, or of text with a format. Raises `Invalid` unless there is just one."""
    name = schema.get("format")
    if "x-words" in schema:
        return named[0] if len(named := choices_named(text, schema)) == 1 else text
    if not isinstance(name, str) or name not in READERS:
        return other(text, schema) if other and name and name not in _LEFT_ALONE else text
    if name == "date":
        return text if is_converted(text, schema) else _read_date(text, schema, today)
    types = types_of(schema)
    is_number = name != "period" and "x-as" not in schema and types and "string" not in types
    if not text or is_number or is_converted(text, schema):
        return text
    found = readings(
        text, schema | ({"type": types.pop()} if len(types := types - {"null"}) == 1 else {}), today
    )
    if len(found) > 1:
        raise Invalid(f"{text!r} could be {' or '.join(map(as_text, found[:2]))}. Say which.")
    if not found and not (name == "email" and "@" in text):  # Several addresses are the tool's own matter.
        raise Invalid(f"{text!r} is not a clear {name}. Write it like {EXAMPLES[name]}.")
    return found[0] if found else text


def _read_date(text: str, schema: Json, today: date) -> str:
    if (day := parse_date(text, today)) is None:
        raise Invalid(
            f"{text!r} is not a clear date. Write it like {today.isoformat()}, or like 'last Monday'."
        )
    return day.strftime(schema["x-as"]) if "x-as" in schema else day.isoformat()


def _read_text(text: str, types: set[str]) -> Any:
    if types & {"number", "integer"} and (number := as_decimal(text)) is not None:
        return as_json_number(number)
    if "boolean" in types and text.strip().lower() in _BOOLEANS:
        return _BOOLEANS[text.strip().lower()]
    if types & {"array", "object"} and text.lstrip().startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text
    return text
