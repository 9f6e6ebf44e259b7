"""What one step hands to the next, and which columns it has."""

from dataclasses import dataclass, field, replace
from typing import Any

from command_agent.core.command import Command
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, Table
from command_agent.planning.builtin.clauses import Call, Unfit
from command_agent.planning.builtin.readings import Reading, columns_of, data_kind, mark_kind

_BY_KEY = {"rows": "table", "lines": "lines", "text": "text", "paths": "paths", "path": "file"}


@dataclass(frozen=True)
class Value:
    """Attributes:
    forms: How to refer to it as a "table", "lines", "text", "paths", "file" or "scalar".
    columns: What each column holds: "numbers", "dates" or "text".
    origin: The file that it was read from.
    computed: The column that a summary made, and the arguments that made it.
    """

    forms: dict[str, Any]
    columns: dict[str, str] = field(default_factory=dict)
    origin: Reading | None = None
    computed: tuple[str, tuple[Any, ...]] | None = None


def forms_of(step_id: str, command: Command, gives: str | None = None) -> dict[str, Any]:
    """The forms of a step's output, by its schema or the usual names."""
    properties = command.output_schema.get("properties") or {"result": {}}
    forms: dict[str, Any] = {}
    for key, schema in properties.items():
        kind = data_kind(key, schema) or _BY_KEY.get(key)
        single = len(properties) == 1 or key in ("result", "answer")
        if gives in (None, key) and (kind or single or gives):
            forms.setdefault(kind or "scalar", f"{{{{ {step_id}.{key} }}}}")
    return forms or {"record": f"{{{{ {step_id} }}}}"}


def earlier_value(step_id: str, output: Any, tables: dict[str, Table]) -> Value:
    """The output of a step that has run."""
    forms, columns = {}, {}
    for key, part in output.items() if isinstance(output, dict) else ():
        table = tables.get(f"{step_id}.{key}")
        kind = "table" if table is not None else _BY_KEY.get(key)
        columns = columns if table is None else columns_of(table)
        if kind or (key in ("result", "answer") and not isinstance(part, dict | list)):
            forms[kind or "scalar"] = f"{{{{ {step_id}.{key} }}}}"
    return Value(forms, columns)


def settle_columns(call: Call, value: Value, before: Call | None) -> None:
    """Check the columns that a call names against the table it gets, and supply one that is implied."""
    parameters = call.command.parameters
    kinds = {name: mark_kind(name, schema, "") for name, schema in parameters.items()}
    cell = next((call.values[n] for n, kind in kinds.items() if kind == "cell" and n in call.values), None)
    implied = {"number": "numbers", "date": "dates", "period": "dates"}.get(cell.kind if cell else "")
    holds = call.notes.get("@holds", implied)
    for name in (name for name, kind in kinds.items() if kind in ("column", "columns")):
        reading = call.values.get(name)
        if reading is None and name not in call.command.input_schema.get("required", ()):
            continue
        if kinds[name] == "column" and (reading is None or reading.kind == "missing"):
            same = before.values.get(name) if before and implied and before.command is call.command else None
            fitting = [c for c, held in value.columns.items() if held == holds or len(value.columns) == 1]
            if same and value.columns.get(same.value) == holds:
                fitting = [same.value]
            # "Over 200" can only be about the one numeric column. "Is one" may be about anything.
            vague = implied == "numbers" and any(r.value in ("=", "!=") for r in call.values.values())
            reading = Reading("column", fitting[0]) if len(fitting) == 1 and not vague else None
        elif reading and reading.kind == "computed":
            made, arguments = value.computed or ("", ())
            meant = reading.value in arguments or (reading.value == "sum" and "count" in arguments)
            reading = Reading("column", made) if meant else None
        if reading is None or reading.kind == "missing":
            raise Unfit(f"It does not say which column {call.command.name} is to use.")
        for column in reading.value if kinds[name] == "columns" else [reading.value]:
            if column not in value.columns:
                raise Unfit(f"There is no column {column!r} at that point.")
            if kinds[name] == "column" and holds not in (None, value.columns[column]):
                raise Unfit(f"The column {column!r} does not hold {holds}.")
        call.values[name] = reading


def result_of(call: Call, step_id: str, given: Value) -> Value:
    """A step's output. `@leaves` and `@adds` tell what it does to the columns."""
    value = replace(given, forms=forms_of(step_id, call.command, call.notes.get("@gives")))
    if "@adds" in call.notes:
        value = replace(value, columns=value.columns | {call.values[call.notes["@adds"]].value: "numbers"})
    if "@leaves" not in call.notes:
        return value
    names: list[str] = []
    for word in call.notes["@leaves"].split():
        named = call.values[word].value if word in call.values else word
        names += named if isinstance(named, tuple) else [named]
    arguments = tuple(reading.value for reading in call.values.values())
    computed = (names[-1], arguments) if "@summary" in call.notes else given.computed
    return replace(
        value, columns={name: given.columns.get(name, "numbers") for name in names}, computed=computed
    )


def accepted_forms(name: str, schema: Json) -> tuple[str, ...]:
    """The forms that an argument takes from an earlier step, the best first."""
    kind, types = data_kind(name, schema), types_of(schema)
    if kind == "lines" and "string" in types:
        return "text", "lines"
    if kind:
        return (kind, "scalar") if kind == "text" else (kind,)
    if schema.get("x-exists") in ("file", "any"):
        return ("file",)
    return ("scalar",) if types & {"number", "integer"} or schema.get("format") == "date" else ()
