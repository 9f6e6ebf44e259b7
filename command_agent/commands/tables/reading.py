"""Reading a table from a file or a text."""

from pathlib import Path
from typing import Annotated, Literal

from command_agent.commands.files.content import read_bytes
from command_agent.commands.lines import Count
from command_agent.commands.tables.delimited import Delimited
from command_agent.commands.tables.encodings import read_or_ask
from command_agent.commands.tables.frame import ANSWER, ASKED, CountedRows, Frame
from command_agent.commands.tables.json_text import JSON_ENDINGS, JsonText, mark_digits
from command_agent.commands.tables.layout import Hints, find_table
from command_agent.commands.tables.stated_formats import with_stated_formats
from command_agent.core.context import Context, current_context
from command_agent.core.dates import DateOrder
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, SheetName
from command_agent.core.task import Call
from command_agent.core.values import Table

_PEEK_BYTES = 1_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREADABLE = {".numbers", ".parquet", ".pdf", ".md"}


@command(name="table.read", effect="read", pure=True)
def read(
    context: Context,
    path: ExistingFile,
    sheet: SheetName | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: DateOrder | None = None,
    encoding: Annotated[str, ANSWER] | None = None,
    header_row: Annotated[Count, ANSWER] | None = None,
    leave_out: Annotated[dict[str, bool], ASKED] | None = None,
) -> CountedRows:
    """Read a CSV, TSV, JSON, JSON Lines, xlsx, xls or ods table. What is unclear is asked."""
    notes: list[str] = []
    table = _load(context.path(path), notes, Hints(header_row, leave_out or {}), sheet, encoding)
    for note in notes:
        context.tell(f"{path}: {note}.", "warning")
    return with_stated_formats(table, decimal, date_order).counted()


@command(name="table.parse", effect="read", pure=True)
def parse(
    context: Context,
    text: str,
    header_row: Annotated[Count, ANSWER] | None = None,
    leave_out: Annotated[dict[str, bool], ASKED] | None = None,
) -> CountedRows:
    """Turn a text that is CSV, TSV, JSON or JSON Lines, such as a program's output, into rows."""
    notes: list[str] = []
    text = text.removeprefix("\ufeff")
    source = parser_for(".json" if text.lstrip().startswith(("[", "{")) else ".csv", text)
    table = source.find_table(notes, None, Hints(header_row, leave_out or {})).table
    for note in notes:
        context.tell(f"The text: {note}.", "warning")
    return table.counted()


def peek(path: Path, limit: int, title: str | None = None) -> Table:
    """The first rows, without reading all of a large file, and without asking anything."""
    try:
        table = _load(path, [], Hints(ask=False), title, limit=max(limit, 1))
    except Ambiguous:
        # The step that reads the file asks for its encoding. Until then, its ASCII letters will do.
        table = _load(path, [], Hints(ask=False), title, "latin-1", limit=max(limit, 1))
    return table.with_rows(table[:limit])


def parser_for(ending: str, text: str, limit: int | None = None) -> Delimited | JsonText:
    return JsonText(text, JSON_ENDINGS[ending], limit) if ending in JSON_ENDINGS else Delimited(text)


def earlier_reads(target: Path) -> list[Call]:
    """The calls with which this run has read the file as a table, the latest last."""
    return [call for call in current_context().reads_of(target) if call.command == read.name]


def _load(
    path: Path,
    notes: list[str],
    hints: Hints,
    title: str | None = None,
    encoding: str | None = None,
    limit: int | None = None,
) -> Frame:
    ending = path.suffix.lower()
    if ending in _UNREADABLE:
        raise Failed(f"{path.name}: tables are not read from {ending} files. Save it as .xlsx or .csv.")
    content = read_bytes(path) if ending in _WORKBOOKS else _text(path, notes, encoding, limit is not None)
    try:
        if isinstance(content, bytes):
            from command_agent.commands.tables.workbook.reading import Workbook

            return mark_digits(find_table(Workbook.of(content).read(title, notes), notes, limit, hints).table)
        return parser_for(ending, content, limit).find_table(notes, limit, hints).table
    except Failed as error:
        error.args = (f"{path.name}: {error}",)
        raise


def _text(path: Path, notes: list[str], encoding: str | None, start_only: bool) -> str:
    cut = start_only and path.suffix.lower() != ".json"
    saved = read_or_ask(path, _PEEK_BYTES if cut else None, encoding)
    if not saved.text.strip():
        notes.append("is empty, so it counts as a table with no rows")
    if cut and path.stat().st_size > _PEEK_BYTES:
        return saved.text.rpartition("\n")[0] or saved.text
    return saved.text
