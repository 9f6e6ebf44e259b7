"""What the planner reads from a command: its traits, and the kinds of its arguments and outputs."""

import re
from functools import lru_cache

from command_agent.core.command import Command
from command_agent.core.numbers import read_number
from command_agent.core.schemas import types_of
from command_agent.core.values import Json
from command_agent.planning.builtin.phrasing import parse

FORMS_BY_KEY = {"rows": "table", "lines": "lines", "text": "text", "paths": "paths", "path": "file"}


@lru_cache(maxsize=1024)
def traits(command: Command) -> Json:
    """The notes that hold for all of a command's phrasings: those on a line of their own."""
    lines = () if command.learned else (text for text in command.phrasings if text.startswith("{@"))
    return {note: value for text in lines for note, value in parse(text).settings[0].items()}


@lru_cache(maxsize=4096)
def arguments_taking(command: Command, *kinds: str) -> list[str]:
    """The names of a command's arguments that take one of these kinds of term."""
    return [name for name, schema in command.parameters.items() if mark_kind(name, schema) in kinds]


def mark_kind(name: str, schema: Json, example: str = "") -> str:
    """The kind of term that a mark takes: by its argument's schema, else by the look of its example."""
    shape, data = schema.get("format"), _data_form(name, schema)
    columns = _item_format(schema) == "column"
    tests = {
        "quoted": example.startswith('"'),
        "option": "enum" in schema,
        "several": columns and " and " in example,
        "columns": columns,
        "cells": shape == "cell" and " or " in example,
        "column": shape == "column",
        "cell": shape == "cell",
        "date": shape == "date" or (not schema and re.fullmatch(r"\d{4}-\d\d-\d\d", example)),
        "url": shape == "uri" or example.startswith(("http://", "https://")),
        "folder": schema.get("x-exists") == "folder",
        "file": "x-exists" in schema,
        "pattern": example.startswith("*"),
        "ending": re.fullmatch(r"\.[a-z]+", example),
        "text" if data == "text" else "data": data,
        "path": shape == "path" or re.fullmatch(r"\S+\.[a-z]{2,4}", example),
        "number": types_of(schema) & {"number", "integer"}
        or (not types_of(schema) and read_number(example) is not None),
    }
    return next((kind for kind, fits in tests.items() if fits), "words")


def accepted_forms(name: str, schema: Json) -> tuple[str, ...]:
    """The forms of an earlier result that an argument takes, the best first."""
    form, types = _data_form(name, schema), types_of(schema)
    if form == "lines" and "string" in types:
        return "text", "lines"
    if form:
        return (form, "scalar") if form == "text" else (form,)
    if schema.get("x-exists") in ("file", "any"):
        return ("file",)
    return ("scalar",) if types & {"number", "integer"} or schema.get("format") == "date" else ()


def output_forms(command: Command, only: str | None = None) -> dict[str, str]:
    """The key under which a command gives each form of its result."""
    unstated: Json = {} if command.learned else {"result": {}}
    properties = command.output_schema.get("properties") or unstated
    forms: dict[str, str] = {}
    for key, schema in properties.items():
        form = _data_form(key, schema if isinstance(schema, dict) else {}) or FORMS_BY_KEY.get(key)
        single = len(properties) == 1 or key in ("result", "answer", only)
        if only in (None, key) and (form or single):
            forms.setdefault(form or "scalar", key)
    return forms


def _data_form(name: str, schema: Json) -> str | None:
    if schema.get("format") in ("table", "lines"):
        return str(schema["format"])
    return "paths" if _item_format(schema) == "path" else "text" if name == "text" else None


def _item_format(schema: Json) -> str | None:
    return items.get("format") if isinstance(items := schema.get("items"), dict) else None
