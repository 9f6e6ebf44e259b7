"""A command as one line for the planning model."""

import json
import re
from collections.abc import Iterator
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, as_text

_SHORT_TYPES = {"string": "str", "integer": "int", "number": "num", "boolean": "bool", "object": "obj"}
_FORMATS = {"table": "rows", "lines": "lines", "date": "date", "cell": "str"}
_MOST_CHOICES = 16
_MOST_OPTIONAL = 12
_MOST_KEYS = 16
_DEEPEST = 2
_NOTE_CHARACTERS = 360


def signature(command: Command, *, detailed: bool) -> str:
    """With `detailed`, it has the whole description and a note on each argument."""
    required = command.input_schema.get("required", ())
    optional = [name for name in command.parameters if name not in required]
    shown = {name: s for name, s in command.parameters.items() if name not in optional[_MOST_OPTIONAL:]}
    arguments = [_argument(name, schema, name in required) for name, schema in shown.items()]
    arguments += [f"{name}?" for name in optional[_MOST_OPTIONAL:]] if detailed else []
    outputs = _keys(command.output_schema, 0) if command.output_schema.get("properties") else ""
    line = f"{command.name}({', '.join(arguments)}){outputs and f' -> {outputs}'}: "
    if command.definition:
        calls = ", ".join(step.run for step in walk(command.definition.steps) if step.run)
        example = f" As in: {clip(command.phrasings[0], 200)}" if command.phrasings else ""
        return f"{line}{clip(command.description, 160)} (runs {clip(calls, 120)}).{example}"
    if not detailed:
        return line + clip(re.split(r"(?<=[a-z)]{2}\.)\s", command.description)[0], 140)
    notes = "; ".join(_notes(command, sorted(shown, key=lambda name: name not in required)))
    return line + clip(command.description, 400) + (f" [{notes}]" if notes else "")


def _notes(command: Command, names: list[str]) -> Iterator[str]:
    """The descriptions that add something: of arguments, and of outputs that are codes under another name."""
    outputs = command.output_schema.get("properties", {})
    codes = [(k, s) for k, s in outputs.items() if isinstance(s, dict) and is_called_a_code(s)]
    room, known = _NOTE_CHARACTERS, words_of(f"{command.name} {command.description}")
    seen = set(known)
    for name, schema in [*((name, command.parameters[name]) for name in names), *codes[:2]]:
        words = words_of(schema.get("description", "")) - words_of(name)
        note = f"{name}: {clip(schema.get('description', ''), 130).rstrip('.')}"
        if len(words - known) > 1 and words - seen and len(note) <= room:
            room, seen = room - len(note), seen | words
            yield note


def clip(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"


def words_of(text: str) -> set[str]:
    """The longer words, also inside names such as `skyId`, cut short so that their forms coincide."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {word.removesuffix("s")[:6] for word in words if len(word) > 2} - {"the", "and", "for", "with"}


def _argument(name: str, schema: Json, required: bool) -> str:
    default = schema.get("default")
    kind = _type(schema, 1)
    # Most arguments are text, and `rows` needs no label.
    text = f"{name}{'' if required else '?'}{'' if kind in ('str', '', name) else f':{kind}'}"
    if not default:
        return text
    spelled = as_text(default) if str(default).isalnum() else json.dumps(default, ensure_ascii=False)
    return f"{text}={clip(spelled, 30)}"


def _type(schema: Any, depth: int) -> str:
    if not isinstance(schema, dict):
        return ""
    if values := schema.get("enum"):
        shown = [clip(as_text(value), 40) for value in values if value is not None]
        return "|".join(shown[:_MOST_CHOICES] + ["…"] * (len(shown) > _MOST_CHOICES))
    if kind := _FORMATS.get(str(schema.get("format"))):
        return f"str|{kind}" if {"string", "array"} <= types_of(schema) else kind
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(filter(None, dict.fromkeys(_type(choice, depth) for choice in choices)))
    if schema.get("properties") and depth <= _DEEPEST:
        return f"{{{_keys(schema, depth)}}}"
    names = sorted(types_of(schema) - {"null"})
    return "|".join(
        f"[{_type(schema.get('items'), depth)}]" if name == "array" else _SHORT_TYPES.get(name, name)
        for name in names
    )


def _keys(schema: Json, depth: int) -> str:
    """In an output, only a list or an object needs its type said."""
    properties = schema["properties"]
    # Of a long list, the keys that other commands take come first.
    names = sorted(properties, key=lambda name: len(properties) > _MOST_KEYS and not is_handle(name))
    kinds = {name: _type(properties[name], depth + 1) for name in names[:_MOST_KEYS]}
    plain = ("", "str", *(("num", "int", "bool") if depth == 0 else ()))
    keys = [name if kind in (*plain, name) else f"{name}:{kind}" for name, kind in kinds.items()]
    return ", ".join(keys + ["…"] * (len(names) > _MOST_KEYS))


def is_called_a_code(schema: Json) -> bool:
    return bool(re.search(r"(?i)\b(id|code)\b", schema.get("description", "")))


def is_handle(name: str) -> bool:
    """Whether a key sounds like what names a thing to a service: `artistId`, `short_name`."""
    return bool(re.search(r"(?i:(^|_)(id|code|key|slug)|name|url)$|[a-z]I[dD]$", name))
