"""From a table's rows to a command's checked inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from command_agent.batch.dates import Dates
from command_agent.batch.identity import Key, default_digests, definition_digest, digest, key_of, normal_paths
from command_agent.commands.tables.frame import Frame, cell_text, is_blank
from command_agent.commands.tables.numbers import UnclearMark, read_amount, read_numbers
from command_agent.core.command import Command
from command_agent.core.errors import Ambiguous, Failed, Invalid, suggest
from command_agent.core.schemas import check_names, conform, split_lists, types_of
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json, abridge, as_json_number
from command_agent.execution.answers import answer_to
from command_agent.execution.binding import note_secrets
from command_agent.execution.context import CallContext
from command_agent.execution.executor import CommandExecutor, new_task
from command_agent.execution.faults import as_agent_error
from command_agent.execution.run import Run
from command_agent.journal.record import Policy, Record

MAX_ROWS = 100_000


@dataclass(kw_only=True)
class Row:
    """One row of the table, as inputs of the command.

    Attributes:
        number: Counts from the first row under the header.
        shown: The inputs with secrets masked.
        digests: A digest of each shown input, by which the row is known again wherever it has moved.
        columns: The inputs that the table or the command line fills, even if this row leaves them blank,
            each with a digest of how the command defines it.
        respelled: For other spellings of its paths, which an earlier version may have stored, the digest of
            each and the one that stands for it now.
    """

    number: int
    inputs: Json
    shown: Json
    digests: dict[str, str]
    columns: dict[str, str]
    fault: str | None
    respelled: dict[str, str]


def read_table(executor: CommandExecutor, path: str, sheet: str | None) -> Frame:
    """Read the table without journaling it, because a column may hold passwords."""
    output: Json = {}

    def read(run: Run) -> None:
        reader = run.registry.require("table.read").call
        assert reader is not None
        context = CallContext(run)
        arguments: Json = {"path": path, "sheet": sheet}
        while not output:
            try:
                with context.current(), as_agent_error():
                    output.update(reader(arguments))
            except Ambiguous as doubt:
                arguments |= answer_to(doubt, arguments, context)

    result = executor.start(Record(task=new_task(), policy=Policy(dry=True)), read)
    if result.status == "failed":
        raise Invalid(str(result.error))
    result.check()
    if len(output["rows"]) > MAX_ROWS:
        raise Invalid(f"{path} is over the limit of {MAX_ROWS:,} rows for a batch. Split it.")
    return Frame.of(output["rows"])


def read_rows(
    table: Frame,
    command: Command,
    paths: set[str],
    common: Json,
    dates: Dates,
    known: Secrets,
    warn: Callable[[str], None],
) -> list[Row]:
    """The table's rows as inputs. A fault of the whole table is raised; that of a row is set on it."""
    check_names(set(common), command.input_schema | {"required": []})
    if not table:
        return []
    try:
        columns = _match_columns(table, command, common, warn)
        cells = {name: _cells(table, at, command.parameters.get(name, {})) for name, at in columns.items()}
    except Failed as error:
        raise Invalid(str(error)) from None
    names = sorted({*columns, *common, *dates.defaults})
    rows, filled = [], {name: definition_digest(name, command, known) for name in names}
    for index in range(len(table)):
        given = {name: column[index] for name, column in cells.items() if not is_blank(column[index])}
        rows.append(_row(index + 1, common | given, filled, command, paths, dates, known))
    _check_told_apart(rows, default_digests(command, paths))
    return rows


def _match_columns(
    table: Frame, command: Command, common: Json, warn: Callable[[str], None]
) -> dict[str, str]:
    """The column of each input that has one."""
    schema = command.input_schema
    names = list(command.parameters) if "properties" in schema else table.columns
    columns = {name: column for name in names if (column := table.find(name)) is not None}
    if twice := [name for name in common if name in columns]:
        raise Invalid(f"{twice[0]} is both a column and given on the command line. Leave one out.")
    spare = [column for column in table.columns if column not in columns.values()]
    listing = f"The columns are: {', '.join(abridge(table.columns, 60, 50))}."
    if missing := [name for name in schema.get("required", ()) if name not in {*columns, *common}]:
        raise Invalid(
            f"The table has no column for {', '.join(missing)}. {listing} "
            f"Rename or add one, or give {missing[0]}=VALUE for all rows."
        )
    if not columns:
        raise Invalid(f"No column is an input of {command.name} ({', '.join(names) or 'none'}). {listing}")
    for column in spare[:20]:
        hint = suggest(column.lower(), set(names) - {*columns, *common})
        warn(f"The column {abridge(column, 60)!r} is no input of {command.name}, and is left out.{hint}")
    return columns


def _cells(table: Frame, column: str, schema: Json) -> list[Any]:
    """A column's cells for an input. Numbers are read as the table commands do, so 1.234,50 is one."""
    cells, types = table.cells(column), types_of(schema)
    if "string" in types or not types & {"number", "integer"}:
        return cells
    readable = [cell if read_amount(cell_text(cell)).readings else None for cell in cells]
    try:
        numbers = read_numbers(readable, column, table.decimal)
    except UnclearMark as error:
        raise Invalid(f"{error} Write it with no thousands mark, or with another decimal place.") from None
    pairs = zip(cells, numbers, strict=True)
    return [cell if number is None else as_json_number(number) for cell, number in pairs]


def _row(
    number: int,
    given: Json,
    columns: dict[str, str],
    command: Command,
    paths: set[str],
    dates: Dates,
    known: Secrets,
) -> Row:
    schema, today, own = command.input_schema, dates.today, Secrets()
    inputs, fault = dates.fixed(split_lists(given, schema)), None
    note_secrets(given, command.parameters, own)
    try:
        inputs = conform(inputs, schema, today)
    except Invalid as error:
        fault = known.mask(own.mask(" ".join(_faults(inputs, schema, today)) or str(error)))
    note_secrets(inputs, command.parameters, own)
    shown = known.mask(own.mask(inputs))
    digests = {name: digest(normal_paths(value) if name in paths else value) for name, value in shown.items()}
    respelled = {
        digest(spelling): digests[name]
        for name in paths & shown.keys()
        for spelling in (
            shown[name],
            normal_paths(shown[name], "./"),
            normal_paths(shown[name], f"{Path.cwd()}/"),
        )
    }
    return Row(
        number=number,
        inputs=inputs,
        shown=shown,
        digests=digests,
        columns=columns,
        fault=fault,
        respelled=respelled,
    )


def _faults(inputs: Json, schema: Json, today: date) -> Iterator[str]:
    """A message for each faulty input. `conform` alone stops at the first."""
    yield from (f"{name} is blank." for name in schema.get("required", ()) if name not in inputs)
    for name, value in inputs.items():
        try:
            conform({name: value}, schema, today, partial=True)
        except Invalid as error:
            yield str(error)


def _check_told_apart(rows: list[Row], defaults: dict[str, str]) -> None:
    """Refuse rows that differ only in a secret: no digest of one is kept, so they could be confused."""
    first: dict[Key, Row] = {}
    for row in (row for row in rows if row.shown != row.inputs and not row.fault):
        duplicate = first.setdefault(key_of(row.digests, defaults), row)
        if any(duplicate.inputs.get(name, value) != value for name, value in row.inputs.items()):
            row.fault = (
                f"Only a secret tells it from row {duplicate.number}, and secrets are not remembered. "
                "Give the command an input that names the row."
            )
