"""A SQLite file, through Python's own module."""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from command_agent.commands.files.content import require_file
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import as_text

_LARGEST_REHEARSED = 100_000_000
_QUOTED = lazy_compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|"((?:[^"]|"")*)\"""", re.DOTALL)
_TYPED_COLUMNS = """
    SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.sql LIKE 'CREATE TABLE%' AND t.name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
"""
_NUMBER_TYPE = lazy_compile(r"(?i)(tiny|small|medium|big)?int|real|float|double|decimal|numeric")
_COLUMNS = """
    SELECT t.name, trim(c.name || ' ' || c.type) FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type IN ('table', 'view') AND t.name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY t.name, c.cid
"""


class SqliteFile:
    def __init__(self, path: Path, seconds: float) -> None:
        self.label, self._path, self._seconds = path.name, path, seconds

    @contextmanager
    def query(self, query: str, parameters: Any) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
        """The columns and rows of a statement that is not allowed to change anything."""
        with self._connected("ro") as connection:
            connection.execute("PRAGMA query_only = ON")
            _refuse_unknown_names(connection, query, parameters)
            cursor = connection.execute(query, _bound(parameters))
            yield [column[0] for column in cursor.description or ()], cursor

    def execute(self, query: str, parameter_sets: list[Any]) -> int:
        """Run a statement once for each set, in one transaction, and give the number of changed rows."""
        with self._connected("rwc" if self._makes_file(query) else "rw") as connection:
            return _run(connection, query, parameter_sets)

    def rehearse(self, query: str, parameter_sets: list[Any]) -> int | None:
        """How many rows the statement would change, found on a copy in memory. None for a large file."""
        if self._makes_file(query) or (
            self._path.exists() and self._path.stat().st_size > _LARGEST_REHEARSED
        ):
            return None
        with self._connected("ro") as original, self._connected("memory") as copy:
            original.execute("SELECT count(*) FROM sqlite_master")  # `backup` would wait on a lock for ever
            original.backup(copy)
            changed = _run(copy, query, parameter_sets)
            same_tables = [c.execute("SELECT sql FROM sqlite_master").fetchall() for c in (original, copy)]
            return changed if same_tables[0] == same_tables[1] else None

    def tables(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        with self.query(_COLUMNS, ()) as (_, columns):
            for table, column in columns:
                found.setdefault(table, []).append(column)
        return found

    def _makes_file(self, query: str) -> bool:
        """Whether the statement starts a new file. Only CREATE does, so that a mistyped name does not."""
        return not self._path.exists() and query.lstrip().lower().startswith("create")

    @contextmanager
    def _connected(self, mode: str) -> Iterator[sqlite3.Connection]:
        if mode != "rwc":
            require_file(self._path)
        address, deadline = f"{self._path.as_uri()}?mode={mode}", time.monotonic() + self._seconds
        try:
            with closing(sqlite3.connect(address, timeout=min(self._seconds, 30), uri=True)) as connection:
                # ATTACH and VACUUM INTO reach other files.
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                yield connection
        except (sqlite3.Error, OverflowError) as error:
            remedy = ""
            if time.monotonic() > deadline:
                remedy = f" A statement may take {self._seconds:g} seconds."
            elif mode == "ro" and "readonly" in str(error):
                remedy = " Only sql.execute changes a database."
            elif str(error).startswith(("no such table", "no such column")):
                remedy = " sql.tables lists what there is."
            raise Failed(f"{self.label}: {str(error).rstrip('.')}.{remedy}") from None


def _run(connection: sqlite3.Connection, query: str, parameter_sets: list[Any]) -> int:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("BEGIN IMMEDIATE")
    _refuse_unknown_names(connection, query, next(iter(parameter_sets), ()))
    if query.lstrip().lower().startswith(("insert", "replace", "update", "with")):
        _refuse_text_among_numbers(connection)
    for parameters in parameter_sets:
        connection.execute(query, _bound(parameters)).fetchall()
    connection.commit()
    return connection.total_changes


def _refuse_unknown_names(connection: sqlite3.Connection, query: str, parameters: Any) -> None:
    """Refuse a "name" that is no column. SQLite would take it for a text, and match all rows or none.

    It does not do so with a `name`, so the statement is first compiled in that spelling.
    """
    strict = _QUOTED.sub(
        lambda part: part[0] if part[1] is None else _name(part[1].replace('""', '"')), query
    )
    if strict != query and not query.lstrip().lower().startswith("explain"):
        try:
            connection.execute(f"EXPLAIN {strict}", _bound(parameters)).close()
        except sqlite3.OperationalError as error:
            if str(error).startswith("no such column"):
                raise sqlite3.OperationalError(f"{error} (a text goes in single quotes)") from None


def _refuse_text_among_numbers(connection: sqlite3.Connection) -> None:
    """Add triggers that refuse text in a column of numbers. SQLite would add up `1,200.50` as 1."""
    for number, (table, column, kind) in enumerate(connection.execute(_TYPED_COLUMNS).fetchall()):
        new, old = f"new.{_name(column)}", f"old.{_name(column)}"
        fault = f"{table}.{column} takes plain numbers, such as 1200.5, and was given other text"
        events = {"INSERT": "", "UPDATE": f"AND {new} IS NOT {old}"} if _NUMBER_TYPE.match(kind) else {}
        for event, is_changed in events.items():
            connection.execute(
                f"""CREATE TEMP TRIGGER number_{event}_{number} AFTER {event} ON main.{_name(table)}
                WHEN typeof({new}) = 'text' {is_changed}
                BEGIN SELECT raise(ABORT, '{fault.replace("'", "''")}'); END"""
            )


def _name(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def _bound(parameters: Any) -> Any:
    """The parameters to bind. SQLite has no lists or objects, so those become JSON text."""

    def value(given: Any) -> Any:
        return as_text(given) if isinstance(given, list | dict) else given

    if isinstance(parameters, dict):
        return {name: value(given) for name, given in parameters.items()}
    return list(map(value, parameters))
