"""A command as one line for the planning model. Nothing in it is cut short."""

import json
import re
from collections.abc import Iterator
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, walk
from command_agent.core.request import name_words
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, as_text
from command_agent.execution.replies.shapes import Shape, describe

_SHORT_TYPES = {"string": "str", "integer": "int", "number": "num", "boolean": "bool", "object": "obj"}
_FORMATS = {"table": "rows", "lines": "lines", "cell": "str"}
_NAMED_FORMATS = ("date", "date-time", "time", "duration", "period", "email")
_DEEPEST = 4


def signature(command: Command, seen: Shape | None = None) -> str:
    """A command on one line. `seen` is the shape of its replies, which says more than an open schema."""
    writer = _Types(command.input_schema)
    required = command.input_schema.get("required", ())
    arguments = [writer.argument(name, s, name in required) for name, s in _for_planner(command).items()]
    outputs = _Types(command.output_schema).keys(command.output_schema, 0)
    if seen and (not outputs or "data" in command.output_schema["properties"] or outputs == "result"):
        record = seen.get("record", {})
        repeats = (
            {"results": {"`data` as a list": None}} if {"text", "data", "results"} <= record.keys() else {}
        )
        outputs = describe(seen | {"record": record | repeats} if repeats else seen)
    line = f"{command.name}({', '.join(arguments)}){outputs and f' -> {outputs}'}: "
    description = _one_line(command.description)
    if command.definition:
        description = f"{description} {_summary(command.definition)}"
    notes = "; ".join(_notes(command))
    return line + description + (f" [{notes}]" if notes else "")


def clip(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"


def words_of(text: str) -> set[str]:
    """The longer words, also inside names such as `skyId`, cut short so that their forms coincide."""
    stems = {word.removesuffix("s")[:6] for word in name_words(text) if len(word) > 2}
    return stems - {"the", "and", "for", "with"}


def is_called_a_code(schema: Json) -> bool:
    return bool(re.search(r"(?i)\b(id|code)\b", schema.get("description", "")))


def _for_planner(command: Command) -> dict[str, Json]:
    """The arguments, less those that hold a person's answer, which a model must not guess."""
    return {name: schema for name, schema in command.parameters.items() if not schema.get("x-asked")}


def _one_line(text: str) -> str:
    """The text on one line, without the lines that underline a docstring's headings."""
    return " ".join(re.sub(r"\s*\n\s*[-=]{3,}\s*\n", ": ", text).split())


def _summary(definition: Definition) -> str:
    calls = ", ".join(dict.fromkeys(step.run for step in walk(definition.steps) if step.run))
    example = next((text for text in definition.phrasings if len(text) <= 400), "")
    return f"(runs {calls})." + (f" As in: {_one_line(example)}" if example else "")


def _notes(command: Command) -> Iterator[str]:
    """The descriptions that say more than a name does: of arguments, and of outputs that are ids or codes."""
    outputs = command.output_schema.get("properties", {})
    codes = [(key, s) for key, s in outputs.items() if isinstance(s, dict) and is_called_a_code(s)]
    for name, schema in [*_described(_for_planner(command), ""), *codes]:
        text = _one_line(str(schema.get("description", ""))).rstrip(".")
        if words_of(text) - words_of(f"{command.name} {name}") or re.search(r"[\d\"']", text):
            yield f"{name}: {text}"


def _described(properties: Any, prefix: str) -> Iterator[tuple[str, Json]]:
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        if isinstance(schema, dict):
            yield prefix + name, schema
            inner = schema["items"] if isinstance(schema.get("items"), dict) else schema
            yield from _described(inner.get("properties"), f"{prefix}{name}.")


class _Types:
    """Writes the parts of one schema briefly, following its local references."""

    def __init__(self, root: Json) -> None:
        self._definitions = root.get("$defs") or root.get("definitions") or {}

    def argument(self, name: str, schema: Json, required: bool) -> str:
        default, kind = schema.get("default"), self.type(schema, 1)
        # Most arguments are text, and `rows` needs no label.
        text = f"{name}{'' if required else '?'}{'' if kind in ('str', '', name) else f':{kind}'}"
        if not default:
            return text
        spelled = as_text(default) if str(default).isalnum() else json.dumps(default, ensure_ascii=False)
        return f"{text}={spelled}"

    def type(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, dict):
            return ""
        schema = self._definitions.get(str(schema.get("$ref")).rpartition("/")[2], schema)
        if "const" in schema:
            return f"always {as_text(schema['const'])}"
        if values := schema.get("enum"):
            return "|".join(as_text(value) for value in values if value is not None)
        stated = str(schema.get("format"))
        if stated == "duration" and "x-as" in schema:
            return str(schema["x-as"])
        if kind := _FORMATS.get(stated, stated if stated in _NAMED_FORMATS else ""):
            return f"str|{kind}" if {"string", "array"} <= types_of(schema) and kind != "str" else kind
        if (choices := schema.get("anyOf") or schema.get("oneOf")) and depth <= _DEEPEST:
            return "|".join(filter(None, dict.fromkeys(self.type(choice, depth + 1) for choice in choices)))
        if schema.get("properties") and depth <= _DEEPEST:
            return f"{{{self.keys(schema, depth)}}}"
        item = self.type(schema.get("items"), depth + 1) if depth <= _DEEPEST else ""
        names = sorted(types_of(schema) - {"null"})
        return "|".join(f"[{item}]" if name == "array" else _SHORT_TYPES.get(name, name) for name in names)

    def keys(self, schema: Json, depth: int) -> str:
        """An object's keys. In an output, only a list or an object has its type said."""
        kinds = {name: self.type(part, depth + 1) for name, part in schema.get("properties", {}).items()}
        plain = ("", "str", *(("num", "int", "bool") if depth == 0 else ()))
        return ", ".join(name if kind in (*plain, name) else f"{name}:{kind}" for name, kind in kinds.items())
