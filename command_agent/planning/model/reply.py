"""The form of the planning model's reply, and the plan that it stands for."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from command_agent.core.definition import Definition, file_schema
from command_agent.core.documents import check_document, check_size
from command_agent.core.errors import Invalid
from command_agent.core.expressions import as_template
from command_agent.core.numbers import read_number
from command_agent.core.schemas import convert
from command_agent.core.task import Task
from command_agent.core.values import Json, as_text
from command_agent.language.marks import marked_names
from command_agent.models.replies import read_object, schema_error
from command_agent.planning.model.signatures import clip

ACTIONS = ["plan", "decline", "ask", "partial", "preview", "find"]
MAX_PHRASINGS = 12

_MOST_FAULTS = 20
_TEXT = {"type": "string"}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array"}
# The keywords of an input, by the `kind` that the model names.
_KINDS: dict[str, Json] = {
    "text": {},
    "number": {"type": "number"},
    **{name: {"type": "string", "format": name} for name in ("date", "time", "date-time", "email")},
    "period": {"type": "object", "format": "period"},
    **{unit: {"type": "number", "format": "duration", "x-as": unit} for unit in ("minutes", "hours", "days")},
}


def _record(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


# Strict mode has no objects with free keys, so arguments travel as JSON inside a string. Code has
# a field of its own, or it would be escaped twice.
_VALUE = {"anyOf": [_TEXT, {"type": "number"}, _list_of(_TEXT)]}
_CHOICE = _record(value=_TEXT, words=_list_of(_TEXT))
SCHEMA = _record(
    action={"type": "string", "enum": ACTIONS},
    message=_TEXT,
    inputs=_list_of(
        _record(name=_TEXT, description=_TEXT, kind=_TEXT, value=_VALUE, choices=_list_of(_CHOICE))
    ),
    steps=_list_of(_record(id=_TEXT, run=_TEXT, **{"with": _TEXT}, code=_TEXT, extra=_TEXT)),
    outputs=_list_of(_record(name=_TEXT, value=_TEXT)),
    name=_TEXT,
    description=_TEXT,
    phrasings=_list_of(_TEXT),
)

# All that a reply must hold. A model that is not constrained leaves out what is empty.
_CHOICES = _list_of({"type": "object", "properties": {"words": _list_of(_TEXT)}, "required": ["value"]})
_NAMED_VALUES = _list_of(
    {
        "type": "object",
        "properties": {"name": _TEXT, "choices": _CHOICES | {"type": ["array", "null"]}},
        "required": ["name", "value"],
    }
)
_ESSENTIALS = {
    "properties": SCHEMA["properties"]
    | {"inputs": _NAMED_VALUES, "outputs": _NAMED_VALUES, "steps": _list_of({"type": "object"})},
    "required": ["action"],
}
_BLANK = {name: "" if field == _TEXT else [] for name, field in SCHEMA["properties"].items()}


def read_reply(text: str) -> Json:
    """The reply with all its fields, or `Invalid`."""
    reply = {key: value for key, value in read_object(text).items() if value is not None}
    if fault := schema_error(reply, _ESSENTIALS):
        raise Invalid(fault)
    reply = _BLANK | reply
    if reply["action"] in ("ask", "preview", "find") and not reply["message"].strip():
        raise Invalid(f"{reply['action']} needs a `message`")
    return reply


def refuse(faults: Sequence[str]) -> None:
    """Raises `Invalid` with a line for each fault, if there are any."""
    if faults:
        lines = [clip(fault, 600).rstrip(".") for fault in dict.fromkeys(faults)][:_MOST_FAULTS]
        raise Invalid("\n".join(f"- {line}." for line in lines))


def as_plan(reply: Json, task: Task) -> Definition:
    """The plan that a reply stands for. It cannot give a new value to a variable that exists."""
    inputs, steps, faults = {}, [], []
    for name, entry in _by_name(reply["inputs"], "input").items():
        if name not in task.inputs and name not in task.variables:
            inputs[name] = _as_input(entry)
        elif name not in task.inputs and not _is_restated(entry, task.variables[name], task):
            faults.append(f"{name!r} exists already. Use it undeclared, or give the new value another name")
    variables = {*task.inputs, *task.variables, *inputs, "today", "now", "last_run"}
    for sent in reply["steps"]:
        try:
            steps.append(step := _as_step(sent, variables))
            check_size(step)
            check_document({"steps": [step]}, file_schema())
        except Invalid as error:
            faults.append(f"step {sent.get('id')!r}: {str(error).removeprefix('steps.0').lstrip('.: ')}")
        variables.add(str(sent.get("id")))
    refuse(faults)
    # An input that the request does not say gets its value as a default, so a phrasing need not mark it.
    said = set(inputs) & set().union(*map(marked_names, reply["phrasings"]))
    phrasings = [text for text in reply["phrasings"] if marked_names(text) >= (said or set(inputs))]
    document = {
        "name": "-".join(re.findall(r"[a-z0-9]+", reply["name"].lower()))[:60].rstrip("-"),
        "description": " ".join(reply["description"].split()),
        "phrasings": phrasings[:MAX_PHRASINGS],
        "inputs": inputs,
        "outputs": {name: entry["value"] for name, entry in _by_name(reply["outputs"], "output").items()},
    }
    return Definition.from_dict({key: part for key, part in document.items() if part} | {"steps": steps})


def _by_name(entries: list[Json], noun: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for entry in entries:
        if found.setdefault(entry["name"], entry) is not entry:
            raise Invalid(f"there are two {noun}s named {entry['name']!r}")
    return found


def _as_input(entry: Json) -> Json:
    value, kind = entry["value"], _KINDS.get(str(entry.get("kind")), {})
    described = {"type": _TYPES.get(type(value)), "description": entry.get("description")}
    if choices := entry.get("choices"):
        words = {as_text(choice["value"]): choice["words"] for choice in choices if choice.get("words")}
        kind = {"type": "string", "enum": [as_text(choice["value"]) for choice in choices], "x-words": words}
        value = value if isinstance(value, list) else as_text(value)
    elif entry.get("kind") == "number" and isinstance(value, str):
        value = value if (number := read_number(value)) is None else number  # $7, 10,000, thirty-five
    if kind and isinstance(value, list):
        kind = {"type": "array", "items": kind}
    return {key: part for key, part in (described | kind).items() if part} | {"value": value}


def _is_restated(entry: Json, value: Any, task: Task) -> bool:
    """Whether a later round declares an input just as an earlier one did, before it was converted."""
    try:
        return as_text(convert(entry["value"], _as_input(entry), task.now.date())) == as_text(value)
    except Invalid:
        return False


def _as_step(sent: Any, variables: set[str]) -> Any:
    if not isinstance(sent, dict):
        return sent
    step: Json = sent | _embedded(sent, "extra") | {"with": _embedded(sent, "with"), "extra": None}
    variables = variables | ({str(step.get("as", "item"))} if step.get("for_each") else set())
    variables |= {str(step.get("id"))} if step.get("repeat") else set()
    code = step.pop("code", None) or (step.get("run") == "python.compute" and step["with"].get("code"))
    if code and isinstance(code, str):
        step["run"] = step.get("run") or "python.compute"
        step["with"] = step["with"] | _code_arguments(code, step["with"].get("values", {}), variables)
    if isinstance(inner := step.get("steps"), list):
        ids = [str(part.get("id")) if isinstance(part, dict) else "" for part in inner]
        step["steps"] = [_as_step(part, variables.union(ids[:at])) for at, part in enumerate(inner)]
    step["list"] = True if step.get("list") == {} else step.get("list")
    return {key: part for key, part in step.items() if part or (key, part) == ("for_each", [])}


def _code_arguments(code: str, values: Any, variables: set[str]) -> Json:
    """A code step's arguments. The variables that it reads become `values`, so the data flow shows."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):  # The checks say so.
        nodes = []
    # A step may be named `sorted`, and must not hide the function.
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = (node for node in nodes if isinstance(node, ast.Name) and node not in called)
    read = sorted({name.id for name in names if isinstance(name.ctx, ast.Load)} & variables)
    if isinstance(values, dict):
        values = {name: as_template(name) for name in read} | values
    return {"code": code} | ({"values": values} if values else {})


def _embedded(step: Json, key: str) -> Json:
    value = step.get(key) or {}
    try:
        value = json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise Invalid(f"`{key}` is not valid JSON: {error}") from None
    if not isinstance(value, dict | None):
        raise Invalid(f"`{key}` must be a JSON object")
    return value or {}
