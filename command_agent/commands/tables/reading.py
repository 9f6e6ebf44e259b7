"""Reading a table from a file."""

from pathlib import Path
from typing import Any, Literal

from command_agent.commands.files.content import read_bytes, read_text
from command_agent.commands.tables.delimited import read_delimited
from command_agent.commands.tables.layout import tabulate
from command_agent.commands.tables.numbers import UnclearMark, read_numbers
from command_agent.commands.tables.records import keep_text, read_json, read_json_lines
from command_agent.commands.tables.sheet import CountedRows, Sheet, cell_texts
from command_agent.core.context import Context
from command_agent.core.dates import DateOrder, date_readings
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, SheetName
from command_agent.core.values import Table, as_json_number

_PEEK_BYTES = 1_000_000
_TEXT_READERS = {".json": read_json, ".jsonl": read_json_lines, ".ndjson": read_json_lines}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREADABLE = {".numbers", ".parquet", ".pdf", ".md"}


@command(name="table.read", effect="read", pure=True)
def read(
    context: Context,
    path: ExistingFile,
    sheet: SheetName | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: DateOrder | None = None,
) -> CountedRows:
    """Read a CSV, TSV, JSON, JSON Lines, xlsx, xls or ods table."""
    notes: list[str] = []
    table = _load(context.path(path), notes, title=sheet)
    for note in notes:
        context.tell(f"{path}: {note}.", "warning")
    for column in table.columns if decimal or date_order else ():
        cells = table.cells(column)
        settled = _settled_numbers(cells, decimal) or _settled_dates(cells, date_order)
        for row, cell in zip(table, settled, strict=False):
            row[column] = cell
    return table.counted()


def peek(path: Path, limit: int, title: str | None = None) -> Table:
    """The first rows, without reading all of a large file."""
    table = _load(path, [], title, limit=max(limit, 1))
    return table.having(table[:limit])


def _load(path: Path, notes: list[str], title: str | None = None, limit: int | None = None) -> Sheet:
    ending = path.suffix.lower()
    if ending in _UNREADABLE:
        raise Failed(f"{path.name}: tables are not read from {ending} files. Save it as .xlsx or .csv.")
    content = read_bytes(path) if ending in _WORKBOOKS else _text(path, notes, limit is not None)
    try:
        if isinstance(content, bytes):
            from command_agent.commands.tables.workbook.reading import Workbook

            return keep_text(tabulate(Workbook.of(content).read(title, notes), notes, limit))
        return _TEXT_READERS.get(ending, read_delimited)(content, notes, limit)
    except Failed as error:
        raise Failed(f"{path.name}: {error}") from None


def _text(path: Path, notes: list[str], start_only: bool) -> str:
    cut = start_only and path.suffix.lower() != ".json"
    saved = read_text(path, _PEEK_BYTES if cut else None)
    if not saved.text.strip():
        notes.append("is empty, so it counts as a table with no rows")
    if cut and path.stat().st_size > _PEEK_BYTES:
        return saved.text.rpartition("\n")[0] or saved.text
    return saved.text


def _settled_numbers(cells: list[Any], decimal: str | None) -> list[Any]:
    """An ambiguous column as numbers, so that every later step reads it the same way. Else nothing."""
    try:
        read_numbers(cells)
    except UnclearMark:
        if decimal:
            numbers = zip(cells, read_numbers(cells, assumed=decimal), strict=True)
            return [cell if number is None else as_json_number(number) for cell, number in numbers]
    except Failed:
        pass
    return []


def _settled_dates(cells: list[Any], order: DateOrder | None) -> list[Any]:
    """The column with every date that depends on the order in ISO form."""
    if order is None:
        return []
    texts, rewritten = cell_texts(cells), {}
    for text in set(texts):
        readings = date_readings(text)
        if order in readings and not text.strip()[:4].isdigit():
            rewritten[text] = readings[order].isoformat(" ").removesuffix(" 00:00:00")
    return [rewritten.get(text, cell) for text, cell in zip(texts, cells, strict=True)]
