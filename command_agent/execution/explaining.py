"""What an argument's value stands for: the record that an id came from, or a date's weekday."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from command_agent.core.definition import Step, walk
from command_agent.core.expressions import expressions_in, variables_in
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, abridge, as_text
from command_agent.execution.scope import Scope

MOST_FIELDS = 6
MOST_SEARCHED = 5_000

_DATE = lazy_compile(r"(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d[\d:.+Z-]*)?")
_ID = lazy_compile(r"\S{1,100}")
_ID_NAME = lazy_compile(r"(?i:(?:^|[_ -])(?:u?u?id|key|number|ref)s?)$|[a-z]I[dD]s?$")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def explain(step: Step, scope: Scope, arguments: Json) -> dict[str, str]:
    """A note on each argument that has one. Secrets are masked."""
    records = records_behind(step, scope, arguments)
    notes = {name: ", ".join(map(": ".join, fields.items())) for name, fields in records.items()}
    return notes | {name: day for name, value in arguments.items() if (day := _weekday(value))}


def records_behind(step: Step, scope: Scope, arguments: Json) -> dict[str, dict[str, str]]:
    """By argument, some fields of the record that its value came from. Each record is given once."""
    records: dict[str, dict[str, str]] = {}
    for name, value in arguments.items():
        is_id = type(value) in (str, int) and _ID.fullmatch(str(value)) and not _weekday(value)
        if is_id and name in step.arguments:
            record = _record_of(str(value), name, step.arguments[name], scope) or {}
            if (
                fields := _summary(scope.run.secrets.mask(record), arguments)
            ) and fields not in records.values():
                records[name] = fields
    return records


def _weekday(value: Any) -> str:
    if isinstance(value, str) and (found := _DATE.fullmatch(value)):
        with suppress(ValueError):
            return _WEEKDAYS[date.fromisoformat(found[1]).weekday()]
    return ""


def _record_of(value: str, name: str, template: Any, scope: Scope) -> Json | None:
    """The record that the expression reads the value from, else the only one upstream with that id."""
    for use in (use for expression in expressions_in(template) for use in expression.uses()):
        if use.keys and use.keys[-1] not in ("result", "data", "text"):
            with suppress(LookupError, TypeError):
                parent = scope.variables[use.variable]
                for key in use.keys[:-1]:
                    parent = parent[key]
                if isinstance(parent, dict) and len(parent) > 1 and str(parent[use.keys[-1]]) == value:
                    return parent
    if not _ID_NAME.search(name):
        return None
    found = {
        as_text(record): record
        for variable in _upstream(template, scope)
        for record in _records(scope.variables.get(variable))
        if len(record) > 1
        and any(_ID_NAME.search(k) and type(v) in (str, int) and str(v) == value for k, v in record.items())
    }
    return next(iter(found.values())) if len(found) == 1 else None


def _upstream(template: Any, scope: Scope) -> set[str]:
    """The variables that a value draws on, directly or through other steps. A search ends the trail."""
    plan, sources = scope.run.plan, dict[str, set[str]]()
    for step in (step for definition in plan.definitions for step in walk(definition.steps)):
        if step.for_each is not None:
            sources.setdefault(step.item, set()).update(variables_in(step.for_each))
        if not step.run or plan.commands[step.run].pure:
            sources.setdefault(step.id, set()).update(variables_in([step.arguments, step.for_each]))
    found, pending = set[str](), variables_in(template)
    while pending:
        found |= pending
        pending = {name for known in pending for name in sources.get(known, ())} - found
    return found - {"secrets"}


def _records(value: Any, depth: int = 0) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    for part in parts if depth < 4 and len(parts) <= MOST_SEARCHED else ():
        if isinstance(part, dict | list):
            yield from _records(part, depth + 1)


def _summary(record: Json, arguments: Json) -> dict[str, str]:
    """Its plain fields that the arguments do not show already. Other ids come last."""
    shown = {str(value) for value in arguments.values() if isinstance(value, str | int | float)}
    fields = [
        (key, " ".join(str(value).split()))
        for key, value in record.items()
        if isinstance(value, str | int | float) and str(value).strip() and str(value) not in shown
    ]
    fields.sort(key=lambda field: bool(_ID_NAME.search(field[0])))
    return {
        " ".join(abridge(key, 30).split()): (text if len(text) <= 60 else f"{text[:59]}…")
        + (f" ({day})" if (day := _weekday(text)) else "")
        for key, text in fields[:MOST_FIELDS]
    }
