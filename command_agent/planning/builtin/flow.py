"""What one step hands to the next, and which columns it has."""

from dataclasses import field, replace
from typing import Any

from command_agent.commands.files.kinds import suffix_of
from command_agent.core.frozen import frozen
from command_agent.core.values import Table
from command_agent.planning.builtin.clauses import NoPlan, PlannedCall, refuse_if
from command_agent.planning.builtin.contents import column_types
from command_agent.planning.builtin.phrasing import WORDS
from command_agent.planning.builtin.schemas import FORMS_BY_KEY, arguments_taking, output_forms
from command_agent.planning.builtin.terms import Term

_COMPARED_WITH = {"number": "numbers", "date": "dates", "period": "dates"}
_YEARS = range(1900, 2100)


@frozen
class StepResult:
    """A step's result, as the planner knows it before anything runs.

    Attributes:
        forms: How to refer to it as a "table", "lines", "text", "paths", "file", "scalar" or "record".
        columns: What each column holds: "numbers", "dates", "ids" or "text".
        origin: The file that it was read from.
        summary: The column that a summary made, and the arguments that made it.
    """

    forms: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    origin: Term | None = None
    summary: tuple[str, tuple[Any, ...]] | None = None

    @property
    def condensed(self) -> bool:
        return self.summary is not None or "scalar" in self.forms


def reference(*keys: str) -> str:
    return f"{{{{ {'.'.join(keys)} }}}}"


def ending(path: Term | None) -> str:
    return suffix_of(path.value) if path else ""


def earlier_value(step_id: str, output: Any, tables: dict[str, Table]) -> StepResult:
    """The output of a step that has run."""
    forms, columns = {}, {}
    for key, part in output.items() if isinstance(output, dict) else ():
        if (table := tables.get(f"{step_id}.{key}")) is not None:
            forms["table"], columns = reference(step_id, key), column_types(table)
        elif key in FORMS_BY_KEY or (key in ("result", "answer") and not isinstance(part, dict | list)):
            forms[FORMS_BY_KEY.get(key, "scalar")] = reference(step_id, key)
    return StepResult(forms, columns)


def result_of(call: PlannedCall, step_id: str, given: StepResult) -> StepResult:
    """A step's output. `@leaves` and `@adds` tell what it does to the columns."""
    keys = output_forms(call.command, call.notes.get("@gives"))
    forms = {form: reference(step_id, key) for form, key in keys.items()} or {"record": reference(step_id)}
    columns, summary = given.columns, given.summary
    if added := call.known.get(call.notes.get("@adds", "")):
        columns = columns | {added: "numbers"}
    if "@leaves" in call.notes:
        named = [call.known.get(word, word) for word in call.notes["@leaves"].split()]
        names = [name for one in named for name in (one if isinstance(one, tuple) else [one])]
        columns = {name: columns.get(name, "numbers") for name in names}
        summary = (names[-1], tuple(call.known.values())) if "@summary" in call.notes else summary
    return replace(given, forms=forms, columns=columns, summary=summary)


def check_columns(call: PlannedCall, value: StepResult, before: PlannedCall | None) -> None:
    """Check the columns that a call names against the table it gets, and supply one that is implied."""
    cells = [call.values[name].kind for name in arguments_taking(call.command, "cell") if name in call.values]
    holds = call.notes.get("@holds") or _COMPARED_WITH.get(cells[0] if cells else "")
    required = call.command.input_schema.get("required", ())
    for name in arguments_taking(call.command, "column"):
        if name in call.values or name in required:
            if name not in call.known:
                call.values[name] = _implied_column(call, name, value, holds, before)
            elif call.values[name].kind == "computed":
                call.values[name] = _summary_column(call.known[name], value)
            column = call.known[name]
            refuse_if(column not in value.columns, f"There is no column {column!r} at that point.")
            held = (value.columns[column], "dates" if column.lower() == "year" else None)
            picks_row = held[0] == "ids" and {"=", "!="} & {*map(str, call.known.values())}
            unfit = holds and holds not in held and not picks_row
            call.object_if(unfit, f"{column!r} does not hold {holds}.", column)
            unranked = "@ranks" in call.notes and (held[0] == "text" or column.lower() in WORDS["places"])
            call.object_if(unranked, f"It is not clear which end of {column!r} is the top.", column)
            zero = "@nil" in call.notes and held[0] == "numbers"
            call.object_if(zero, f"It may mean that {column!r} is blank, or that it is 0.", column)
            counted = call.values[name].kind == "plural"
            call.object_if(counted, f"It may mean a number of rows, or the total of {column!r}.", column)
    for name in arguments_taking(call.command, "columns"):
        for column in call.known.get(name, ()):
            refuse_if(column not in value.columns, f"There is no column {column!r} at that point.")


def _implied_column(
    call: PlannedCall, name: str, value: StepResult, holds: str | None, before: PlannedCall | None
) -> Term:
    """The only column of the right kind, or that of the condition before: "over 5 and under 10"."""
    fitting = [column for column, held in value.columns.items() if held == holds or len(value.columns) == 1]
    hinted = ([c for c in fitting if word in c.lower()] for word in call.notes.get("@about", "").split())
    fitting = next(filter(None, hinted), fitting)
    if "@follows" in call.notes and before and before.tests and before.known.get(name) in fitting:
        fitting = [before.known[name]]
    years = (term.value in _YEARS for term in call.values.values() if term.kind == "number")
    refuse_if(
        "dates" in value.columns.values() and any(years), "That may be a year. Give a date or a column."
    )
    # "Over 200" can only be about a column of numbers. "Is one" may be about anything.
    if len(fitting) != 1 or (holds == "numbers" and {"=", "!="} & {*call.known.values()}):
        raise NoPlan("It does not say which column to use.")
    return Term("column", fitting[0])


def _summary_column(function: str, value: StepResult) -> Term:
    column, arguments = value.summary or ("", ())
    meant = function in arguments or (function == "sum" and "count" in arguments)
    refuse_if(not meant, f"No step has worked out a {function} yet.")
    return Term("column", column)
