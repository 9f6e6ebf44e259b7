"""Writing a table in the format that its file name asks for."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from command_agent.commands.files import Written, file_to_write
from command_agent.commands.files.content import SavedText, describe_write, replaced_text
from command_agent.commands.tables.delimited import Delimited, find_delimiter, write_delimited
from command_agent.commands.tables.editing import edit_delimited, edit_json
from command_agent.commands.tables.encodings import read_or_ask
from command_agent.commands.tables.filtering import blanks_dropped, count_blanks, filter_rows
from command_agent.commands.tables.frame import Frame, cell_key
from command_agent.commands.tables.json_text import write_json, write_json_lines
from command_agent.commands.tables.layout import Hints
from command_agent.commands.tables.reading import earlier_reads, parser_for
from command_agent.commands.tables.stated_formats import with_stated_formats
from command_agent.commands.tables.totals import changed_totals
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import FilePath, Rows, SheetName
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.commands.tables.workbook.editing import Edit

# What would end a cell, or turn its text into HTML, a link or an image.
_MARKUP = lazy_compile(r"\||\\(?!\w)|<(?=[A-Za-z/!?])|](?=\()")


def _markdown(table: Frame) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (_MARKUP.sub(r"\\\g<0>", cell) for cell in cells)
        return "| " + " | ".join("<br>".join(text.splitlines()) for text in escaped) + " |\n"

    if not table.columns:
        return ""
    body = map(line, zip(*map(table.texts, table.columns), strict=True))
    return "".join([line(table.columns), line(["---"] * len(table.columns)), *body])


_WRITERS = {
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".md": _markdown,
    ".markdown": _markdown,
}


def _render(table: Frame, target: Path, old: SavedText) -> str:
    """The file's text, with the separator and line ends of the file that it replaces."""
    ending = target.suffix.lower()
    if ending in _WRITERS:
        return old.with_line_ends(_WRITERS[ending](table))
    if ending not in (".csv", ".tsv", ".txt"):
        raise Failed(
            f"{target.name} names no table format. End it with .csv, .tsv, .json, .jsonl, .xlsx or .md."
        )
    return write_delimited(table, "\t" if ending == ".tsv" else find_delimiter(old.text), old.line_end)


class _Change(NamedTuple):
    old: SavedText
    text: str
    stale_line: int | None = None  # of a balance or an average, say, which the edit may make untrue


def _text_change(table: Frame, target: Path) -> _Change:
    """The file's old and new text. One that this run has read as a table is edited; others are replaced."""
    reads = earlier_reads(target) if target.exists() else []
    read = reads[-1].arguments if reads else None
    old = replaced_text(target) if read is None else read_or_ask(target, None, read.get("encoding"))
    if read is None or not old.text.strip():
        return _Change(old, _render(table, target, old))
    try:
        source = parser_for(target.suffix.lower(), old.text)
        found = source.find_table([], None, Hints.of_read(read))
        before = with_stated_formats(found.table, read.get("decimal"), read.get("date_order"))
        table = table if table.columns else before.with_rows([])
        if isinstance(source, Delimited) and not before.columns:
            text = _render(table, target, old)
        elif isinstance(source, Delimited):
            text = edit_delimited(old, source, found, table)
        else:
            text = edit_json(source, found, table)
    except Failed as error:
        cause = str(error).rstrip(".")
        raise Failed(f"{target.name} is left as it is: {cause}. Write the rows to another file.") from None
    # Only a grid has its totals rewritten.
    is_grid = isinstance(source, Delimited) or source.shape == "grid"
    stale = (at for at, _, cell in changed_totals(found, table) if cell is None or not is_grid)
    return _Change(old, text, next(stale, None))


def _lost_blanks(table: Frame, target: Path) -> Iterator[str]:
    """Cautions for rows that a filter lost only for a blank cell, when the file itself is replaced."""
    context, reads = current_context(), earlier_reads(target)
    sources = (Frame.of(call.output["rows"]) for call in reads)
    columns = {column for source in sources if len(source) > len(table) for column in source.columns}
    since_read = takewhile(lambda call: call is not reads[0], reversed(context.calls)) if columns else ()
    for given in (call.arguments for call in since_read if call.command == filter_rows.name):
        is_from_target = columns & set(Frame.of(given["rows"]).columns)
        if is_from_target and (count := blanks_dropped(given)) and not count_blanks(table, given["column"]):
            yield f"it would also remove {count:,} row(s) whose {given['column']} is blank"


def _workbook_edit(table: Frame, target: Path, title: str | None) -> "Edit | None":
    if title is None and target.suffix.lower() not in (".xlsx", ".xlsm"):
        return None
    from command_agent.commands.tables.workbook.editing import Edit

    return Edit(target).write(table, title, [call.arguments for call in earlier_reads(target)])


def _preview(arguments: Json) -> str:
    table, target = Frame.of(arguments["rows"]), file_to_write(arguments["path"])
    if edit := _workbook_edit(table, target, arguments.get("sheet")):
        return edit.preview()
    old, text, _ = _text_change(table, target)
    return describe_write(target, old.text, text)


def _cautions(arguments: Json) -> list[str]:
    table, target = Frame.of(arguments["rows"]), file_to_write(arguments["path"])
    edit = _workbook_edit(table, target, arguments.get("sheet")) if target.exists() else None
    stale = None if edit or not earlier_reads(target) else _text_change(table, target).stale_line
    return [
        *(edit.cautions() if edit else []),
        *([] if stale is None else [f"the figure in line {stale + 1} cannot be worked out again, and stays"]),
        *(_lost_blanks(table, target) if not edit or edit.in_place else []),
    ]


def _replaces(arguments: Json) -> list[str]:
    """The file that the write replaces. Adding a sheet replaces nothing."""
    if title := arguments.get("sheet"):
        from command_agent.commands.tables.workbook.reading import sheet_names

        if cell_key(title) not in map(cell_key, sheet_names(file_to_write(arguments["path"]))):
            return []
    return [arguments["path"]]


@command(
    name="table.write",
    preview=_preview,
    cautions=_cautions,
    replaces=_replaces,
)
def write(
    context: Context,
    rows: Rows,
    path: FilePath,
    sheet: SheetName | None = None,
    overwrite: bool | None = None,
) -> Written:
    """Write a table as .csv, .tsv, .json, .jsonl, .xlsx or .md (Markdown), by the path's ending.

    Args:
        sheet: The xlsx sheet to add or replace; the others stay
    """
    table, target = Frame.of(rows), file_to_write(path)
    if edit := _workbook_edit(table, target, sheet):
        edit.save(context)
    else:
        old, text, _ = _text_change(table, target)
        context.files.write(target, old.mark + old.encode(text))
    return {"path": path}
