"""What the planning model learns of data: names, types and sizes, and no contents."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from command_agent.commands.files.kinds import path_kind
from command_agent.commands.sql import describe_tables
from command_agent.core.errors import AgentError
from command_agent.core.request import Request
from command_agent.core.secrets import is_secret
from command_agent.core.system import expand_home
from command_agent.core.values import Json, Table, as_decimal, as_text

_MOST_KEYS = 40
_LONGEST_KEY = 60
_DEEPEST = 3
_SAMPLE = 200
_MOST_ENTRIES = 5000


def describe_files(request: Request) -> str:
    """The paths that the request names, and the columns in which its words occur."""
    paths = {span.value: span.kind for span in request.spans if span.kind in ("file", "folder", "new_path")}
    lines = [f"{path}: {_path_shape(path, kind, request)}" for path, kind in paths.items()]
    # A path given beside the request goes by the name of its input.
    labels = {value: name for name, value in request.task.inputs.items() if isinstance(value, str)}
    lines += [
        f"{quoted(span.value)} is a value of column {quoted(span.column)} in {labels.get(table, table)}"
        for span in request.spans
        if span.kind == "cell" and (table := span.table)
    ]
    return "\n".join(dict.fromkeys(lines))


def describe_variables(request: Request) -> str:
    return "\n".join(
        f"{name}: {_variable_shape(name, value, request)}"
        for name, value in (request.task.inputs | request.task.variables).items()
    )


def shape(value: Any, depth: int = 0) -> str:
    if isinstance(value, dict):
        if depth >= _DEEPEST:
            return "object"
        if value and all(_kind(key) in ("date", "number") for key in value):
            key, first = next(iter(value.items()))
            return f"object of {len(value)} by {_kind(key)}, first {shape(first, depth + 1)}"
        return _braced({key: shape(value[key], depth + 1) for key in islice(value, _MOST_KEYS)}, len(value))
    if isinstance(value, list):
        if isinstance(value, Table) or (value and all(isinstance(row, dict) for row in value[:_SAMPLE])):
            return f"{len(value)} rows of {_row_shape(value, depth + 1)}"
        return f"list of {len(value)}" + (f", first {shape(value[0], depth + 1)}" if value else "")
    return f"text of {len(value)} characters" if _kind(value) == "text" else _kind(value)


def column_names(value: Any) -> list[str]:
    own = value.columns if isinstance(value, Table) else []
    return own or list(dict.fromkeys(key for row in value[:_SAMPLE] if isinstance(row, dict) for key in row))


def quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _variable_shape(name: str, value: Any, request: Request) -> str:
    described = f" ({request.task.described[name]})" if name in request.task.described else ""
    if is_secret(name):
        return f"a secret{described}"
    if (
        name not in request.task.inputs
        and not isinstance(value, dict | list)
        and as_text(value) in request.text
    ):
        return quoted(value)
    if isinstance(value, str) and (kind := path_kind(value, request.task.folder)) in ("file", "folder"):
        return f"the path of {_path_shape(value, kind, request)}{described}"
    return shape(value) + described


def _path_shape(path: str, kind: str | None, request: Request) -> str:
    if kind == "folder":
        suffixes = Counter(_entry_kinds(request.task.folder / expand_home(path)))
        held = ", ".join(f"{count} {suffix}" for suffix, count in sorted(suffixes.items())[:10])
        return f"a folder with {held or 'nothing in it'}"
    file = request.task.folder / expand_home(path)
    if (table := request.tables.get(path)) is not None:
        return f"a table of {_row_shape(table, 1)}{_sheets(file)}"
    if kind == "file" and (tables := describe_tables(file)) is not None:
        return f"a SQLite database with {'; '.join(tables.splitlines()[:_MOST_KEYS]) or 'no tables'}"
    return "a file" if kind == "file" else "does not exist"


def _sheets(file: Path) -> str:
    if file.suffix.lower() != ".xlsx":
        return ""
    from command_agent.commands.tables.workbook.reading import sheet_names

    with suppress(AgentError, OSError):
        if len(names := sheet_names(file)) > 1:
            return f", in a workbook with the sheets {quoted(names[:_MOST_KEYS])}"
    return ""


def _entry_kinds(folder: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_ENTRIES):
            if not entry.name.startswith("."):
                yield "subfolders" if entry.is_dir() else Path(entry.name).suffix[:8] or "other"


def _row_shape(rows: list[Json], depth: int) -> str:
    names = column_names(rows)
    sample = [row for row in rows[:_SAMPLE] if isinstance(row, dict)]
    kinds = {name: _column_kind((row.get(name) for row in sample), depth) for name in names[:_MOST_KEYS]}
    return _braced(kinds, len(names))


def _column_kind(cells: Iterable[Any], depth: int) -> str:
    filled = [cell for cell in cells if cell not in (None, "")]
    if filled and isinstance(filled[0], dict | list):
        return shape(filled[0], depth + 1) if depth < _DEEPEST else "nested"
    kinds = {_kind(cell) for cell in filled} or {"empty"}
    return kinds.pop() if len(kinds) == 1 else "text"


def _kind(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else "boolean"
    # An id such as "00165" would lose its zeros as a number.
    if as_decimal(value) is not None and not re.match(r"0\d", str(value)):
        return "number"
    return "date" if re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?", str(value)) else "text"


def _braced(kinds: dict[str, str], count: int) -> str:
    parts = [f"{_key(str(name))}: {kind}" for name, kind in kinds.items()]
    return f"{{{', '.join(parts + [f'… {count} in all'] * (count > len(parts)))}}}"


def _key(name: str) -> str:
    return name if name.isidentifier() and len(name) <= _LONGEST_KEY else quoted(name[:_LONGEST_KEY])
