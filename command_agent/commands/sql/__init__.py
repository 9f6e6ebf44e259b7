"""The `sql.*` commands, on a SQLite file or a database server."""

import re
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from command_agent.commands.sql.sqlite import SqliteFile
from command_agent.commands.tables.frame import CountedRows, Frame, free_name
from command_agent.commands.tables.json_text import mark_digits
from command_agent.core.context import current_context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import FilePath, Rows
from command_agent.core.pack import Pack
from command_agent.core.values import Json, as_json_number, as_text

if TYPE_CHECKING:
    from command_agent.commands.sql.server import Server

NAMED = "COMMAND_AGENT_DATABASE_"
MAX_ROWS, MAX_CELLS, MAX_SECONDS = 1_000_000, 20_000_000, 300

Parameters = dict[str, Any] | list[Any]


class Tables(TypedDict):
    rows: Rows


class Changed(TypedDict):
    count: int


def _location(database: str) -> Path | str:
    """A file, or a server's URL. A name that has a setting stands for what that holds."""
    context = current_context()
    text = context.settings.get(NAMED + database.upper().replace("-", "_")) or database
    if found := re.fullmatch(r"sqlite(?:\+\w+)?:///([^?]*)(?:\?.*)?", text):
        return context.path(found[1])
    return text if "://" in text else context.path(text)


def _paths(arguments: Json) -> list[str]:
    """The file inside a sqlite:/// address, which is guarded as any other path is."""
    text = arguments["database"]
    return [str(_location(text))] if text.startswith("sqlite") and ":///" in text else []


def _open(database: str) -> "SqliteFile | Server":
    if isinstance(location := _location(database), Path):
        return SqliteFile(location, MAX_SECONDS)
    from command_agent.commands.sql.server import Server

    return Server(location, MAX_SECONDS)


@command(
    name="sql.query",
    effect="read",
    paths=_paths,
    phrasings=['(run|query) ["select * from orders"](query) (on|in|against) [shop.db](database)'],
)
def query(database: FilePath, query: str, parameters: Parameters | None = None) -> CountedRows:
    """Get the rows of a SQL query. It cannot change the database.

    Args:
        database: A SQLite file, a URL, or the name of a configured database
        query: With :name for each value in `parameters`; never put values into its text
    """
    with _open(database).query(query, parameters or {}) as (names, records):
        taken: set[str] = set()
        columns = [free_name(name, taken) for name in names]
        most = min(MAX_ROWS, MAX_CELLS // max(len(columns), 1))
        rows = [dict(zip(columns, map(_plain, record), strict=True)) for record in islice(records, most + 1)]
    if len(rows) > most:
        raise Failed(f"The query gives over {most:,} rows, the limit. Narrow it with WHERE or GROUP BY.")
    return mark_digits(Frame(rows, columns)).counted()


@command(
    name="sql.tables",
    effect="read",
    paths=_paths,
    phrasings=["(list|show) the tables (of|in) [shop.db](database)"],
)
def tables(database: FilePath) -> Tables:
    """List a database's tables with their columns, and none of their rows."""
    found = _open(database).tables().items()
    rows = ({"table": name, "columns": ", ".join(columns)} for name, columns in found)
    return {"rows": Frame(rows, ["table", "columns"])}


def _parameter_sets(parameters: Parameters | None, rows: list[Any] | None) -> list[Parameters]:
    """The parameters of each execution. A row's columns have _ for each space; empty cells are NULL."""
    if rows is None:
        return [parameters or {}]
    if isinstance(parameters, list):
        raise Failed("With `rows`, give `parameters` by name.")
    table = Frame.of(rows)
    names = {re.sub(r"\W", "_", column): column for column in table.columns}
    if lost := [column for column in table.columns if column not in names.values()]:
        raise Failed(f"The column {lost[0]!r} would be the same parameter as another. Rename one of them.")
    return [
        {name: None if row.get(column) == "" else row.get(column) for name, column in names.items()}
        | (parameters or {})
        for row in table
    ]


def _preview(arguments: Json) -> str:
    database = _open(arguments["database"])
    sets = _parameter_sets(arguments.get("parameters"), arguments.get("rows"))
    count = database.rehearse(arguments["query"], sets) if isinstance(database, SqliteFile) else None
    effect = "" if count is None else f" It changes {count:,} row(s)."
    values = (f"with {as_text(values)}" for values in sets if values)
    return "\n".join([f"On {database.label}, with no undo.{effect}", arguments["query"], *values])


@command(
    name="sql.execute",
    preview=_preview,
    paths=_paths,
    keeps=lambda given: [given["database"], *_paths(given)],
)
def execute(
    database: FilePath, query: str, parameters: Parameters | None = None, rows: Rows | None = None
) -> Changed:
    """Change a database with one SQL statement.

    Args:
        query: With :name for each value in `parameters`; never put values into its text
        rows: Run it once for each, all or nothing, with the columns as parameters
    """
    sets = _parameter_sets(parameters, rows)
    return {"count": _open(database).execute(query, sets) if sets else 0}


def describe_tables(path: Path) -> str | None:
    """A line for each table of a SQLite file, for a planner. Any other file gives None."""
    try:
        found = SqliteFile(path, seconds=2).tables() if path.is_file() and path.stat().st_size else None
    except (Failed, OSError):
        return None
    return "\n".join(f"{name}({', '.join(columns)})" for name, columns in found.items()) if found else None


def _plain(value: Any) -> Any:
    """A database value as JSON. A decimal with more digits than a float holds stays text."""
    if isinstance(value, Decimal | float) and not Decimal(value).is_finite():
        return str(value)
    if isinstance(value, Decimal):
        return number if Decimal(str(number := as_json_number(value))) == value else str(value)
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return value if isinstance(value, str | int | float | dict | None) else str(value)


pack = Pack(
    name="sql",
    description="Query and change SQLite files and database servers",
    commands=[query, tables, execute],
    settings={f"{NAMED}SHOP": "The URL of the database that steps call `shop`, and so on for any name"},
)
