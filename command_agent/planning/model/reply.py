"""The form of the planning model's reply, and the plan that it stands for."""

import json
import re
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.task import MARK, Task
from command_agent.core.values import Json, as_text
from command_agent.models.replies import misfit, read_object

ACTIONS = ["plan", "decline", "ask", "partial", "preview", "find"]
MAX_PHRASINGS = 5

_TEXT = {"type": "string"}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array"}


def _record(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


# Strict mode has no objects with free keys, so arguments travel as JSON inside a string.
_VALUE = {"anyOf": [_TEXT, {"type": "number"}, _list_of(_TEXT)]}
SCHEMA = _record(
    action={"type": "string", "enum": ACTIONS},
    message=_TEXT,
    inputs=_list_of(_record(name=_TEXT, description=_TEXT, value=_VALUE)),
    steps=_list_of(_record(id=_TEXT, run=_TEXT, **{"with": _TEXT}, extra=_TEXT)),
    outputs=_list_of(_record(name=_TEXT, value=_TEXT)),
    name=_TEXT,
    description=_TEXT,
    phrasings=_list_of(_TEXT),
)

# All that a reply must hold. A model that is not constrained leaves out what is empty.
_NAMED_VALUES = _list_of({"type": "object", "properties": {"name": _TEXT}, "required": ["name", "value"]})
_ESSENTIALS = {
    "properties": SCHEMA["properties"]
    | {"inputs": _NAMED_VALUES, "outputs": _NAMED_VALUES, "steps": _list_of({"type": "object"})},
    "required": ["action"],
}
_BLANK = {name: "" if field == _TEXT else [] for name, field in SCHEMA["properties"].items()}


def read_reply(text: str) -> Json:
    """The reply with all its fields, or `Invalid`."""
    reply = {key: value for key, value in read_object(text).items() if value is not None}
    if fault := misfit(reply, _ESSENTIALS):
        raise Invalid(fault)
    reply = _BLANK | reply
    if reply["action"] in ("ask", "preview", "find") and not reply["message"].strip():
        raise Invalid(f"{reply['action']} needs a `message`")
    return reply


def as_plan(reply: Json, task: Task) -> Definition:
    """A reply cannot give another value to a variable that exists already."""
    inputs = {}
    for name, entry in _by_name(reply["inputs"], "input").items():
        if name not in task.inputs and name not in task.variables:
            inputs[name] = _as_input(entry)
        elif name not in task.inputs and as_text(entry["value"]) != as_text(task.variables[name]):
            raise Invalid(f"{name!r} exists already. Use it undeclared, or give the new value another name")
    document = {
        "name": "-".join(re.findall(r"[a-z0-9]+", reply["name"].lower()))[:60].rstrip("-"),
        "description": " ".join(reply["description"].split()),
        "phrasings": [text for text in reply["phrasings"] if _marks(text) >= set(inputs)][:MAX_PHRASINGS],
        "inputs": inputs,
        "outputs": {name: entry["value"] for name, entry in _by_name(reply["outputs"], "output").items()},
    }
    steps = [_as_step(step) for step in reply["steps"]]
    return Definition.from_dict({key: part for key, part in document.items() if part} | {"steps": steps})


def _by_name(entries: list[Json], noun: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for entry in entries:
        if found.setdefault(entry["name"], entry) is not entry:
            raise Invalid(f"there are two {noun}s named {entry['name']!r}")
    return found


def _as_input(entry: Json) -> Json:
    described = {"type": _TYPES.get(type(entry["value"])), "description": entry.get("description")}
    return {key: part for key, part in described.items() if part} | {"value": entry["value"]}


def _marks(phrasing: str) -> set[str]:
    return {name for _, name in MARK.findall(phrasing)}


def _as_step(sent: Any) -> Any:
    if not isinstance(sent, dict):
        return sent
    step = sent | _embedded(sent, "extra") | {"with": _embedded(sent, "with"), "extra": None}
    if isinstance(inner := step.get("steps"), list):
        step["steps"] = [_as_step(part) for part in inner]
    return {key: part for key, part in step.items() if part or (key, part) == ("for_each", [])}


def _embedded(step: Json, key: str) -> Json:
    value = step.get(key) or {}
    try:
        value = json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise Invalid(f"`{key}` of step {step.get('id')!r} is not valid JSON: {error}") from None
    if not isinstance(value, dict | None):
        raise Invalid(f"`{key}` of step {step.get('id')!r} must be a JSON object")
    return value or {}
